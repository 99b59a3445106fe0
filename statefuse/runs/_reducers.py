"""Folding a line of events into state."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from statefuse.errors import UsageError
from statefuse.ops.kinds import RunEvent
from statefuse.runs._kinds import MESSAGE, STATE
from statefuse.wording import short

State = dict[str, Any]
Reducer = Callable[[State, RunEvent], State | None]


def _add_message(state: State, event: RunEvent) -> None:
    # A `state` event may have set it to anything, and no event may make a stream unreadable.
    if not isinstance(state.get("messages"), list):
        state["messages"] = []
    state["messages"].append(event.data)


def _set_fields(state: State, event: RunEvent) -> None:
    state.update(event.data)


BUILT_IN: Mapping[str, Reducer] = {MESSAGE: _add_message, STATE: _set_fields}


def fold(events: Iterable[RunEvent], reducers: Mapping[str, Reducer]) -> State:
    """Return the state after some events. One of a kind that has no reducer changes nothing."""
    state: State = {}
    for event in events:
        if reducer := reducers.get(event.kind):
            try:
                result = reducer(state, event)
            except Exception as error:
                raise _failure(event, f"raised {type(error).__name__}: {error}") from error
            if not isinstance(result, dict | None):
                raise _failure(event, f"returned {type(result).__name__}, not a dict or None")
            state = state if result is None else result
    return state


def _failure(event: RunEvent, what: str) -> UsageError:
    return UsageError(f"on step {event.seq} ({short(event.event_id)}) the reducer of {event.kind} {what}")
