"""The two tools that an adapter gives an agent: `recall` and `remember`."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from statefuse._tool_arguments import read_arguments, unwrapped
from statefuse.access import PolicySource
from statefuse.errors import UsageError, ValidationError
from statefuse.integrations._keyed import NAMESPACE
from statefuse.memory import Memory
from statefuse.ops import ClaimKey
from statefuse.ops.kinds import Claim
from statefuse.reads import MAX_QUERY
from statefuse.recall import Recall
from statefuse.session import restricted, session_of
from statefuse.suspects import distinct, doubts, held_spelling
from statefuse.values import clean_name
from statefuse.wording import spelled

_WRITER = "remembered_by"
_SCALARS = {"anyOf": [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]}


class _Recall(msgspec.Struct):
    """Search the shared memory. Rely on no value that is marked DISPUTED; say that sources disagree."""

    query: Annotated[str, Meta(description="Words to look for.")]


class _Remember(msgspec.Struct):
    """Store one fact in the shared memory. Reuse the subject and predicate that recall shows, if any."""

    subject: Annotated[str, Meta(description="Who or what the fact is about, such as flight-12.")]
    predicate: Annotated[str, Meta(description="Which property of the subject, such as gate.")]
    value: Annotated[Any, Meta(description="The property's value, such as B7.", extra_json_schema=_SCALARS)]


class Tool(NamedTuple):
    """A tool, for a framework to wrap. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]
    run: Callable[[Any], str]

    def call(self, /, **arguments: Any) -> str:
        """Call it with keywords. `run` takes them as a dict, or as its JSON text."""
        return self.run(arguments)

    async def acall(self, /, **arguments: Any) -> str:
        """As `call`, in a thread."""
        return await asyncio.to_thread(self.run, arguments)


class MemoryTools:
    """Recall and remembering in one namespace. Iterate over it for the two as tools for a model.

    A tool has a `name`, a `description`, `parameters` in JSON Schema, and `call(**arguments)` or `acall`,
    which read arguments as models send them, and answer a mistake with text that the model can act on.

    Args:
        policy, caller: A `Policy` or its path, and whom it is applied to, by default the replica.
    """

    def __init__(
        self,
        memory: Memory,
        *,
        namespace: str = NAMESPACE,
        policy: PolicySource = None,
        caller: str | None = None,
    ) -> None:
        self.memory, self.namespace = restricted(memory, policy, caller), clean_name(namespace, "namespace")
        acting = session_of(self.memory).caller
        self._name = acting.name or memory.replica_id
        self._recall = Recall(self.memory, policy=acting.policy, caller=self._name)

    def __deepcopy__(self, _: object) -> "MemoryTools":
        return self  # A copy of an agent uses the same log.

    def __iter__(self) -> Iterator[Tool]:
        yield _tool(
            "recall", _Recall, lambda query: self.recall(query) or "Nothing is remembered about that."
        )
        yield _tool("remember", _Remember, self.remember)

    def recall(self, query: str, *, max_tokens: int = 1_000) -> str:
        """Return a context pack for `query`, of up to `max_tokens`, or "". It stores no receipt."""
        asked = query[-MAX_QUERY:] if isinstance(query, str) else query
        return self._recall.context(asked, namespace=self.namespace, max_tokens=max_tokens, record=False).text

    def remember(
        self, subject: str, predicate: str, value: Any, *, metadata: Mapping[str, Any] | None = None
    ) -> str:
        """Claim `value`, and say how the key stands. It replaces only what this caller remembered."""
        given = ClaimKey(self.namespace, clean_name(subject, "subject"), clean_name(predicate, "predicate"))
        key, stamp = held_spelling(self.memory, given), {**(metadata or {}), _WRITER: self._name}
        if own := self._own(self.memory.get(*key).claims):
            self.memory.update_claim(*key, value, replaces=own, metadata=stamp)
        else:
            self.memory.add_claim(*key, value, metadata=stamp)
        if (answer := self.memory.get(*key)).status == "conflicted":
            return f"Remembered, but it is DISPUTED: {' versus '.join(map(spelled, answer.values))}."
        for _, doubt in distinct(doubts(self.memory, answer.claims)):
            if rival := doubt.rival:
                said = " ".join(f"{spelled(each):.300}" for each in (*rival.key[1:], rival.value))
                return f"Remembered, but it is DOUBTED: it may contradict {said}."
        return "Remembered."

    def forget(self) -> None:
        """Retract all that this caller remembered here. Others' claims stay."""
        session = session_of(self.memory)
        with session.view() as view:
            claims = [c for fold in view.folds(view.keys(self.namespace)) for c in view.answer(fold).claims]
        with self.memory.batch():
            for claim_id in self._own(claims):
                self.memory.retract_claim(claim_id, reason="cleared")

    def _own(self, claims: list[Claim]) -> list[str]:
        whose = self.memory.replica_id, self._name
        return [each.claim_id for each in claims if (each.replica_id, each.metadata.get(_WRITER)) == whose]


def _tool(name: str, shape: type[msgspec.Struct], function: Callable[..., str]) -> Tool:
    def run(given: Any) -> str:
        try:
            if not isinstance(arguments := unwrapped(given), dict):
                raise ValidationError("arguments", "must be a JSON object")
            read, unknown = read_arguments(arguments, shape)
            answer = function(*msgspec.structs.astuple(read))
        except UsageError as error:
            return f"Error: {error}"
        return f"{answer}\nThese arguments were ignored: {spelled(unknown)}" if unknown else answer

    schema = msgspec.json.schema(shape)["$defs"][shape.__name__]
    parameters = {field: schema[field] for field in ("type", "properties", "required")}
    return Tool(name, schema["description"], parameters, run)
