"""Wrapping a pipeline's agents and handoffs, so that each reports its hop."""

from asyncio import CancelledError
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from copy import copy
from datetime import datetime, timezone
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

from statefuse._extras import needing
from statefuse.errors import ValidationError
from statefuse.integrations.weaveflow._hop import Hop, current_hop
from statefuse.integrations.weaveflow._payloads import as_payload, described
from statefuse.integrations.weaveflow._run import Run
from statefuse.memory import Memory
from statefuse.session import session_of
from statefuse.values import clean_name, clean_text, optional_name

with needing("weaveflow"):
    from weaveflow import AgentContext, BaseAgent, ConnectionProtocol, Parallel, Payload, Pipeline, PortSchema


class _Flow(NamedTuple):
    """Where a task is in a run: inside a hop, with the claim of the payload that it is passing on."""

    run: Run
    within: Hop | None
    claim_id: str


# A `Parallel` runs each branch in a task, so each starts from its input and none sees another's output.
_flow: ContextVar[_Flow | None] = ContextVar("statefuse_weaveflow_flow", default=None)


def record(
    pipeline: BaseAgent, memory: Memory, *, namespace: str = "weaveflow-runs", thread: str | None = None
) -> BaseAgent:
    """Return an agent that runs a pipeline, or any agent, and records its hops. `pipeline` is not changed.

    Each hop is an event, and its output a claim derived from its input. The metadata of a run's result has
    the ids of two claims, `statefuse_input` and `statefuse_output`, and its stream's `statefuse_thread`.

    Args:
        thread: The thread of every run's events. By default each run has its own.
    """
    session_of(memory)
    if not isinstance(pipeline, BaseAgent):
        raise ValidationError("pipeline", f"must be a Weaveflow agent, not {type(pipeline).__name__}")
    stream = clean_name(namespace, "namespace"), _name_of(pipeline)
    named = optional_name(thread, "thread")
    return _Root(pipeline, partial(Run, memory, *stream, named))


class _Recorded(BaseAgent):
    """Stands in for an agent. Only a composite is copied, so all others keep their state."""

    def __init__(self, agent: BaseAgent) -> None:
        super().__init__(
            name=agent.name,
            input_schema=agent.input_schema,
            output_schema=agent.output_schema,
            capability_tags=agent.capability_tags,
        )
        self._hop_name = _name_of(agent)
        self._is_composite = isinstance(agent, Pipeline | Parallel)
        self._agent: Any = copy(agent) if self._is_composite else agent
        if isinstance(agent, Pipeline):
            self._agent._agents = tuple(map(_Recorded, agent.agents))
        if isinstance(agent, Parallel):
            self._agent._branches = tuple(map(_Recorded, agent.branches))
        if self._is_composite:
            self._agent._protocol = _RecordedProtocol(agent._protocol)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_agent"), name)

    async def handle(self, ctx: AgentContext) -> Any:
        return await self.run(ctx.input)

    async def run(self, payload: object) -> Payload:
        async def call() -> Payload:
            return as_payload(await self._agent.run(payload), self.output_schema)

        given = as_payload(payload, self.input_schema)
        return await _hop(self._hop_name, given, call, is_composite=self._is_composite)


class _Root(_Recorded):
    """Starts a run at each call."""

    def __init__(self, agent: BaseAgent, new_run: Callable[[], Run]) -> None:
        super().__init__(agent)
        self._new_run = new_run

    async def run(self, payload: object) -> Payload:
        run, given = self._new_run(), as_payload(payload, self.input_schema)
        first = await run.begin(described(given, f"the input of {self._hop_name}"))
        token = _flow.set(start := _Flow(run, None, first))
        try:
            output = await super().run(payload)
            last = (_flow.get() or start).claim_id
        finally:
            _flow.reset(token)
        if caller := current_hop.get():  # An agent of another run called this one.
            caller.recalled.add(last)
        return output.tagged(statefuse_input=first, statefuse_output=last, statefuse_thread=run.thread)


class _RecordedProtocol(ConnectionProtocol):
    def __init__(self, protocol: ConnectionProtocol) -> None:
        self._protocol = protocol

    def check(self, source: PortSchema, target: PortSchema) -> None:
        self._protocol.check(source, target)

    async def handoff(
        self, payload: Payload, source: PortSchema, target: PortSchema, **options: Any
    ) -> Payload:
        call = partial(self._protocol.handoff, payload, source, target, **options)
        if source.type == target.type:  # There is nothing to convert.
            return await call()
        return await _hop(f"{source.type.value} to {target.type.value}", payload, call, is_composite=False)


async def _hop(
    name: str, payload: Payload, call: Callable[[], Awaitable[Payload]], *, is_composite: bool
) -> Payload:
    """Make a call and record it. Its output becomes what this task passes on."""
    if (flow := _flow.get()) is None:  # One of a recorded pipeline's agents, run alone.
        return await call()
    run, parent, given = flow
    before = described(payload, f"the input of {name}")
    hop = Hop(
        name=name,
        number=next(run.numbers),
        parent=parent,
        is_composite=is_composite,
        input=before,
        given=given,
    )
    timing = _stopwatch()
    try:
        output = await _inside(run, hop, call)
    except (Exception, CancelledError) as error:
        if parent:
            parent.ends.discard(given)
            parent.failures.append(error)
        await run.failed(hop, timing(), error)
        raise
    claim_id = await run.succeeded(hop, timing(), described(output, f"the output of {name}"))
    if parent:
        parent.ends.discard(given)
        parent.ends.add(claim_id)
    _flow.set(_Flow(run, parent, claim_id))
    return output


async def _inside(run: Run, hop: Hop, call: Callable[[], Awaitable[Payload]]) -> Payload:
    flow, outer = _flow.set(_Flow(run, hop, hop.given)), current_hop.set(hop)
    try:
        return await call()
    finally:
        _flow.reset(flow)
        current_hop.reset(outer)


def _stopwatch() -> Callable[[], dict[str, Any]]:
    started_at, start = datetime.now(timezone.utc).isoformat(), perf_counter()
    return lambda: {"started_at": started_at, "latency_ms": round((perf_counter() - start) * 1000, 3)}


def _name_of(agent: BaseAgent) -> str:
    return clean_text(agent.name, "name") or type(agent).__name__
