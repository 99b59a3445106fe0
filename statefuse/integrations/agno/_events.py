"""The events of a conversation, and folding a line of them into Agno's rows.

An event holds only what changed in the row of the session or of one run.
"""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec

from statefuse.errors import DataError, FormatError
from statefuse.integrations._keyed import report_not_carried, text_of
from statefuse.integrations.agno._rows import Path, Row, changed
from statefuse.ops.kinds import RunEvent

LAYOUT = 1
SESSION, RUN, RUN_DELETED = "agno_session", "agno_run", "agno_run_deleted"

_MEDIA = "images", "videos", "audio", "audios", "files"
_USERS_OWN = "session_state", "metadata", "tool_args", "content"


class _Change(msgspec.Struct):
    layout: Literal[1]
    run_id: str = ""
    changes: Row = {}
    removed: list[Path] = []


class _SessionRow(msgspec.Struct):
    session_type: Literal["agent", "team", "workflow"] = "agent"
    agent_id: str | None = None
    team_id: str | None = None
    workflow_id: str | None = None
    user_id: str | None = None
    session_data: Row | None = None
    agent_data: Row | None = None
    team_data: Row | None = None
    workflow_data: Row | None = None
    metadata: Row | None = None
    summary: Row | None = None
    created_at: int = 0
    updated_at: int = 0


SESSION_COLUMNS = _SessionRow.__struct_fields__


class _RunRow(msgspec.Struct):
    run_type: Literal["agent", "team", "workflow"] = "agent"
    agent_id: str | None = None
    team_id: str | None = None
    workflow_id: str | None = None
    user_id: str | None = None
    parent_run_id: str | None = None
    status: str | None = None
    run_index: int = 0
    run_data: Row = {}
    created_at: int = 0
    updated_at: int = 0


class SessionState(msgspec.Struct):
    """A session as of the event `head`. Its `row` is empty if only runs were stored."""

    head: RunEvent | None = None
    row: Row = {}
    runs: dict[str, Row] = {}

    @property
    def head_id(self) -> str | None:
        """The id of `head`."""
        return self.head.event_id if self.head else None


def fold(events: Iterable[RunEvent], replica_id: str) -> SessionState:
    """Return the session after a line of events, as the replica `replica_id` is to read it."""
    line = SessionState()
    for event in events:
        line.head = event
        if event.kind not in (SESSION, RUN, RUN_DELETED):
            continue
        if type(layout := event.data.get("layout")) is int and layout > LAYOUT:
            raise FormatError(f"the Agno session {event.thread} has layout {layout}; upgrade statefuse")
        change = _checked(event.data, _Change, event)
        if event.kind == SESSION:
            line.row = changed(line.row, change["changes"], change["removed"])
        elif event.kind == RUN_DELETED:
            line.runs.pop(change["run_id"], None)
        else:
            run_id, changes = change["run_id"], change["changes"]
            changes = changes if event.replica_id == replica_id else without_paths(changes)
            line.runs[run_id] = changed(line.runs.get(run_id, {}), changes, change["removed"])
    if head := line.head:
        ids = {"session_id": text_of(head.thread)}
        line.row = line.row and ids | _checked(line.row, _SessionRow, head)
        runs = [ids | {"run_id": name} | _checked(row, _RunRow, head) for name, row in line.runs.items()]
        line.runs = {row["run_id"]: row for row in sorted(runs, key=lambda row: row["run_index"])}
    return line


def check_row(kind: str, row: Row) -> None:
    """Raise `msgspec.ValidationError` for a row that could not be read back."""
    msgspec.convert(row, _SessionRow if kind == SESSION else _RunRow)


def _checked(data: Row, shape: type[msgspec.Struct], event: RunEvent) -> Row:
    try:
        return msgspec.structs.asdict(msgspec.convert(data, shape))
    except msgspec.ValidationError as error:
        raise DataError(
            f"the Agno session {event.thread} is malformed by step {event.seq}: {error}"
        ) from None


def without_paths(value: Any, name: str = "") -> Any:
    """Drop media given by path. Agno would open that path on this machine, and send the file to the model."""
    if name in _USERS_OWN or not isinstance(value, list | dict):
        return value
    if isinstance(value, dict):
        return {key: without_paths(each, key) for key, each in value.items()}
    kept = []
    for each in value:
        if name in _MEDIA and isinstance(each, dict) and each.get("filepath"):
            report_not_carried("files that a run of Agno on another replica names by their path")
            if not (each.get("content") or each.get("url") or each.get("media_reference")):
                continue
            each = {key: field for key, field in each.items() if key != "filepath"}
        kept.append(without_paths(each))
    return kept
