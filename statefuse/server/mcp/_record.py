"""How the proxy's events are laid out, and reading them back."""

from collections.abc import Hashable, Iterable
from typing import Any

from statefuse.errors import FormatError
from statefuse.ops.kinds import RunEvent
from statefuse.runs import TOOL_CALL
from statefuse.values import canonical

Json = dict[str, Any]

# The field that marks an event as the proxy's, and the version of the layout that it holds.
VERSION, FORMAT = "mcp_proxy", 1

# Beside `tool_call`: who the server is, and one page of its tools.
SERVER, TOOLS = "mcp_server", "mcp_tools"


def recorded(events: Iterable[RunEvent]) -> list[RunEvent]:
    """Return those of some events that a proxy wrote. A stream may hold others too."""
    found = []
    for event in events:
        if event.kind in (TOOL_CALL, SERVER, TOOLS) and type(version := event.data.get(VERSION)) is int:
            if version > FORMAT:
                raise FormatError(
                    f"step {event.seq} of {event.namespace}/{event.agent}/{event.thread} was recorded "
                    f"in format {version}; upgrade statefuse"
                )
            found.append(event)
    return found


def question_of(kind: str, data: Json) -> Hashable:
    """Return what an event answers. It is equal for equal values, whatever the order of their keys."""
    asked = ("tool", "arguments", "input_responses") if kind == TOOL_CALL else ("cursor",)
    return kind, *(canonical(data.get(name)) for name in asked)


def object_in(holder: Json, name: str) -> Json:
    """Return a field that should be an object. Any other counts as empty."""
    return value if isinstance(value := holder.get(name), dict) else {}
