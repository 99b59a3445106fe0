"""The console's calls hold to a token's rights and namespaces."""

import pytest

from statefuse.review import apply_suggestions, suggest
from statefuse.server import issue_token
from statefuse.server.console._site import CALLS
from tests.review.votes import Voting
from tests.server.kit import ALL, problem

API = "/console/api/"


@pytest.fixture
def memory():
    memory = Voting(replica_id="hub")
    memory.vote("s", namespace="ours", x=1, y=1, z=2)
    return memory


@pytest.mark.parametrize("route", CALLS, ids=lambda route: route.path)
def test_every_call_needs_a_token_with_its_right(serve, memory, route):
    hub, lacking = serve(memory), issue_token(memory, "a", rights=set(ALL) - {route.right}).token
    call = hub.get if route.method == "GET" else hub.post
    assert [problem(call(route.path, token))[0] for token in (None, lacking)] == [401, 403]


def test_a_limited_token_is_told_the_same_whatever_happens_elsewhere(serve, memory):
    hub, token = serve(memory), issue_token(memory, "a", rights=ALL, namespaces=["ours"]).token
    (ours,) = memory.conflicts()
    claim = ours.candidates[0]
    reads = {"overview": {}, "inbox": {"order": "informative"}, "sources": {}, "history": ours.key._asdict()}
    reads |= {
        "advice": {"conflict_id": ours.conflict_id},
        "preview": {"resolver": "reliability", "min_confidence": 0},
    }
    reads |= {"graph": {"claim_id": claim.claim_id, "direction": "impact"}}
    source = {"source_type": "site", "actor_id": "z"}
    reads |= {"names": {}, "search": {"search": "p"}, "suspects": {}, "last": {}}
    reads |= {"subject": {"namespace": "ours", "subject": "s", "valid_at": "2030-01-01"}}
    reads |= {"source": source, "retraction": source, "op": {"op_id": claim.claim_id}}

    def told():
        return {
            name: hub.get(API + name, token, **query).raise_for_status().text for name, query in reads.items()
        }

    before = told()
    for number in range(10):
        ids = memory.vote(f"{number}", namespace="theirs", x=1, y=1, z=2)
        resolution = memory.pick(ids["z"])
    memory.add_derivation("sum", [claim.claim_id], [ids["x"]])
    memory.vote("open", namespace="theirs", x=1, y=2, z=2, **{"only-theirs": 2})
    run = apply_suggestions(memory, suggest(memory, "majority", namespace="theirs")).run_id
    assert told() == before

    theirs = memory.conflicts(namespace="theirs", status="resolved")[0].conflict_id
    for reply, status in [
        (hub.get(API + "inbox", token, namespace="theirs"), 403),
        (hub.get(API + "case", token, conflict_id=theirs), 409),
        (hub.get(API + "graph", token, claim_id=ids["x"]), 404),
        (hub.get(API + "op", token, op_id=ids["x"]), 404),
        (hub.get(API + "source", token, source_type="site", actor_id="only-theirs"), 404),
        (hub.get(API + "names", token, namespace="theirs"), 403),
        (hub.get(API + "sources", token, namespace="theirs"), 403),
        (hub.get(API + "suspects", token, namespace="theirs"), 403),
        (hub.get(API + "subject", token, namespace="theirs", subject="open"), 403),
        (hub.get(API + "subject", token, namespace="ours", subject="s", as_of=1), 403),
        (hub.get(API + "case", token, conflict_id=theirs, near=ids["x"]), 409),
        (hub.post(API + "edit", token, claim_ids=[ids["x"]]), 404),
        (hub.get(API + "timeline", token), 403),
        (hub.get(API + "past", token, as_of=0), 403),
        (hub.get(API + "diff", token, before=0, after=1), 403),
        (hub.post(API + "undo", token, resolution_id=resolution), 404),
    ]:
        assert problem(reply)[0] == status
    assert hub.post(API + "undo", token, run_id=run).json() == {"undone": 0}


def test_only_what_was_shown_is_decided(serve, memory):
    hub, bulk = serve(memory), {"resolver": "majority", "min_confidence": 0}
    shown = hub.get(API + "case", conflict_id=memory.conflicts()[0].conflict_id).json()
    verdict = {name: shown[name] for name in ("conflict_id", "version")}
    preview = hub.get(API + "preview", **bulk).json()["preview"]
    reviewer = issue_token(memory, "a", rights=["read", "resolve"]).token
    assert problem(hub.post(API + "decide", reviewer, **verdict, typed="3"))[0] == 403
    memory.resolve(memory.conflicts()[0], outcome="abstain")
    assert problem(hub.post(API + "decide", **verdict, outcome="preserve")) == (409, "changed")
    assert problem(hub.post(API + "accept", **bulk, preview=preview)) == (409, "changed")
    assert problem(hub.get(API + "preview", resolver="llm", min_confidence=0))[0] == 400
    assert memory.conflicts()[0].status == "deferred"


def test_only_a_candidate_of_what_was_shown_is_retracted(serve, memory):
    hub, (conflict,) = serve(memory), memory.conflicts()
    shown = hub.get(API + "case", conflict_id=conflict.conflict_id).json()
    about, other = {name: shown[name] for name in ("conflict_id", "version")}, memory.vote("t", x=1)["x"]
    assert problem(hub.post(API + "retract", **about, claim_id=other))[0] == 404
    about["claim_id"] = conflict.candidates[0].claim_id
    outsider = issue_token(memory, "a", rights=ALL, namespaces=["theirs"]).token
    assert problem(hub.post(API + "retract", outsider, **about)) == (409, "changed")
    memory.resolve(conflict, outcome="abstain")
    assert problem(hub.post(API + "retract", **about)) == (409, "changed")
    assert memory.status().claims == 4
