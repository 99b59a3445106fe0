"""Each rule, on every surface that can hold it. docs/guides/security.md says where one cannot, and why."""

import asyncio
import json
from datetime import datetime, timezone
from functools import cache

import pytest

from statefuse import Memory
from statefuse.cli import _main
from statefuse.cli._program import build_program
from statefuse.errors import AccessError, StateFuseError
from statefuse.integrations._keyed import Delete, KeyedMemory, Put
from statefuse.integrations._text_memories import Edit, TextMemories
from statefuse.ops import hash_idempotency_key
from statefuse.policy import Policy, add_labels, labels
from statefuse.server import create_mcp_server
from statefuse.session import restricted, session_of, with_session
from statefuse.sync import Access
from tests.mcp.kit import connected
from tests.server.kit import ALL, Running

THEN = datetime(2020, 2, 2, tzinfo=timezone.utc)
RULES = "rules: [{labels: [secret], action: redact, callers: [bot]}]"
program = cache(build_program)


class Refused(Exception):
    """The surface would not do it."""


class Surface:
    """One client's way to a hub's keys, whose predicate is `p`."""

    def __init__(self, hub, name="agent", rights=ALL, namespaces=None):
        self.hub, self.name, self.rights, self.namespaces = hub, name, rights, namespaces
        self.token = hub.token(name, *rights, namespaces=namespaces)

    def __call__(self, verb, *arguments, **options):
        try:
            return str(getattr(self, verb)(*arguments, **options))
        except StateFuseError as error:
            raise Refused(str(error)) from error


class Library(Surface):
    @property
    def memory(self):
        scope = self.namespaces and frozenset(self.namespaces)
        access = Access("id", self.name, scope, frozenset(self.rights), False)
        return with_session(self.hub.memory, session_of(self.hub.memory).acting(access, policy=Policy(RULES)))

    def read(self, namespace, subject):
        return self.memory.get(namespace, subject, "p")

    def add(self, namespace, subject, value, key=None):
        self.memory.add_claim(namespace, subject, "p", value, idempotency_key=key)

    def update(self, namespace, subject, value):
        self.memory.update_claim(namespace, subject, "p", value)

    def retract(self, claim):
        self.memory.retract_claim(claim.claim_id)


class Push(Library):
    """A replica that pulls, acts on its own copy, and pushes."""

    def __call__(self, verb, *arguments, **options):
        self.replica = Memory(replica_id=self.name)
        super().__call__("pull")
        result = super().__call__(verb, *arguments, **options)
        return result if verb == "read" else super().__call__("sync")

    @property
    def memory(self):
        return self.replica

    def pull(self):
        if "read" in self.rights:
            self.replica.sync_from(self.hub.url, token=self.token)
        else:
            self.sync()

    def sync(self):
        self.replica.sync(self.hub.url, token=self.token)


class Http(Surface):
    def reply(self, response):
        if response.status_code in (403, 404, 409):
            raise Refused(response.text)
        return response.raise_for_status().json()

    def post(self, path, **body):
        return self.reply(self.hub.post(path, self.token, **body))

    def get(self, path, **query):
        return self.reply(self.hub.get(path, self.token, **query))

    def read(self, namespace, subject):
        return self.get("/v1/answer", namespace=namespace, subject=subject, predicate="p")

    def add(self, namespace, subject, value, key=None):
        named = {"namespace": namespace, "subject": subject, "predicate": "p"}
        self.post("/v1/claims", **named, value=value, idempotency_key=key)

    def update(self, namespace, subject, value):
        self.post("/v1/claims/update", namespace=namespace, subject=subject, predicate="p", value=value)

    def retract(self, claim):
        self.post("/v1/claims/retract", claim_id=claim.claim_id)


class Console(Http):
    """It writes only about conflicts."""

    def read(self, namespace, subject):
        return self.get("/console/api/history", namespace=namespace, subject=subject, predicate="p")

    def retract(self, claim):
        conflict_id = self.hub.memory.get(*claim.key).conflicts[0].conflict_id
        version = self.get("/console/api/case", conflict_id=conflict_id)["version"]
        self.post("/console/api/retract", conflict_id=conflict_id, version=version, claim_id=claim.claim_id)


class Mcp(Http):
    def tool(self, name, **arguments):
        call = {"name": name, "arguments": arguments}
        result = self.post("/mcp", jsonrpc="2.0", id=1, method="tools/call", params=call)["result"]
        if result.get("isError"):
            raise Refused(result["content"][0]["text"])
        return result

    def read(self, namespace, subject):
        return self.tool("get", namespace=namespace, subject=subject, predicate="p")

    def add(self, namespace, subject, value, key=None):  # A model gives no key: the same again is a repeat.
        self.tool("remember", namespace=namespace, subject=subject, predicate="p", value=value)

    def update(self, namespace, subject, value):
        self.tool("update", namespace=namespace, subject=subject, predicate="p", value=value)

    def retract(self, claim):
        self.tool("retract", claim_id=claim.claim_id)


class OwnMcp(Mcp):
    """The server of one agent, as `statefuse mcp` runs it."""

    def tool(self, name, **arguments):
        session = session_of(self.hub.memory).acting(Access("id", self.name, None, frozenset(ALL), False))
        options = {"namespaces": self.namespaces, "allow_resolve": "resolve" in self.rights}
        server = create_mcp_server(with_session(self.hub.memory, session), policy=Policy(RULES), **options)

        async def call():
            async with connected(server) as agent:
                return await agent.client.call_tool(name, arguments)

        if (result := asyncio.run(call())).is_error:
            raise Refused(result.content[0].text)
        return result


class Adapter(Surface):
    """What every framework's store is built on. integrations/ tests each with its framework."""

    def claims(self, namespace):
        return KeyedMemory(restricted(self.hub.memory, Policy(RULES), self.name), namespace, "mark")

    def read(self, namespace, subject):
        return self.claims(namespace).read(subject, "p")

    def add(self, namespace, subject, value):
        self.claims(namespace).write([Put(subject, "p", value)])

    update = add

    def retract(self, claim):
        self.claims(claim.key.namespace).write([Delete(claim.key.subject, "p")])


class Cli(Surface):
    def run(self, command, *words):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_main, "build_program", program)
            assert _main.run([command, str(self.hub.folder / "hub.db"), *map(str, words)]) == 0

    def read(self, namespace, subject):
        out, policy = self.hub.folder / f"{self.name}.jsonl", self.hub.folder / "policy.yaml"
        policy.write_text(RULES)
        self.run("export", out, "--namespace", namespace, "--policy", policy, "--caller", self.name)
        return [line for line in out.read_text().splitlines() if subject in line]

    def add(self, namespace, subject, value, key):
        self.run("add", namespace, subject, "p", value, "--idempotency-key", key)

    def update(self, namespace, subject, value):
        self.run("update", namespace, subject, "p", value)


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    folder = tmp_path_factory.mktemp("surfaces")
    with Memory.open(folder / "hub.db", replica_id="hub") as memory:
        running = Running(memory, policy=Policy(RULES))
        running.folder = folder
        yield running
        running.stop()


@pytest.fixture
def subject(request):
    """One of the test's own, as they share a hub."""
    return request.node.name.replace("[", "-").removesuffix("]")


def on(*surfaces):
    return pytest.mark.parametrize("surface", surfaces)


def disputed(hub, namespace, subject, **options):
    """Return the first of two claims of the hub's that disagree."""
    first = hub.memory.add_claim(namespace, subject, "p", "Lisbon", **options)
    hub.memory.add_claim(namespace, subject, "p", "Porto")
    return hub.memory.op(first).record


def refused(client, *call):
    """Return why a call was refused, having seen that it changed nothing."""
    before = client.hub.memory.status().digest
    with pytest.raises(Refused) as refusal:
        client(*call)
    assert client.hub.memory.status().digest == before
    return str(refusal.value)


@on(Library, Http, Push, Mcp, Console)
def test_rights(hub, subject, surface):
    claim = disputed(hub, "ours", subject)
    assert "Lisbon" in surface(hub, rights=["read"])("read", "ours", subject)
    refused(surface(hub, rights=["read"]), "retract", claim)
    if surface is Push:  # It may push, and so pulls nothing.
        assert "Lisbon" not in surface(hub, rights=["write"])("read", "ours", subject)
    else:
        refused(surface(hub, rights=["write"]), "read", "ours", subject)
    surface(hub)("retract", claim)
    assert hub.memory.get(*claim.key).value == "Porto"


@on(Library, Http, Push, Mcp, OwnMcp, Console)
def test_scope(hub, subject, surface):
    ours, theirs = disputed(hub, "ours", subject), disputed(hub, "theirs", subject)
    client = surface(hub, namespaces=["ours", "spare"])
    assert "Lisbon" in client("read", "ours", subject)
    if surface is Push:
        assert "Lisbon" not in client("read", "theirs", subject)
        client("add", "theirs", subject, "Faro")  # It stays on the replica.
        assert "Faro" not in hub.memory.get(*theirs.key).values
    else:
        refused(client, "read", "theirs", subject)
        refused(client, "retract", theirs)
    client("retract", ours)
    assert [hub.memory.get(*each.key).status for each in (ours, theirs)] == ["agreed", "conflicted"]


@on(Library, Cli, Http, Mcp, OwnMcp, Adapter)
def test_policy_redacts(hub, subject, surface):
    hub.memory.add_claim("ours", subject, "p", "hunter2", labels=["secret"])
    assert "hunter2" in surface(hub, "agent")("read", "ours", subject)
    shown = surface(hub, "bot")("read", "ours", subject)
    assert "hunter2" not in shown and "[redacted]" in shown


@on(Library, Http, Mcp, OwnMcp, Adapter)
def test_policy_guards_what_it_hides(hub, subject, surface):
    claim = hub.memory.op(hub.memory.add_claim("ours", subject, "p", "hunter2", labels=["secret"])).record
    assert "policy" in refused(surface(hub, "bot"), "update", "ours", subject, "guess")
    assert "policy" in refused(surface(hub, "bot"), "retract", claim)


@on(Push, Console)
def test_policy_shuts_out_what_it_cannot_screen(hub, subject, surface):
    assert "policy" in refused(surface(hub, "bot"), "read", "ours", subject)


@on(Library, Cli, Http, Push, Mcp, OwnMcp, Adapter)
def test_an_update_keeps_labels(hub, subject, surface):
    first = hub.memory.add_claim("ours", subject, "p", "old", labels=["pii"])
    add_labels(hub.memory, [first], ["financial"], actor_id="lead")
    surface(hub)("update", "ours", subject, "new")
    (claim,) = hub.memory.get("ours", subject, "p").claims
    assert (claim.value, labels(hub.memory, claim.claim_id)) == ("new", ["financial", "pii"])


@on(Library, Cli, Http, Push, Mcp, OwnMcp)
def test_a_retry_writes_once(hub, subject, surface):
    client = surface(hub)
    for _ in range(2):
        client("add", "ours", subject, "once", key=subject)
    assert [claim.value for claim in hub.memory.get("ours", subject, "p").claims] == ["once"]


@on(Library, Http, Mcp, OwnMcp, Console)
def test_only_who_may_resolve_ends_anothers_side(hub, subject, surface):
    theirs, writer = disputed(hub, "ours", subject), surface(hub, rights=["read", "write"])
    assert "another's side" in refused(writer, "retract", theirs)
    Library(hub)("add", "ours", subject, "Faro")
    (own,) = [claim for claim in hub.memory.get(*theirs.key).claims if claim.value == "Faro"]
    writer("retract", own)
    assert sorted(hub.memory.get(*theirs.key).values) == ["Lisbon", "Porto"]


def test_an_adapter_writes_only_its_own_side(hub, subject):
    peer = Memory(replica_id="peer")
    peer.add_claim("ours", subject, "p", "Porto")
    hub.memory.add_claim("ours", subject, "p", "Lisbon")
    hub.memory.sync_from(peer)
    Adapter(hub)("update", "ours", subject, "Faro")
    assert sorted(hub.memory.get("ours", subject, "p").values) == ["Faro", "Porto"]


def test_a_redacted_text_memory_shows_none_of_its_details():
    memory = Memory()
    TextMemories(memory, "n", "mark").write([Edit("id", "user", "hunter2", {"input": "it is hunter2"})])
    add_labels(memory, [op.op_id for op in memory.ops()], ["secret"], actor_id="lead")
    (shown,) = TextMemories(restricted(memory, Policy(RULES), "bot"), "n", "mark").scan()
    assert (shown.text, shown.details) == ("[redacted]", {})


@pytest.fixture(scope="module")
def hub_of_the_past():
    running = Running(Memory(replica_id="hub", clock=lambda: THEN))
    yield running
    running.stop()


@on(Library, Http, Push, Mcp, OwnMcp, Console, Adapter)
def test_the_clock(hub_of_the_past, subject, surface):
    hub, before = hub_of_the_past, hub_of_the_past.memory.status().ops
    surface(hub)("retract", disputed(hub, "ours", subject))
    last = hub.memory.log(limit=1)[0]
    assert last.position > before + 2 and last.arrived_at.date() == THEN.date()
    assert surface is Push or last.op.recorded_at.date() == THEN.date()  # A replica has its own clock.


def test_a_tokens_idempotency_key_is_stored_as_earlier_versions_stored_it(hub, subject):
    client = Http(hub, namespaces=["ours", "spare"])
    key = {"namespace": "ours", "subject": subject, "predicate": "p"}
    claim_id = client.post("/v1/claims", **key, value=1, idempotency_key="k")["op_id"]
    source_id = client.post("/v1/sources", source_type="tool", idempotency_key="k")["op_id"]
    erased = client.post("/v1/erase", namespace="spare", idempotency_key="k")["erasure_ids"]
    for op_id, scope in (claim_id, "ours"), (source_id, ["ours", "spare"]), (erased[0], "spare"):
        stored = hash_idempotency_key(json.dumps(["k", "agent", scope], separators=(",", ":")))
        assert [row.id.hex() for row in hub.memory.store.with_idempotency(stored)] == [op_id]


@pytest.mark.parametrize("limits", [{"name": "bot"}, {"namespaces": ["spare"]}])
def test_a_session_with_limits_cannot_take_the_log_whole(hub, subject, limits, tmp_path):
    claim_id = hub.memory.add_claim("ours", subject, "p", "hunter2", labels=["secret"])
    memory, path = Library(hub, **limits).memory, tmp_path / "copy.db"
    calls = dict.fromkeys(["materialize", "ops", "log", "diff", "quarantine", "verify"], ())
    calls |= {"subscribe": [print], "sync": [Memory()], "backup": [path], "create_bundle": [path]}
    for name, arguments in (calls | {"rollback": [0], "signed_by": ["key"]}).items():
        with pytest.raises(AccessError):
            getattr(memory, name)(*arguments)
    with pytest.raises(StateFuseError, match=r"policy hides|holds no op"):
        memory.op(claim_id)
    assert not path.exists()
