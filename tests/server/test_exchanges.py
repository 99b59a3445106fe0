"""A sync of a few ops is one request, under the same rules as one in steps."""

import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from msgspec.structs import replace

from statefuse import AccessError, InMemoryStore, Memory, SyncError
from statefuse.log import EMPTY_DIGEST
from statefuse.server import issue_token, revoke_token
from statefuse.sync import RIGHTS, Access, ServedExchange, take_pushes
from statefuse.sync._delivery import open_push, parcel_of
from statefuse.sync._messages import Exchange, News, Stale
from statefuse.sync._news import FEW_OPS
from tests.server.kit import KEY, ROOT, counting
from tests.sync.peers import ids
from tests.trust.kit import EVERYTHING, Signer, write_trust

SCOPES = pytest.mark.parametrize("namespaces", [None, ["ours"]])


class Counting(InMemoryStore):
    commits = 0

    def write(self, commit):
        self.commits += 1
        super().write(commit)


def pushing(store, *ops, namespaces=None):
    return Exchange(
        *parcel_of([[op] for op in ops]), b"k", b"b", None, namespaces, store.log_id, 0, EMPTY_DIGEST
    )


def claim_by(name, namespace="ours"):
    (memory := Memory(replica_id=name)).add_claim(namespace, name, "p", 1)
    return next(iter(memory.ops()))


@SCOPES
def test_a_few_ops_cross_in_two_requests_and_from_then_on_in_one(serve, tmp_path, namespaces):
    hub = serve(wrap=counting(requests := []))
    token = hub.token(namespaces=namespaces)
    for turn, expected in enumerate([2, 1, 1]):
        with Memory.open(tmp_path / "agent.db", replica_id="agent") as agent:
            agent.add_claim("ours", "up", str(turn), 1, evidence_ids=[agent.add_evidence(f"note {turn}")])
            hub.memory.add_claim("ours", "down", str(turn), 1)
            requests.clear()
            report = agent.sync(hub.url, token=token)
            assert (len(requests), report.applied, report.sent, report.duplicates) == (expected, 1, 2, 0)
            assert (ids(agent), agent.status().peers[0].unsent) == (ids(hub.memory), 0)


def test_a_sync_commits_once_on_each_side_and_an_idle_one_never(serve):
    hub, agent = serve(Memory(Counting(), replica_id="hub")), Memory(Counting(), replica_id="agent")
    agent.sync(hub.url, token=ROOT)
    agent.add_claim(**KEY, value=1), hub.memory.add_claim(**KEY, value=2)
    for expected in 1, 0:
        agent.store.commits = hub.memory.store.commits = 0
        assert len(agent.sync(hub.url, token=ROOT).new_conflicts) == expected
        assert agent.store.commits == hub.memory.store.commits == expected


@SCOPES
@pytest.mark.parametrize("side", ["agent", "hub"])
def test_many_ops_go_in_steps_and_the_next_few_in_one_request_again(serve, side, namespaces):
    hub, agent = serve(wrap=counting(requests := [])), Memory(replica_id="agent")
    agent.sync(hub.url, token=(token := hub.token(namespaces=namespaces)))
    with (writer := agent if side == "agent" else hub.memory).batch():
        for number in range(FEW_OPS + 1):
            writer.add_claim("ours", str(number), "p", 1)
    for _ in range(2):
        agent.add_claim(**KEY, value=1)
        requests.clear()
        agent.sync(hub.url, token=token)
        assert ids(agent) == ids(hub.memory)
    assert len(requests) == 1


def test_remembered_rights_do_not_outlast_a_revocation(hub):
    agent, issued = Memory(replica_id="agent"), issue_token(hub.memory, "agent")
    agent.sync(hub.url, token=issued.token)
    revoke_token(hub.memory, issued.token_id)
    agent.add_claim(**KEY, value=1)
    with pytest.raises(AccessError, match="revoked"):
        agent.sync(hub.url, token=issued.token)
    assert not ids(hub.memory)


def test_a_limited_token_is_told_nothing_of_other_namespaces(hub):
    hub.memory.add_claim("theirs", "s", "p", 1, evidence_ids=[hub.memory.add_evidence("secret")])
    own, token = hub.memory.add_claim(**KEY, value=1), hub.token(namespaces=["ours"])
    request = replace(pushing(hub.memory.store), key=b"")
    first, second = hub.ask(request, token), hub.ask(request, token)
    assert [op.op_id for unit in open_push(first) for op in unit] == [own]
    assert first.position == 0 and first.digest != second.digest
    true = hub.ask(request)
    assert hub.ask(replace(request, position=true.position, digest=true.digest), token) == Stale()


def test_a_hub_that_changes_its_trust_file_is_sent_again_what_it_dropped(serve, tmp_path):
    trust, author = write_trust(tmp_path / "trust.toml", {}), Signer()
    hub = serve(Memory(trust=trust))
    author.sync(hub.url, token=ROOT)
    author.add_claim(**KEY, value=1)
    assert author.sync(hub.url, token=ROOT).sent_quarantined == 1
    hub.memory.drop_quarantine()
    write_trust(trust, {author: EVERYTHING})
    assert author.sync(hub.url, token=ROOT).sent == 1


def test_a_filtered_sync_sends_the_evidence_that_a_pulled_claim_cites(hub):
    agent, author = Memory(replica_id="agent"), Memory(replica_id="author")
    evidence = author.add_evidence("note")
    agent.sync(author)
    agent.sync(hub.url, token=ROOT, namespaces=["ours"])
    claim = author.add_claim(**KEY, value=1, evidence_ids=[evidence])
    hub.memory.store.append(next(op for op in author.ops() if op.op_id == claim))
    agent.sync(hub.url, token=ROOT, namespaces=["ours"])
    assert ids(hub.memory) == {claim, evidence}


def test_exchanges_share_a_commit_and_a_bad_one_spoils_no_other():
    store, mine = Counting(), claim_by("a")
    requests = {
        "a": pushing(store, mine),
        "broken": replace(pushing(store, claim_by("broken")), content=b"x"),
        "posing": pushing(store, claim_by("boss")),
        "b": pushing(store, claim_by("b")),
    }
    a, broken, posing, b = exchanges = [
        ServedExchange(store, Access(name, name, None, frozenset(RIGHTS), False), request, int)
        for name, request in requests.items()
    ]
    take_pushes(store, exchanges, 0)
    assert (store.commits, store.head().position, a.reply().applied) == (1, 2, 1)
    assert isinstance(news := b.reply(), News) and open_push(news) == [[mine]]
    assert not posing.reply().is_whole
    with pytest.raises(SyncError):
        broken.reply()


def test_writers_at_once_lose_nothing(hub):
    agents, start = [Memory(replica_id=f"agent-{number}") for number in range(6)], Barrier(6)

    def work(agent):
        start.wait(60)
        sent = 0
        for number in range(5):
            agent.add_claim("ours", agent.replica_id, str(number), 1)
            sent += agent.sync(hub.url, token=ROOT).sent
        return sent

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, agents)) == [5] * 6
    for agent in agents:
        agent.sync(hub.url, token=ROOT)
        assert agent.status().digest == hub.memory.status().digest


def test_headers_without_end_are_refused(hub):
    with socket.create_connection(("127.0.0.1", hub.port), timeout=60) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nLong: ".ljust(64 * 1024 + 1, b"x"))
        assert connection.recv(4096).split()[1] == b"400"
