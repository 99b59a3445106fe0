"""The same calls on `StateFuseDb` and on Agno's own `SqliteDb` give the same answers."""

from collections.abc import Mapping
from itertools import product

import pytest
from agno.db.base import SessionType
from agno.db.schemas.memory import UserMemory
from agno.db.sqlite import SqliteDb
from agno.run.agent import RunOutput
from agno.run.base import RunStatus
from agno.session import AgentSession, TeamSession, WorkflowSession

from statefuse import Memory
from statefuse.integrations.agno import StateFuseDb

START = 1_700_000_000
USERS = "u1", "u1/x", "/", "é%41\n"


def fill(db):
    for at in range(9):
        topics = [["food"], ["food", "Work"], None][at % 3]
        db.upsert_user_memory(
            UserMemory(
                f"Fact {at * 4 % 9}",
                f"m{at}",
                topics,
                USERS[at % 4],
                "said",
                START + at,
                agent_id=f"a{at % 2}",
            )
        )
    db.upsert_user_memory(UserMemory("Nobody's", "m9", created_at=START + 9, team_id="t"))
    kinds = (AgentSession, "agent_id"), (TeamSession, "team_id"), (WorkflowSession, "workflow_id")
    for at in range(6):
        kind, component = kinds[at % 3]
        data = {"session_name": f"Chat {at}", "session_state": {"n": at, "none": None}}
        fields = {component: f"c{at % 2}", "session_data": data, "metadata": {"at": at}}
        db.upsert_session(kind(f"s{at}", user_id=USERS[at % 2], created_at=START + at, **fields))
    for at, status in enumerate([RunStatus.completed] * 3 + [RunStatus.error]):
        run = RunOutput(f"r{at}", "c0", content=f"Answer {at}", status=status, created_at=START + at)
        db.upsert_run(run, "s0", "u1")
    return db


def plain(value):
    """Return an answer as JSON, less the times that come from the clock."""
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, Mapping):
        return {name: "now" if _is_now(each) else plain(each) for name, each in value.items()}
    if isinstance(value, UserMemory):
        return plain(vars(value))
    return [type(value).__name__, plain(value.to_dict())] if hasattr(value, "to_dict") else value


def _is_now(value):
    return isinstance(value, int) and value > START + 1_000


@pytest.fixture
def alike(tmp_path):
    ours, theirs = fill(StateFuseDb(Memory())), fill(SqliteDb(db_file=str(tmp_path / "agno.db")))

    def alike(method, *arguments, view=plain, **options):
        got, expected = (view(getattr(db, method)(*arguments, **options)) for db in (ours, theirs))
        assert got == expected, (method, arguments, options)
        return got

    return alike


ORDERS = [
    {"sort_by": "created_at"},
    {"sort_by": "created_at", "sort_order": "asc", "limit": 2},
    {"sort_by": "created_at", "sort_order": "desc", "limit": 2, "page": 2},
    {"sort_by": "created_at", "limit": 2, "page": 9},
    {"sort_by": "created_at", "limit": 0},
]


def _total_unless_empty(answer):
    """With an empty page of memories, SqliteDb gives a total of 0 and not the real one."""
    return plain(answer) if answer and answer[0] else []


def test_reading_memories(alike):
    filters = [{}, {"agent_id": "a1"}, {"team_id": "t"}, {"search_content": "fACT 4"}, {"user_id": "none"}]
    filters += [{"topics": ["food"]}, {"topics": ["food", "work"]}, *({"user_id": user} for user in USERS)]
    orders = [*ORDERS, {"sort_by": "memory"}, {"sort_by": "updated_at", "sort_order": "asc"}]
    for wanted, order, deserialize in product(filters, orders, [True, False]):
        alike("get_user_memories", **wanted, **order, deserialize=deserialize, view=_total_unless_empty)
    assert len(alike("get_user_memories", sort_by="no such column")) == 10
    for user in None, *USERS:
        alike("get_all_memory_topics", user, view=sorted)
        alike("get_user_memory_stats", user_id=user)
        for memory_id, deserialize in product(["m0", "m1", "m9", "none"], [True, False]):
            alike("get_user_memory", memory_id, deserialize, user)
    assert alike("get_user_memory_stats", limit=3, page=2)[1] == 4


def test_changing_memories(alike):
    alike("upsert_user_memory", UserMemory("Changed", "m0", user_id="u1", feedback="good"))
    alike("upsert_user_memory", UserMemory("Changed with no user", "m1"), False)
    bulk = [
        UserMemory("Bulk", name, user_id="u1", created_at=START + 50, updated_at=START + 60)
        for name in ("m4", "n")
    ]
    alike("upsert_memories", bulk, preserve_updated_at=True)
    alike("delete_user_memory", "m2", "u1")
    alike("delete_user_memory", "m3")
    alike("delete_user_memories", ["m5", "m8", "none"], "u1")
    assert len(alike("get_user_memories", sort_by="created_at")) == 9
    alike("clear_memories")
    assert alike("get_user_memories") == []


def test_reading_sessions(alike):
    filters = [{}, {"user_id": "u1"}, {"component_id": "c0"}, {"session_name": "chat 3"}]
    filters += [{"start_timestamp": START + 1, "end_timestamp": START + 3}, {"include_runs": False}]
    for wanted, kind, order, deserialize in product(filters, [None, *SessionType], ORDERS, [True, False]):
        alike("get_sessions", kind, **wanted, **order, deserialize=deserialize)
    for session_id, user, deserialize, limit in product(
        ["s0", "s1", "s2", "none"], [None, "u1", "u2"], [True, False], [None, 2]
    ):
        alike("get_session", session_id, None, user, deserialize, limit)
    assert len(alike("get_session", "s0", deserialize=False, runs_limit=9)["runs"]) == 3


def test_changing_sessions(alike):
    state = {"session_state": {"n": {"deep": True}}}
    alike("upsert_session", AgentSession("s0", "c0", user_id="u1", session_data=state))
    assert alike("upsert_session", AgentSession("s0", "c0", user_id="u2")) is None
    alike(
        "upsert_session",
        AgentSession("s0", "c0", user_id="u1", session_data={"session_state": {"n": {"deep": 1}}}),
    )
    assert alike("get_session", "s0", view=lambda session: repr(session.session_data)).endswith("1}}}")
    alike("rename_session", "s1", SessionType.TEAM, "Renamed", deserialize=False)
    assert alike("rename_session", "s1", SessionType.TEAM, "Taken", "u2") is None
    alike(
        "upsert_sessions", [TeamSession("new", "c1", created_at=START + 7, updated_at=START + 8)], True, True
    )
    assert [alike("delete_session", *each) for each in [("s2", "u2"), ("s2", "u1"), ("s2",)]] == [0, 1, 0]
    alike("delete_sessions", ["s3", "s4", "none"], "u1")
    assert len(alike("get_sessions", sort_by="created_at")) == 5


def test_runs(alike):
    alike("upsert_run", RunOutput("r1", "c0", content="Again", created_at=START + 1), "s0", "u1", 7)
    assert [alike("delete_run", "r2"), alike("delete_run", "r2")] == [True, False]
    filters = [{}, {"session_id": "s0"}, {"user_id": "u2"}, {"agent_id": "c0"}, {"status": RunStatus.error}]
    for wanted, order, deserialize in product(filters, [{}, *ORDERS], [True, False]):
        alike("get_runs", **wanted, **order, deserialize=deserialize)
    for run_id, deserialize in product(["r1", "r2"], [True, False]):
        alike("get_run", run_id, deserialize)
    alike("delete_runs", ["r0", "r3"])
    assert len(alike("get_session", "s0", deserialize=False)["runs"]) == 1


def test_moving_from_sqlite(tmp_path):
    old, new = fill(SqliteDb(db_file=str(tmp_path / "agno.db"))), StateFuseDb(Memory())
    new.upsert_sessions(old.get_sessions(), preserve_updated_at=True)
    new.upsert_memories(old.get_user_memories(), preserve_updated_at=True)
    assert plain(new.get_sessions()) == plain(old.get_sessions(sort_by="created_at", sort_order="asc"))
    assert new.get_user_memories() == old.get_user_memories()
