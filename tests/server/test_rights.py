"""Every route and every sync message, against every kind of token."""

from typing import get_args

import pytest

from statefuse import Memory, review
from statefuse.log._rows import EMPTY_DIGEST, NEVER
from statefuse.recall import Recall
from statefuse.server import Limits, Tenant, create_app, issue_token, revoke_token
from statefuse.sync import _messages as m
from statefuse.sync._delivery import deliver
from tests.server.kit import ALL, KEY, ROOT, Running, bearer, problem

STRANGERS = {"none": 401, "wrong": 401, "revoked": 401, "renamed": 401, "wrong region": 403}
OURS = {"namespace": "ours"}
HOLDERS = [*ALL, "limited", "elsewhere", "other tenant", "root"]

# For each route: the right that it needs (None for any token, "open" for none), and its request.
# Then what a token with every right gets if it is of another namespace, and of another tenant.
ROUTES = {
    "GET /healthz": ("open", lambda w: {}, 200, 200),
    "GET /readyz": ("open", lambda w: {}, 200, 200),
    "GET /openapi.json": (None, lambda w: {}, 200, 200),
    "GET /metrics": ("metrics", lambda w: {}, 403, 403),
    "POST /v1/sync": (None, lambda w: m.to_frame(m.Rights()), 200, 200),
    "GET /v1/events": ("read", lambda w: {}, 200, 200),
    "GET /v1/answer": ("read", lambda w: w.key, 403, 200),
    "GET /v1/namespaces": ("read", lambda w: {}, 200, 200),
    "GET /v1/find": ("read", lambda w: {"namespace": "ours"}, 403, 200),
    "GET /v1/subjects": ("read", lambda w: {"namespace": "ours"}, 403, 200),
    "GET /v1/predicates": ("read", lambda w: {"namespace": "ours"}, 403, 200),
    "GET /v1/rules": ("read", lambda w: {"namespace": "ours"}, 403, 200),
    "GET /v1/history": ("read", lambda w: w.key, 403, 200),
    "GET /v1/evidence": ("read", lambda w: {"claim_id": w.claim}, 404, 404),
    "GET /v1/conflicts": ("read", lambda w: {}, 200, 200),
    "GET /v1/suggestions": ("read", lambda w: {"namespace": "ours"}, 403, 200),
    "GET /v1/status": ("read", lambda w: {}, 200, 200),
    "GET /v1/search": ("read", lambda w: w.question, 403, 200),
    "POST /v1/context": ("read", lambda w: w.question, 403, 200),
    "GET /v1/receipts": ("read", lambda w: {}, 200, 200),
    "GET /v1/replay": ("read", lambda w: {"receipt_id": w.receipt}, 404, 404),
    "POST /v1/ingest": ("write", lambda w: {"namespace": "ours", "text": "My city is Oslo."}, 403, 200),
    "POST /mcp": (None, lambda w: {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, 200, 200),
    "POST /v1/sources": ("write", lambda w: {"source_type": "tool"}, 200, 200),
    "POST /v1/evidence": ("write", lambda w: {"pointer": "p", "source_id": w.source}, 404, 404),
    "POST /v1/batch": ("write", lambda w: {"writes": [w.key | {"call": "add_claim", "value": 3}]}, 403, 200),
    "POST /v1/rules": ("write", lambda w: {"namespace": "ours", "predicate": "other"}, 403, 200),
    "POST /v1/derivations": ("write", lambda w: w.derivation, 404, 404),
    "POST /v1/claims": ("write", lambda w: w.key | {"value": 3}, 403, 200),
    "POST /v1/claims/update": ("write", lambda w: w.key | {"value": 3, "replaces": [w.claim]}, 403, 404),
    "POST /v1/claims/retract": ("write", lambda w: {"claim_id": w.claim}, 404, 404),
    "POST /v1/values/retract": ("write", lambda w: w.key | {"value": 2}, 403, 200),
    "POST /v1/resolve": ("resolve", lambda w: {"conflict_id": w.conflict, "select": w.claim}, 404, 404),
    "GET /v1/aliases": ("read", lambda w: OURS, 403, 200),
    "POST /v1/aliases": ("resolve", lambda w: OURS | {"subject": w.key["subject"], "to": w.twin()}, 403, 200),
    "POST /v1/unalias": (
        "resolve",
        lambda w: w.confirmed() and OURS | {"subject": w.key["subject"]},
        403,
        404,
    ),
    "POST /v1/disputes": (
        "resolve",
        lambda w: {"claims": [w.claim, w.memory.add_claim(**KEY, value=w.twin())]},
        404,
        404,
    ),
    "POST /v1/namespaces/declare": ("write", lambda w: OURS, 403, 200),
    "GET /v1/suspects": ("read", lambda w: OURS, 403, 200),
    "POST /v1/suspects/confirm": ("read and resolve", lambda w: w.chosen(), 403, 404),
    "POST /v1/suspects/dismiss": ("read and resolve", lambda w: w.chosen(), 403, 404),
    "POST /v1/suspects/undo": ("resolve", lambda w: {"run_id": w.confirmed()}, 404, 404),
    "POST /v1/erase": ("erase", lambda w: {"claim_ids": [w.claim]}, 404, 404),
}

# For each request of the protocol: whether it pulls or pushes, and whether a limited token may send it.
MESSAGES = {
    m.Rights: (None, True, ()),
    m.Hello: ("pull", True, ()),
    m.Browse: ("pull", True, (0, EMPTY_DIGEST, m.pack(m.RUN, [(0, NEVER)]), None, 100, 10**6)),
    m.Fetch: ("pull", True, (b"",)),
    m.Split: ("pull", False, (m.pack(m.RANGE, [(bytes(28), b"\xff" * 28)]), 8)),
    m.Locate: ("pull", False, (m.pack(m.RANGE, [(bytes(28), b"\xff" * 28)]),)),
    m.Recall: ("push", True, (b"key",)),
    m.Holds: ("push", True, (bytes(28),)),
    m.Compare: ("push", False, (b"",)),
    m.Push: ("push", True, None),
    m.Settle: ("push", True, None),
}


class World:
    def __init__(self):
        # The claims are the tokens' own, as ending another's side of a dispute needs the resolve right.
        self.memory, other, far = Memory(replica_id="agent"), Memory(), Memory()
        tenants = {"acme": Tenant(self.memory, "eu"), "other": Tenant(other), "far": Tenant(far, "us")}
        self.hub = Running(tenants, region="eu", limits=Limits(failure_rate=10_000))

        def issue(memory=self.memory, tenant="acme", rights=ALL, **options):
            return issue_token(memory, "agent", rights=rights, tenant=tenant, **options)

        revoke_token(self.memory, (revoked := issue()).token_id)
        good = issue().token
        self.tokens = {right: issue(rights=[right]).token for right in ALL} | {
            "none": None,
            "wrong": good[:-1] + ("1" if good[-1] == "0" else "0"),
            "revoked": revoked.token,
            "renamed": issue(other, "other").token.replace("other.", "acme."),
            "wrong region": issue(far, "far").token,
            "limited": issue(namespaces=["ours"]).token,
            "elsewhere": issue(namespaces=["theirs"]).token,
            "other tenant": issue(other, "other").token,
            "root": f"acme.{ROOT}",
        }

    def dispute(self):
        self.key = KEY | {"subject": f"subject {self.memory.status().ops}"}
        self.source = self.memory.add_source("tool")
        evidence = self.memory.add_evidence("p", "classified", source_id=self.source)
        self.claim = self.memory.add_claim(**self.key, value="classified", evidence_ids=[evidence])
        other = self.memory.add_claim(**self.key, value=2)
        self.derivation = {"rule_id": "r", "input_claim_ids": [self.claim], "output_claim_ids": [other]}
        self.conflict = self.memory.get(**self.key).conflicts[0].conflict_id
        self.question = {"namespace": "ours", "query": self.key["subject"]}
        self.receipt = Recall(self.memory).context(**self.question).receipt.receipt_id

    def twin(self):
        self.memory.add_claim(**self.key | {"subject": (name := self.key["subject"].upper())}, value=3)
        return name

    def suspects(self):
        return review.suspects(self.memory, subject=self.twin(), kind="subject")[:1]

    def chosen(self):
        return OURS | {"suspect_ids": [each.suspect_id for each in self.suspects()]}

    def confirmed(self):
        return review.confirm(self.memory, self.suspects()).run_id


@pytest.fixture(scope="module")
def world():
    made = World()
    yield made
    made.hub.stop()


def routes_of(app):
    """All but the console's, which tests/console covers."""
    api = (route for route in app.routes if route.path != "/" and not route.path.startswith("/console"))
    return {f"{method} {route.path}" for route in api for method in route.methods - {"HEAD"}}


def test_the_tables_and_the_openapi_document_miss_no_route_or_message():
    app = create_app(Memory())
    described = {
        f"{method.upper()} {path}" for path, each in app.openapi()["paths"].items() for method in each
    }
    assert routes_of(app) == set(ROUTES) == described
    assert set(MESSAGES) == {m.Rights, *get_args(m.PullRequest), *get_args(m.PushRequest)}


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_answers_each_token_by_its_rights(world, route):
    right, build, elsewhere, other_tenant = ROUTES[route]
    method, path = route.split()
    expected = {each: 200 if right in (each, None, "open") else 403 for each in ALL}
    expected |= {"limited": 200, "root": 200, "elsewhere": elsewhere, "other tenant": other_tenant}
    expected |= {"limited": 403} if right == "metrics" else {}
    expected |= dict.fromkeys(STRANGERS, 200) if right == "open" else STRANGERS
    found = {}
    for kind, token in world.tokens.items():
        world.dispute()
        request, before = build(world), world.memory.status().ops
        place = "params" if method == "GET" else "content" if isinstance(request, bytes) else "json"
        with world.hub.http.stream(method, path, headers=bearer(token), **{place: request}) as response:
            found[kind] = response.status_code
            if response.status_code != 200 or path != "/v1/events":
                assert b"classified" not in response.read() or kind in ("read", "limited", "root")
        if response.status_code != 200:
            problem(response)
        if response.status_code != 200 or kind == "other tenant":
            assert world.memory.status().ops == before
    assert found == expected


@pytest.mark.parametrize("message", MESSAGES)
def test_a_sync_message_answers_each_token_by_its_rights(world, message):
    way, when_limited, fields = MESSAGES[message]
    if fields is None:
        empty = deliver([])
        fields = b"", b"", empty.lengths, empty.content, empty.salts, b"key", None
    allowed = {"pull": {"read"}, "push": {"write", "resolve", "erase"}, None: set(ALL)}[way]
    allowed |= {"root", "other tenant"} | ({"limited", "elsewhere"} if when_limited else set())
    frame = m.to_frame(message(*fields))
    found = {
        kind: world.hub.send("/v1/sync", frame, token).status_code for kind, token in world.tokens.items()
    }
    assert found == STRANGERS | {kind: 200 if kind in allowed else 403 for kind in HOLDERS}


def test_paths_that_do_not_exist_need_a_token_too(world):
    for path in "/console/nothing.js", "/docs", "/redoc", "/healthz/", "/v1/nothing":
        assert problem(world.hub.get(path, None)) == (401, "unauthorized")
        assert problem(world.hub.get(path, world.tokens["root"])) == (404, "no_route")
