"""A token that is limited to a namespace learns nothing of another, and changes nothing there."""

import pytest

from statefuse import AccessError, Memory, make_conflict
from statefuse.ops._header import Role
from statefuse.ops.kinds._claim import CLAIM, ClaimBody
from statefuse.session._session import session_of
from statefuse.sync._messages import Fetch, Hello, Holds, Recall
from tests.server.kit import KEY, problem

THEIRS = KEY | {"namespace": "theirs"}


def across(state):
    claims = [claim for each in state.active_claims_by_key.values() for claim in each]
    return [make_conflict(claims, subclass="across")] if len({c.key.namespace for c in claims}) > 1 else []


@pytest.fixture
def hub(serve):
    return serve(Memory(replica_id="hub", conflict_detectors=[across]))


@pytest.fixture
def token(hub):
    return hub.token("agent", namespaces=["ours"])


def fill(memory):
    source = memory.add_source("tool", actor_id="spy")
    evidence = memory.add_evidence("p", "classified", source_id=source)
    claim = memory.add_claim(**THEIRS, value=1, evidence_ids=[evidence])
    memory.add_claim(**THEIRS, value=2)
    return source, evidence, claim


def test_no_reply_changes_when_another_namespace_fills(hub, token):
    own = hub.memory.add_claim(**KEY, value=1)
    hub.memory.add_claim(**KEY, value=2)
    other = Memory(replica_id="other", conflict_detectors=[across])
    other.sync_from(hub.memory)
    source, evidence, claim = fill(other)
    other.declare_predicate("theirs", "x", multi_valued=True)
    *conflicts, spanning = [each.conflict_id for each in other.conflicts()]
    ids = bytes.fromhex(source + evidence + claim)

    def replies():
        responses = [
            hub.get("/v1/status", token),
            hub.get("/v1/conflicts", token),
            hub.get("/v1/conflicts", token, source="spy"),
            hub.get("/v1/answer", token, **KEY),
            hub.get("/v1/answer", token, **THEIRS),
            hub.get("/v1/history", token, **KEY),
            hub.post("/v1/evidence", token, pointer="p", source_id=source),
            hub.post("/v1/resolve", token, conflict_id=conflicts[1], select=claim),
            hub.post("/v1/resolve", token, conflict_id=spanning, select=own),
            hub.post("/v1/erase", token, source="spy"),
            hub.post("/v1/erase", token, source=source, dry_run=True),
        ]
        for op_id in source, evidence, claim:
            responses += [
                hub.get("/v1/evidence", token, claim_id=op_id),
                hub.post("/v1/claims", token, **KEY, value=1, evidence_ids=[op_id]),
                hub.post("/v1/claims/update", token, **KEY, value=1, replaces=[op_id]),
                hub.post("/v1/claims/retract", token, claim_id=op_id),
                hub.post("/v1/erase", token, claim_ids=[op_id]),
            ]
        frames = [hub.ask(each, token) for each in (Hello(), Fetch(ids), Holds(ids), Recall(b"key"))]
        return [(each.status_code, each.text) for each in responses], frames

    before = replies()
    hub.memory.sync_from(other)
    assert replies() == before
    assert hub.memory.status().digest == other.status().digest
    status = hub.get("/v1/status", token).json()
    assert (status["namespaces"], status["claims"], status["conflicts"]) == (["ours"], 2, 1)
    assert len(hub.get("/v1/conflicts").json()) == 3


def test_a_pull_brings_only_the_namespace_and_what_it_cites(hub, token):
    fill(hub.memory)
    evidence = hub.memory.add_evidence("p", "shared")
    claim = hub.memory.add_claim(**KEY, value=1, evidence_ids=[evidence])
    agent = Memory(replica_id="agent")
    agent.sync(hub.url, token=token)
    assert {op.op_id for op in agent.ops()} == {evidence, claim}
    with pytest.raises(AccessError, match="may not read in 'theirs'"):
        agent.sync_from(hub.url, token=token, namespaces=["theirs"])


def test_citing_foreign_evidence_in_a_push_does_not_open_it(hub, token):
    _, evidence, _ = fill(hub.memory)
    agent = Memory(replica_id="agent")
    with session_of(agent).writer.together() as draft:
        draft.add(CLAIM, "ours", ClaimBody("s", "p", 1), ((Role.CITES.value, bytes.fromhex(evidence)),))
    with pytest.raises(AccessError, match="cannot see"):
        agent.sync(hub.url, token=token)
    agent.sync_from(hub.url, token=token)
    assert [op.kind for op in agent.ops()] == ["claim"]
    assert hub.memory.get("ours", "s", "p").values == []


def test_a_token_may_cite_what_it_wrote_and_another_may_not(hub, token):
    source = hub.write("/v1/sources", token, source_type="tool")
    evidence = hub.write("/v1/evidence", token, pointer="p", source_id=source)
    stranger = hub.token("agent", namespaces=["theirs"])
    assert problem(hub.post("/v1/claims", stranger, **THEIRS, value=1, evidence_ids=[evidence]))[0] == 404
    hub.write("/v1/claims", token, **KEY, value=1, evidence_ids=[evidence])


def test_unsupported_does_not_tell_what_became_of_a_foreign_input(hub, token):
    grounds = [hub.memory.add_claim(name, "ground", "p", 1) for name in ("theirs", "ours")]
    derived = [hub.memory.add_claim(**KEY, value=1) for _ in grounds]
    for ground, claim in zip(grounds, derived, strict=True):
        hub.memory.add_derivation("rule", [ground], [claim])
        hub.memory.retract_claim(ground)
    assert hub.get("/v1/answer", **KEY).json()["unsupported"] == derived
    assert hub.get("/v1/answer", token, **KEY).json()["unsupported"] == derived[1:]


@pytest.mark.parametrize("selection", [{"source": "spy"}, {"namespace": "ours"}])
def test_an_erasure_stays_inside_the_namespaces(hub, token, selection):
    source, shared, foreign = fill(hub.memory)
    private = hub.memory.add_evidence("p", "only ours", source_id=source)
    own = hub.memory.add_claim(**KEY, value=1, evidence_ids=[shared, private])
    hub.memory.add_derivation("rule", [own], [foreign])

    report = hub.post("/v1/erase", token, **selection).json()
    assert [report[each] for each in ("claims", "evidence", "sources", "other_ops")] == [1, 1, 0, 0]
    assert {op.op_id for op in hub.memory.ops() if op.body is None} == {own, private}
    assert {hub.memory.op(each).namespace for each in report["erasure_ids"]} == {"ours", None}
