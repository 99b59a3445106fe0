"""The methods of Agno's `BaseDb` for sessions."""

from time import time
from typing import Any

from statefuse._extras import needing
from statefuse.errors import ConflictError, ValidationError
from statefuse.integrations._keyed import DISPUTED, DISPUTED_TEXT
from statefuse.integrations.agno._conversations import Conversations, Writing
from statefuse.integrations.agno._events import SESSION_COLUMNS, SessionState
from statefuse.integrations.agno._rows import Row, as_json, has, in_order, page_of
from statefuse.integrations.agno._runs import built_by, may_write, put_run, readable
from statefuse.values import clean_optional_text

with needing("agno"):
    from agno.db.base import SessionType
    from agno.db.utils import deserialize_session, filter_context_runs
    from agno.session import AgentSession, TeamSession, WorkflowSession

_TYPES: dict[str, Any] = {"agent": AgentSession, "team": TeamSession, "workflow": WorkflowSession}
# The attribute by which a session object remembers the last event that it has seen.
_READ_AT = "_statefuse_read_at"


class Sessions:
    """Each method is that of `BaseDb`."""

    _conversations: Conversations
    _lists_forks: bool

    def get_session(
        self,
        session_id: str,
        session_type: SessionType | None = None,
        user_id: str | None = None,
        deserialize: bool | None = True,
        runs_limit: int | None = None,
    ) -> Any:
        """Return a session, if there is one. If it has forked, raise `ConflictError`."""
        clean_optional_text(user_id, "user_id")  # Now, as Agno would only log the refusal of its write.
        lines = self._conversations.lines(session_id)
        if not any(line.row and has(line.row, user_id=user_id) for line in lines):
            return None
        if len(lines) > 1:
            raise self._conversations.forked(session_id)
        row = _with_runs(lines[0])
        if runs_limit is not None:
            row["runs"] = filter_context_runs(row["runs"])[::-1][:runs_limit][::-1]
        return _session_of(row, session_type, lines[0].head_id) if deserialize else row

    def get_sessions(
        self,
        session_type: SessionType | None = None,
        user_id: str | None = None,
        component_id: str | None = None,
        session_name: str | None = None,
        start_timestamp: int | None = None,
        end_timestamp: int | None = None,
        limit: int | None = None,
        page: int | None = None,
        sort_by: str | None = None,
        sort_order: str | None = None,
        deserialize: bool | None = True,
        include_runs: bool = True,
    ) -> Any:
        """List the sessions that meet all the conditions. One that has forked is marked, and has no runs."""
        kind = session_type and SessionType(session_type).value

        def is_wanted(row: Row) -> bool:
            return (
                has(row, session_type=kind, user_id=user_id)
                and component_id in (None, *(row[f"{each}_id"] for each in ([kind] if kind else _TYPES)))
                and (start_timestamp is None or row["created_at"] >= start_timestamp)
                and (end_timestamp is None or row["created_at"] <= end_timestamp)
                and (session_name or "").lower() in _name_of(row).lower()
            )

        rows: list[Row] = []
        read_at = {}
        for lines in self._conversations.everything():
            if wanted := [line for line in lines if line.row and is_wanted(line.row)]:
                row = _with_runs(lines[0]) if len(lines) == 1 else _marked(wanted[0].row, lines)
                rows.append(row if include_runs else row | {"runs": None})
                read_at[row["session_id"]] = lines[0].head_id if len(lines) == 1 else None
        rows.sort(key=lambda row: row["created_at"])
        shown = page_of(in_order(rows, sort_by, sort_order), limit, page)
        for row in shown:
            if not self._lists_forks and read_at[row["session_id"]] is None:
                raise self._conversations.forked(row["session_id"])
        if not deserialize:
            return shown, len(rows)
        return list(readable(shown, lambda row: _session_of(row, session_type, read_at[row["session_id"]])))

    def upsert_session(self, session: Any, deserialize: bool | None = True) -> Any:
        """Store what is new in a session, but for its runs. Return None if it is another user's."""
        with self._conversations.writing() as opened:
            row = _put(writing := opened(_checked(session).session_id), session, None)
        return row and _as_stored(session, row, writing.last_id, deserialize)

    def upsert_sessions(
        self, sessions: list[Any], deserialize: bool | None = True, preserve_updated_at: bool = False
    ) -> list[Any]:
        """Store sessions with their runs, all or none. Those that are another user's are left out."""
        stored = []
        with self._conversations.writing() as opened:
            for session in map(_checked, sessions):
                updated_at = session.updated_at if preserve_updated_at else int(time())
                if row := _put(writing := opened(session.session_id), session, updated_at):
                    for run in session.runs or ():
                        put_run(writing, run, session.session_id, session.user_id, None)
                    stored.append((session, row, writing.last_id))
        return [_as_stored(*each, deserialize) for each in stored]

    def rename_session(
        self,
        session_id: str,
        session_type: SessionType | None,
        session_name: str,
        user_id: str | None = None,
        deserialize: bool | None = True,
    ) -> Any:
        """Name a session, and return it if there is one."""
        if (session := self.get_session(session_id, session_type, user_id)) is None:
            return None
        session.session_data = {**(session.session_data or {}), "session_name": session_name}
        return self.upsert_session(session, deserialize)

    def delete_session(self, session_id: str, user_id: str | None = None) -> bool:
        """Erase a session's stream, here and on peers, and tell whether there was one."""
        if user_id is None:  # It is not read, so that one which cannot be read can be deleted.
            is_due = self._conversations.exists(session_id)
        else:
            is_due = {line.row.get("user_id") for line in self._conversations.lines(session_id)} == {user_id}
        if is_due:
            self._conversations.erase(session_id)
        return is_due

    def delete_sessions(self, session_ids: list[str], user_id: str | None = None) -> None:
        """Erase sessions, one after another."""
        for session_id in session_ids:
            self.delete_session(session_id, user_id)


def _checked(session: Any) -> Any:
    if not any(isinstance(session, each) for each in _TYPES.values()):
        raise ValidationError("session", f"must be one of Agno's sessions, not {type(session).__name__}")
    if isinstance(session.metadata, dict) and DISPUTED in session.metadata:
        raise ConflictError(f"the session {session.session_id} was listed while forked; read it again")
    return session


def _put(writing: Writing, session: Any, updated_at: int | None) -> Row | None:
    # A session that Agno has just made has seen nothing. One rebuilt from a row is taken to be up to date.
    if hasattr(session, _READ_AT) or session.updated_at is None:
        writing.go_on_from(getattr(session, _READ_AT, None))
    if not may_write(writing, session.user_id):
        return None
    given, old, now = as_json(session.to_dict(include_runs=False), "session"), writing.line.row, int(time())
    kind = old.get("session_type") or next(name for name in _TYPES if isinstance(session, _TYPES[name]))
    created_at = old.get("created_at") or given["created_at"] or now
    row = {"session_id": session.session_id} | {
        name: given.get(name, old.get(name)) for name in SESSION_COLUMNS
    }
    row |= {"session_type": kind, "created_at": created_at}
    writing.put_session(row | {"updated_at": updated_at or (now if old else created_at)})
    return writing.line.row


def _as_stored(session: Any, row: Row, event_id: str | None, deserialize: bool | None) -> Any:
    setattr(session, _READ_AT, event_id)
    if not deserialize:
        return row | {"runs": [run if isinstance(run, dict) else run.to_dict() for run in session.runs or ()]}
    stored = _session_of(row, None, event_id)
    stored.runs = session.runs
    return stored


def _session_of(row: Row, session_type: SessionType | None, event_id: str | None) -> Any:
    session = built_by(lambda: deserialize_session(session_type, row), f"the session {row['session_id']}")
    setattr(session, _READ_AT, event_id)
    return session


def _with_runs(line: SessionState) -> Row:
    return line.row | {"runs": [run["run_data"] for run in line.runs.values()]}


def _name_of(row: Row) -> str:
    return str((row["session_data"] or {}).get("session_name") or "")


def _marked(row: Row, lines: list[SessionState]) -> Row:
    """Return a forked session with what names it, and the content of neither side."""
    heads = [
        {"event_id": each.head.event_id, "replica_id": each.head.replica_id} for each in lines if each.head
    ]
    return {name: None if isinstance(value, dict) else value for name, value in row.items()} | {
        "session_data": {"session_name": DISPUTED_TEXT},
        "metadata": {DISPUTED: True, "candidates": heads},
        "runs": [],
    }
