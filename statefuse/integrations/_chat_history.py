"""`ChatHistory`: the base of an adapter between a framework's messages and a conversation."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from statefuse.access import PolicySource
from statefuse.conversations import NAMESPACE, Conversation, Message, Part
from statefuse.errors import ValidationError
from statefuse.integrations._keyed import report_not_carried
from statefuse.memory import Memory
from statefuse.values import canonical, clean_value
from statefuse.wording import spelled

T = TypeVar("T")

# What every model's API takes from each role. A tool's results are given apart.
_TAKEN = {"system": ("text",), "user": ("text", "blob", "uri"), "assistant": ("text", "tool_call")}


class _Read(NamedTuple):
    """Some stored messages, the items that they are to a framework, and the parts that those lack."""

    messages: list[Message]
    items: list[Any]
    lost: list[str]


class ChatHistory(ABC, Generic[T]):
    """A conversation, as a list of one framework's messages, here called items.

    A subclass names its `framework` and converts single items. It reads back exactly what it wrote, and
    the common part of what other frameworks wrote. The arguments are those of `Conversation`.

    Attributes:
        conversation: The same messages in the common format, to export, erase or resolve.
        not_carried: What the last read had to leave out. Each is a `NotCarriedWarning` too.
    """

    framework: ClassVar[str]

    def __init__(
        self,
        memory: Memory,
        thread: str,
        *,
        namespace: str = NAMESPACE,
        policy: PolicySource = None,
        caller: str | None = None,
    ) -> None:
        super().__init__()
        self.conversation = Conversation(memory, thread, namespace=namespace, policy=policy, caller=caller)
        self.not_carried: list[str] = []

    @abstractmethod
    def dump(self, item: T) -> Any:
        """Return all of `item`, one of the framework's messages, as JSON."""

    @abstractmethod
    def load(self, native: Any) -> T:
        """Undo `dump`. A peer may have written `native`. If this raises, the common part is used."""

    @abstractmethod
    def to_common(self, item: T) -> Message:
        """Return the role and parts of `item`. What has no common type is a `Part` of its own type."""

    @abstractmethod
    def from_common(self, message: Message) -> list[T]:
        """Return the items for another framework's `message`, without what this one cannot hold.

        Only a user's message has attachments, and only an assistant's has calls, with an id and a dict of
        arguments. A tool's has one result, as text, with the id and the name of its call.
        """

    def read(self) -> list[T]:
        """List the items, oldest first. It raises as `Conversation.messages` does."""
        found = list(self._read(self.conversation.messages()))
        self.not_carried = [what for each in found for what in each.lost]
        for what in dict.fromkeys(self.not_carried):
            report_not_carried(f"{what} to {self.framework}")
        return [item for each in found for item in each.items]

    def append(self, items: Iterable[T]) -> None:
        """Add `items`, all or none."""
        self.conversation.append([self._stored(item) for item in items])

    def replace(self, items: Iterable[T]) -> None:
        """Make `items` the whole conversation. Those that are unchanged keep all that was stored."""
        self.edit(lambda _: items)

    def edit(self, change: Callable[[list[T]], Iterable[T]]) -> None:
        """As `replace`, with what `change` makes of the items, and with no other write in between."""

        def rewritten(messages: list[Message]) -> Iterator[Message]:
            found = list(self._read(messages))
            forms = [[canonical(clean_value(self.dump(item), "message")) for item in e.items] for e in found]
            new = [self._stored(item) for item in change([item for each in found for item in each.items])]
            wanted, at, start = [canonical(each.native) for each in new], 0, 0
            while at < len(new):
                same = (i for i in range(start, len(found)) if forms[i] == wanted[at : at + len(forms[i])])
                if (index := next((i for i in same if forms[i]), None)) is None:
                    yield new[at]
                    at += 1
                    continue
                # What this framework could not see stays with the message that it came before.
                first = next((i + 1 for i in reversed(range(start, index)) if forms[i]), start)
                yield from (message for each in found[first : index + 1] for message in each.messages)
                at, start = at + len(forms[index]), index + 1
            if new and not any(forms[start:]):
                yield from (message for each in found[start:] for message in each.messages)

        self.conversation.rewrite(rewritten)

    def _stored(self, item: T) -> Message:
        try:
            native, common = self.dump(item), self.to_common(item)
        except (AttributeError, KeyError, TypeError) as error:
            raise ValidationError(
                "message", f"{item!r:.60} is not one of {self.framework}'s: {error}"
            ) from error
        return replace(common, framework=self.framework, native=clean_value(native, "message"))

    def _read(self, messages: list[Message]) -> Iterator[_Read]:
        group: list[Message] = []
        joined = Message("", [])
        for message, parts in zip(messages, _paired(messages), strict=True):
            own, common = self._own(message), replace(message, parts=parts, native=None)
            if group and not own and _is_one_turn(joined, common):
                group, joined = [*group, message], replace(joined, parts=joined.parts + parts)
                continue
            if group:
                yield self._carried(group, joined)
            group, joined = [] if own else [message], common
            if own:
                yield _Read([message], own, [])
        if group:
            yield self._carried(group, joined)

    def _own(self, message: Message) -> list[T]:
        if message.framework == self.framework:
            with suppress(Exception):  # Another version of the framework wrote it, or a faulty peer.
                return [self.load(clean_value(message.native, "message"))]
        return []

    def _carried(self, stored: list[Message], message: Message) -> _Read:
        """Converting the items back shows what they lack, so no adapter has to keep count."""
        items: list[T] = []
        for each in _apart(message):
            for tried in each, replace(each, parts=[p for p in each.parts if p not in each.attachments]):
                with suppress(Exception):  # Such as an image that does not decode.
                    items += self.from_common(tried) if tried.parts else []
                    break
        kept = _kinds(part for item in items for part in self.to_common(item).parts)
        whose = f"the {message.role} message of {message.framework or 'another writer'}"
        return _Read(
            stored, items, [f"{kind} in {whose}" for kind in (_kinds(message.parts) - kept).elements()]
        )


def _kinds(parts: Iterable[Part]) -> Counter[str]:
    kinds = Counter(each.modality or each.type for each in parts if each.type != "text" or each.content)
    kinds["text"] = min(kinds["text"], 1)  # Several may have been joined.
    return kinds


def _is_one_turn(first: Message, then: Message) -> bool:
    """Some frameworks store each call apart, but a model's API wants parallel calls in one message."""
    is_alike = first.role == then.role == "assistant" and first.framework == then.framework
    return is_alike and first.name == then.name and bool(first.calls or not first.text or not then.text)


def _apart(message: Message) -> Iterator[Message]:
    for at, result in enumerate(message.results):
        yield Message("tool", [result], id=f"{message.id}-{at}")
    taken = (part for part in message.parts if part.type in _TAKEN.get(message.role, ()))
    yield replace(message, parts=[part for part in taken if part.type != "text" or part.content])


def _paired(messages: list[Message]) -> list[list[Part]]:
    """Join calls and results. A part that a model's API would refuse gets a type that says why."""
    paired = [list(each.parts) for each in messages]
    waiting: list[tuple[list[Part], int]] = []
    for message, parts in zip(messages, paired, strict=True):
        while waiting and message.role == "user" and not message.results:
            held, at = waiting.pop()
            held[at] = Part("tool_call with no result")
        for at, part in enumerate(parts):
            if part.type == "tool_call" and message.role == "assistant":
                given = {} if part.arguments is None else part.arguments
                arguments = given if isinstance(given, dict) else {"input": given}
                parts[at] = replace(part, id=part.id or f"call_{message.id!s:.28}_{at}", arguments=arguments)
                waiting.append((parts, at))
            elif part.type == "tool_call_response":
                called = next(
                    (i for i, (held, j) in enumerate(waiting) if part.id in (None, "", held[j].id)), None
                )
                if called is None:
                    parts[at] = Part("tool_call_response with no call")
                    continue
                held, index = waiting.pop(called)
                text = part.response if isinstance(part.response, str) else spelled(part.response)
                parts[at] = replace(part, id=held[index].id, name=held[index].name, response=text)
            elif part.type == "uri" and not part.url.startswith(("https://", "http://")):
                parts[at] = Part("uri that is not on the web")  # A framework might open it as a file.
    return paired
