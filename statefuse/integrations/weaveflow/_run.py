"""Writing one run of a pipeline to the log: for each hop, one batch."""

import asyncio
from collections.abc import Callable, Collection, Set
from itertools import count
from typing import Any, TypeVar
from uuid import uuid4

from statefuse._collections import grouped
from statefuse.formats import name_for
from statefuse.integrations.weaveflow._hop import LAYOUT, LAYOUT_FIELD, Hop
from statefuse.memory import Memory
from statefuse.ops import Entry, stream_topic
from statefuse.ops.kinds import RunEventBody
from statefuse.runs import TOOL_CALL, Last, Placing, append, cite, clean_event
from statefuse.session import session_of
from statefuse.wording import clipped, spelled
from statefuse.writes import Draft, add_claim, add_derivation, add_source, claim_body

T = TypeVar("T")

INPUT, OUTPUT, COMPOSITE = "input", "output", "composite"

_QUOTED = 2_000


class Run:
    """One run. Its claims have its `id` as their subject, so no two runs can conflict."""

    def __init__(self, memory: Memory, namespace: str, agent: str, thread: str | None) -> None:
        self.id = f"run-{uuid4().hex}"
        self.thread = thread or self.id
        self.numbers = count(1)
        self._memory, self._namespace, self._agent = memory, namespace, _key_part(agent)
        self._placing = Placing(None, None, Last())
        self._fault: Exception | None = None

    async def begin(self, payload: dict[str, Any]) -> str:
        """Record the run's input, and return its claim."""

        def write(draft: Draft) -> str:
            event = self._event(draft, INPUT, {INPUT: payload})
            return self._claim(draft, INPUT, payload, event, None)

        return await self._commit(write)

    async def succeeded(self, hop: Hop, timing: dict[str, Any], output: dict[str, Any]) -> str:
        """Record a hop, and return the claim of its output."""
        kind, data = COMPOSITE if hop.is_composite else TOOL_CALL, _data(hop) | timing | {OUTPUT: output}
        predicate = f"{hop.number} {hop.name}" if hop.parent else OUTPUT
        grounds, remembered = hop.grounds(), set(hop.remembered)

        def write(draft: Draft) -> str:
            event = self._event(draft, kind, data)
            source = add_source(
                draft, "agent", {"system": "weaveflow", "actor_id": hop.name}, None, None, None
            )
            claim_id = self._claim(draft, _key_part(predicate), output, event, source)
            _derive(draft, hop.name, grounds, remembered | {claim_id})
            return claim_id

        return await self._commit(write)

    async def failed(self, hop: Hop, timing: dict[str, Any], error: BaseException) -> None:
        """Record a hop that raised. Usage counts the error once, where it began."""
        is_echo = hop.is_composite and (
            isinstance(error, asyncio.CancelledError) or hop.only_passes_on(error)
        )
        text = (
            f"{type(error).__name__}: {error}".removesuffix(": ").encode(errors="backslashreplace").decode()
        )
        data = _data(hop) | timing | {"error": clipped(text, _QUOTED)}
        grounds, remembered = hop.grounds(), set(hop.remembered)

        def write(draft: Draft) -> None:
            self._event(draft, COMPOSITE if is_echo else TOOL_CALL, data)
            _derive(draft, hop.name, grounds, remembered)

        await self._commit(write)

    async def _commit(self, write: Callable[[Draft], T]) -> T:
        # A fault lasts, or a `Parallel` that tolerates failures would drop the branch and answer without it.
        if self._fault:
            raise self._fault

        def commit() -> T:
            # Unlike a batch, this holds the store's lock, so hops that end at once do not fork the stream.
            with session_of(self._memory).transaction() as draft:
                return write(draft)

        try:
            # Not `to_thread`, whose copy of the context would bring the caller's open batch along.
            return await asyncio.shield(asyncio.get_running_loop().run_in_executor(None, commit))
        except Exception as error:
            self._fault = error
            raise

    def _event(self, draft: Draft, kind: str, data: dict[str, Any]) -> Entry:
        fields = clean_event(kind, {LAYOUT_FIELD: LAYOUT, "run": self.id} | data)
        topic = stream_topic(self._namespace, self._agent, self.thread)
        body = RunEventBody(self._agent, self.thread, 1, *fields)
        return append(draft, topic, body, self._placing, None)

    def _claim(
        self, draft: Draft, predicate: str, payload: dict[str, Any], event: Entry, source: str | None
    ) -> str:
        value, metadata = payload["value"], {LAYOUT_FIELD: LAYOUT}
        quoted = clipped(value if isinstance(value, str) else spelled(value), _QUOTED)
        evidence = cite(draft, event, quoted, source)
        body = claim_body(self.id, predicate, value, None, "fact", None, None, None, metadata)
        return add_claim(draft, self._namespace, body, [evidence], None)


def _key_part(name: str) -> str:
    return name_for(clipped(name, 64), "name")  # Short enough to fit even if all of it is escaped.


def _data(hop: Hop) -> dict[str, Any]:
    return {
        "tool": hop.name,
        "hop": hop.number,
        "within": hop.parent and hop.parent.number,
        INPUT: hop.input,
        "recalled": sorted(hop.recalled),
        "remembered": sorted(hop.remembered),
    }


def _derive(draft: Draft, name: str, inputs: Set[str], outputs: Set[str]) -> None:
    """Link the claims that this store holds. An agent's memory may be in another."""
    cited = {claim.id.hex() for claim in _held(draft, inputs)}
    for claims in grouped(_held(draft, outputs), lambda claim: claim.header.namespace).values():
        kept = {claim.id.hex() for claim in claims}
        add_derivation(draft, _key_part(f"weaveflow:{name}"), cited, kept, "", None)


def _held(draft: Draft, ids: Collection[str]) -> list[Entry]:
    return draft.log().entries([bytes.fromhex(each) for each in ids])
