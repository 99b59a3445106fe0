"""DSPy on statefuse: a history that is a conversation, a retriever, and tools for shared memory."""

from collections.abc import Mapping
from typing import Any

from statefuse._extras import needing
from statefuse.access import PolicySource
from statefuse.conversations import Message, Part
from statefuse.integrations._chat_history import ChatHistory
from statefuse.integrations._keyed import NAMESPACE
from statefuse.integrations._tools import MemoryTools
from statefuse.memory import Memory
from statefuse.wording import spelled

with needing("dspy"):
    import dspy
    from dspy.adapters.utils import serialize_for_json

__all__ = ["StateFuseHistory", "StateFuseRetriever", "memory_tools"]

Half = dict[str, Any]  # A turn's inputs or its outputs, as {"role": ..., "fields": {...}}.

_TOKENS_A_PASSAGE = 100


class StateFuseHistory(ChatHistory[Half]):
    """A conversation as a `dspy.History`. Of other frameworks' messages it reads the text alone.

    Args:
        input, output: The signature's fields that hold what the user says and what is answered.
        options: The keywords of `Conversation`.
    """

    framework = "dspy"

    def __init__(
        self, memory: Memory, thread: str, *, input: str = "question", output: str = "answer", **options: Any
    ) -> None:
        super().__init__(memory, thread, **options)
        self._fields = {"user": input, "assistant": output}

    def history(self, *, output: str | None = None) -> Any:
        """Return the turns so far. `output` renames the answers: `ReAct` shows only a `next_thought`."""
        turns: list[dict[str, Any]] = []
        for half in self.read():
            if not turns or half["role"] == "user" or turns[-1].keys() & half["fields"].keys():
                turns.append({})
            turns[-1] |= half["fields"]
        renamed = {self._fields["assistant"]: output} if output else {}
        return dspy.History(messages=[{renamed.get(k, k): v for k, v in turn.items()} for turn in turns])

    def add(self, inputs: Mapping[str, Any], outputs: Any) -> None:
        """Store a turn: a module's inputs and its `Prediction`, less any `History` in them."""
        inputs, outputs = (
            {name: value for name, value in each.items() if not isinstance(value, dspy.History)}
            for each in (inputs, outputs)
        )
        self.append([{"role": "user", "fields": inputs}, {"role": "assistant", "fields": outputs}])

    def dump(self, item: Half) -> Any:
        return {"role": item["role"], "fields": serialize_for_json(item["fields"])}

    def load(self, native: Any) -> Half:
        return {"role": native["role"], "fields": {**native["fields"]}}

    def to_common(self, item: Half) -> Message:
        fields = {**self.dump(item)["fields"]}
        said = fields.pop(name) if (name := self._fields[item["role"]]) in fields else None
        text = [] if said is None else [Part.text(said if isinstance(said, str) else spelled(said))]
        return Message(item["role"], [*text, *(Part(f"field {name}") for name in fields)])

    def from_common(self, message: Message) -> list[Half]:
        name = self._fields.get(message.role)
        return [{"role": message.role, "fields": {name: message.text}}] if name and message.text else []


class StateFuseRetriever(dspy.Retrieve):
    """Retrieves from shared memory. Its other arguments are those of `MemoryTools`."""

    def __init__(self, memory: Memory, *, k: int = 10, **options: Any) -> None:
        super().__init__(k)
        self._tools = MemoryTools(memory, **options)

    def forward(self, query: str, k: int | None = None, **_: Any) -> Any:
        """Return a `Prediction` of up to `k` `passages`, one for each key. A dispute is whole, and marked."""
        count = self.k if k is None else k
        pack = self._tools.recall(query, max_tokens=_TOKENS_A_PASSAGE * (max(count, 0) + 10))
        return dspy.Prediction(passages=pack.split("\n- ")[1 : count + 1])


def memory_tools(
    memory: Memory, *, namespace: str = NAMESPACE, policy: PolicySource = None, caller: str | None = None
) -> list[Any]:
    """Return `recall` and `remember`, for `dspy.ReAct(tools=)`. The arguments are those of `MemoryTools`."""
    tools = MemoryTools(memory, namespace=namespace, policy=policy, caller=caller)
    return [
        dspy.Tool(each.call, each.name, each.description, each.parameters["properties"], {}) for each in tools
    ]
