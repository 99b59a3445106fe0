"""The methods of Agno's `BaseDb` for the runs of sessions."""

from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from typing import Any

from statefuse._extras import needing
from statefuse.errors import ConflictError, DataError, ValidationError
from statefuse.integrations.agno._calls import new_calls
from statefuse.integrations.agno._conversations import Conversations, Writing, logger
from statefuse.integrations.agno._events import LAYOUT, RUN_DELETED, SessionState
from statefuse.integrations.agno._rows import Row, as_json, has, in_order, page_of

with needing("agno"):
    from agno.db.utils import build_single_run_row, deserialize_run


class SessionRuns:
    """Each method is that of `BaseDb`."""

    _conversations: Conversations

    def upsert_run(
        self, run: Any, session_id: str, user_id: str | None = None, run_index: int | None = None
    ) -> None:
        """Store what is new in a run, and count its calls."""
        with self._conversations.writing() as opened:
            writing = opened(session_id)
            if user_id is not None and not may_write(writing, user_id):
                raise ValidationError("session_id", f"{session_id!r} is another user's session")
            put_run(writing, run, session_id, user_id, run_index)

    def get_run(self, run_id: str, deserialize: bool | None = True) -> Any:
        """Return a run, from whichever session has it."""
        found = [row for row in self._all_runs() if row["run_id"] == run_id]
        if len(found) > 1:
            sessions = ", ".join(sorted({row["session_id"] for row in found}))
            raise ConflictError(f"the run {run_id} has {len(found)} versions, in the sessions {sessions}")
        return (_run_of(found[0]) if deserialize else found[0]) if found else None

    def get_runs(
        self,
        session_id: str | None = None,
        user_id: str | None = None,
        agent_id: str | None = None,
        team_id: str | None = None,
        workflow_id: str | None = None,
        status: Any = None,
        limit: int | None = None,
        page: int | None = None,
        sort_by: str | None = None,
        sort_order: str | None = None,
        deserialize: bool | None = True,
    ) -> Any:
        """List the runs that meet all the conditions. Across sessions, that is of all lines of a fork."""
        if session_id is None:
            runs = self._all_runs()
        elif len(lines := self._conversations.lines(session_id)) > 1:
            raise self._conversations.forked(session_id)
        else:
            runs = _runs_on(lines)
        wanted = {"user_id": user_id, "agent_id": agent_id, "team_id": team_id, "workflow_id": workflow_id}
        rows = [row for row in runs if has(row, **wanted, status=getattr(status, "value", status))]
        if sort_by is None:
            rows.sort(key=lambda row: (row["run_index"], row["created_at"]))
        shown = page_of(in_order(rows, sort_by, sort_order), limit, page)
        return list(readable(shown, _run_of)) if deserialize else (shown, len(rows))

    def delete_run(self, run_id: str) -> bool:
        """Take a run out of its session. Its events stay in the log until the session is deleted."""
        return self._delete_runs({run_id})

    def delete_runs(self, run_ids: list[str]) -> None:
        """Take runs out of their sessions, all or none."""
        self._delete_runs(set(run_ids))

    def _delete_runs(self, run_ids: set[str]) -> bool:
        found = [row for row in self._all_runs() if row["run_id"] in run_ids]
        with self._conversations.writing() as opened:
            for row in found:
                if len((writing := opened(row["session_id"])).lines) > 1:
                    raise self._conversations.forked(row["session_id"])
                writing.add(RUN_DELETED, {"layout": LAYOUT, "run_id": row["run_id"]})
        return bool(found)

    def _all_runs(self) -> list[Row]:
        return [row for lines in self._conversations.everything() for row in _runs_on(lines)]


def may_write(writing: Writing, user_id: str | None) -> bool:
    """Tell whether a session is a user's or nobody's, both on the line to be written and as it stands."""
    owners = {line.row.get("user_id") for line in writing.lines} or {None}
    return writing.line.row.get("user_id") in (None, user_id) and not owners.isdisjoint((None, user_id))


def put_run(writing: Writing, run: Any, session_id: str, user_id: str | None, run_index: int | None) -> None:
    """Store a run, which keeps its place if it has one."""
    try:
        built = build_single_run_row(run, session_id, user_id, run_index)
    except ValueError as error:
        raise ValidationError("run", str(error)) from None
    row, runs = as_json(built, "run"), writing.line.runs
    if not isinstance(row["run_id"], str):
        raise ValidationError("run_id", "must be text")
    if old := runs.get(row["run_id"]):
        row |= {"run_index": old["run_index"], "created_at": old["created_at"]}
    elif row["run_index"] is None:
        row["run_index"] = max((each["run_index"] + 1 for each in runs.values()), default=0)
    for kind, call in new_calls(row["run_data"], writing.events):
        writing.add(kind, call)
    writing.put_run(row)


def built_by(build: Callable[[], Any], what: str) -> Any:
    """Call one of Agno's `from_dict`, which checks little of what a peer may have written."""
    try:
        return build()
    except Exception as error:
        raise DataError(f"Agno cannot read {what}: {type(error).__name__}: {error}") from error


def readable(rows: Iterable[Row], build: Callable[[Row], Any]) -> Iterator[Any]:
    """Yield the object of each row. One that Agno cannot read is logged, and keeps no other back."""
    for row in rows:
        try:
            yield build(row)
        except DataError as error:
            logger.warning("left out: %s", error)


def _run_of(row: Row) -> Any:
    return built_by(
        lambda: deserialize_run(row["run_type"], deepcopy(row["run_data"])), f"the run {row['run_id']}"
    )


def _runs_on(lines: list[SessionState]) -> list[Row]:
    """The runs from before the lines part come once."""
    return [
        row
        for at, line in enumerate(lines)
        for run_id, row in line.runs.items()
        if all(earlier.runs.get(run_id) != row for earlier in lines[:at])
    ]
