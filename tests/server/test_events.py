from contextlib import ExitStack

import pytest

from statefuse import Memory
from statefuse.server import _changes, _events, _watcher, issue_token, revoke_token
from tests.server.kit import KEY, eventually


def subjects(event):
    name, data = event
    assert name == "change"
    return [key["subject"] for key in data["keys"]]


def test_a_tail_reports_keys_conflicts_and_erasures(hub):
    first = hub.memory.add_claim(**KEY, value=1)
    with hub.tail() as events:
        second = hub.write("/v1/claims", **KEY, value=2)
        conflict = {"conflict_id": hub.memory.conflicts()[0].conflict_id, "key": KEY, "status": "open"}
        assert next(events) == ("change", {"keys": [KEY], "new_conflicts": [conflict], "erased": {}})
        hub.post("/v1/erase", claim_ids=[first, second])
        assert next(events)[1]["erased"] == {"ours": [first, second]}


def test_a_tail_sees_another_connections_writes(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(_watcher, "_RECHECK_SECONDS", 3600)  # Only the poller is left to wake it.
    monkeypatch.setattr(_events, "HEARTBEAT_SECONDS", 3600)
    with Memory.open(tmp_path / "hub.db") as memory, Memory.open(tmp_path / "hub.db") as other:
        hub = serve(memory)
        with hub.tail() as events:
            for subject in "abc":
                other.add_claim("ours", subject, "p", 1)
                assert subjects(next(events)) == [subject]
        hub.stop()


def test_a_tail_resumes_where_it_stopped_also_on_another_server(hub, serve):
    with hub.tail() as events:
        events.block()
        start = events.last_id
        hub.memory.add_claim("ours", "a", "p", 1)
        assert subjects(next(events)) == ["a"]
    hub.memory.add_claim("ours", "b", "p", 1)
    with serve(hub.memory).tail(resume=events.last_id, after=start) as resumed:
        assert subjects(next(resumed)) == ["b"]
    with hub.tail(after=start) as resumed:
        assert subjects(next(resumed)) == ["a", "b"]


def test_an_id_that_does_not_open_gives_a_reset(hub, serve):
    with serve().tail() as foreign:
        foreign.block()
    for number, event_id in enumerate([foreign.last_id, "not hex", "00"]):
        with hub.tail(resume=event_id) as events:
            assert next(events) == ("reset", {}) and events.last_id
            hub.memory.add_claim("ours", str(number), "p", 1)
            assert subjects(next(events)) == [str(number)]


def test_a_log_that_is_replaced_under_a_stream_gives_a_reset(serve, tmp_path):
    for name in "hub", "other":
        with Memory.open(tmp_path / f"{name}.jsonl") as memory:
            memory.add_claim(**KEY, value=name)
    with Memory.open(tmp_path / "hub.jsonl") as memory:
        hub = serve(memory)
        with hub.tail(detail=False) as events:
            (tmp_path / "other.jsonl").replace(tmp_path / "hub.jsonl")
            assert next(events) == ("reset", {})
        hub.stop()


def test_a_large_change_comes_in_parts_and_only_the_last_has_an_id(hub):
    with hub.tail() as events:
        events.block()
        start = events.last_id
        with hub.memory.batch():
            for number in range(250):
                hub.memory.add_claim("ours", f"{number:03}", "p", "x" * 1000)
        parts = [(subjects(next(events)), events.last_id == start) for _ in range(3)]
    assert [(len(some), unmoved) for some, unmoved in parts] == [(100, True), (100, True), (50, False)]
    assert [each for some, _ in parts for each in some] == [f"{number:03}" for number in range(250)]


@pytest.mark.parametrize("detail", [True, False])
def test_a_limited_token_hears_only_heartbeats_while_others_write(hub, monkeypatch, detail):
    monkeypatch.setattr(_events, "HEARTBEAT_SECONDS", 0.03)
    own = hub.memory.add_claim(**KEY, value=1)
    with hub.tail(hub.token(namespaces=["ours"]), detail=detail) as events:
        events.block()
        foreign = hub.memory.add_claim("theirs", "s", "p", 1, evidence_ids=[hub.memory.add_evidence("p")])
        hub.memory.add_derivation("rule", [own], [foreign])
        hub.memory.erase(namespace="theirs")
        assert [events.block() for _ in range(10)] == [{"": ""}] * 10
        with hub.memory.batch():
            for namespace, value in ("theirs", 1), ("theirs", 2), ("ours", 1):
                hub.memory.add_claim(**KEY | {"namespace": namespace}, value=value)
        assert next(events) == (
            "change",
            {"keys": [KEY], "new_conflicts": [], "erased": {}} if detail else {},
        )


def test_the_doorbell_rings_for_the_erasure_of_cited_evidence(hub):
    evidence = hub.memory.add_evidence("p", source_id=(source := hub.memory.add_source("tool")))
    hub.memory.add_claim(**KEY, value=1, evidence_ids=[evidence])
    hub.memory.erase(namespace="ours")
    with hub.tail(hub.token(namespaces=["ours"]), detail=False) as events:
        assert hub.memory.erase(source=source).sources == 1
        assert next(events) == ("change", {})


@pytest.mark.parametrize("then_write", [True, False])
def test_a_revocation_ends_an_open_stream(hub, then_write):
    issued = issue_token(hub.memory, "agent")
    with hub.tail(issued.token) as events:
        revoke_token(hub.memory, issued.token_id)
        if then_write:
            hub.memory.add_claim(**KEY, value=1)
        assert list(events) == []


def test_many_streams_share_one_fold_and_leave_no_poller(hub, monkeypatch):
    folds, fold = [], _changes.change_between
    monkeypatch.setattr(_changes, "change_between", lambda *given: folds.append(given) or fold(*given))
    with ExitStack() as stack:
        streams = [stack.enter_context(hub.tail()) for _ in range(10)]
        hub.memory.add_claim(**KEY, value=1)
        assert [subjects(next(each)) for each in streams] == [["launch"]] * 10
    assert len(folds) == 1
    (log,) = hub.app.state.hub.logs
    eventually(lambda: log.watcher._watch is None)
