"""The suite for an adapter that is built on `ChatHistory`."""

import warnings
from typing import Any

import pytest

from statefuse.access import Policy
from statefuse.conversations import Conversation, Message, Part
from statefuse.errors import AccessError, ConflictError
from statefuse.integrations import ChatHistory, NotCarriedWarning
from statefuse.memory import Memory

_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
_TALK = [
    Message("user", [Part.text("Which gate? \u00e9\n"), Part.attachment("image/png", base64=_PIXEL)]),
    Message("assistant", [Part.call("c1", "gate", {"flight": 12}), Part.call("c2", "clock", {})]),
    Message("tool", [Part.result("c1", "B7"), Part.result("c2", "noon")]),
    Message("assistant", [Part("reasoning", "Look it up."), Part.text("Gate B7.")]),
]


class ChatHistoryContract:
    """The tests of a framework's chat history. Subclass it under a name that starts with `Test`.

    Override `open`, and `samples` to have the framework's own fields checked too.

    Attributes:
        carries_tools, carries_images: Set to False if the framework's messages cannot hold them.
    """

    carries_tools = carries_images = True

    def open(self, memory: Memory, thread: str, **options: Any) -> ChatHistory[Any]:
        """Return the adapter. The options are `policy` and `caller`."""
        raise NotImplementedError("override open")

    def samples(self) -> list[Any]:
        """Return items as the framework makes them, which must read back exactly."""
        return []

    def _foreign(self, memory: Memory) -> tuple[ChatHistory[Any], list[Any]]:
        Conversation(memory, "t").append(_TALK)
        with pytest.warns(NotCarriedWarning):
            return (history := self.open(memory, "t")), history.read()

    def _said(self, memory: Memory, text: str) -> list[Any]:
        return self.open(memory, "t").from_common(Message("user", [Part.text(text)]))

    def test_what_it_wrote_reads_back_exactly_on_a_peer(self) -> None:
        items = [*self._foreign(Memory())[1], *self.samples()]
        self.open(here := Memory(), "t").append(items)
        (there := Memory()).sync(here)
        history = self.open(there, "t")
        read = history.read()
        assert list(map(history.dump, read)) == list(map(history.dump, items))
        assert (list(map(type, read)), history.not_carried) == (list(map(type, items)), [])

    def test_it_carries_the_common_part_and_reports_the_rest(self) -> None:
        history, items = self._foreign(Memory())
        common = list(map(history.to_common, items))
        assert [(m.role, m.text) for m in common if m.text] == [(m.role, m.text) for m in _TALK if m.text]
        lost = ["reasoning"]
        if self.carries_tools:
            assert [part for each in common for part in each.calls] == _TALK[1].parts
            assert [part for each in common for part in each.results] == _TALK[2].parts
        else:
            lost += ["tool_call", "tool_call_response"] * 2
        if self.carries_images:
            assert [(each.modality, each.mime_type) for each in common[0].attachments] == [
                ("image", "image/png")
            ]
        else:
            lost += ["image"]
        assert sorted(each.split()[0] for each in history.not_carried) == sorted(lost)

    def test_saving_what_it_read_keeps_what_it_could_not_carry(self) -> None:
        history, items = self._foreign(memory := Memory())
        before = history.conversation.messages()
        history.replace(items + self._said(memory, "Thanks."))
        *kept, added = history.conversation.messages()
        assert (kept, added.text, added.framework) == (before, "Thanks.", history.framework)

    def test_a_native_form_that_it_cannot_load_gives_the_common_part(self) -> None:
        history = self.open(Memory(), "t")
        history.conversation.append([Message("user", [Part.text("Hello.")], None, history.framework, 7)])
        with warnings.catch_warnings():
            warnings.simplefilter("error", NotCarriedWarning)
            assert [history.to_common(each).text for each in history.read()] == ["Hello."]

    def test_a_fork_raises_until_a_line_is_kept(self) -> None:
        here, there = Memory(replica_id="here"), Memory(replica_id="there")
        for memory in here, there:
            self.open(memory, "t").append(self._said(memory, memory.replica_id))
        here.sync(there)
        with pytest.raises(ConflictError):
            (history := self.open(here, "t")).read()
        stream = history.conversation.stream
        stream.resolve(next(head for head in stream.heads() if head.replica_id == "there"))
        assert [history.to_common(each).text for each in history.read()] == ["there"]

    def test_a_restricted_caller_reads_only_its_own_threads(self) -> None:
        memory, policy = Memory(), Policy("rules: [{labels: [secret], action: deny}]")
        (own := self.open(memory, "t", policy=policy, caller="bot")).append(self._said(memory, "Hello."))
        assert len(own.read()) == 1
        with pytest.raises(AccessError):
            self.open(memory, "t", policy=policy, caller="other").read()
