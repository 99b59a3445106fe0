import ipaddress
from datetime import datetime, timedelta, timezone

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from fastapi import Response

from statefuse import AccessError, Memory, PeerUnavailableError, Remote, SyncError
from tests.server.kit import KEY, ROOT, eventually


def with_claims(name, count, namespace="ours"):
    memory = Memory(replica_id=name)
    for number in range(count):
        memory.add_claim(namespace, f"{name} {number}", "p", number)
    return memory


def test_two_agents_meet_through_a_hub(hub):
    a, b = with_claims("a", 300), with_claims("b", 200)
    a.add_claim(**KEY, value=1), b.add_claim(**KEY, value=2)
    assert a.sync(hub.url, token=hub.token("a")).sent == 301
    report = b.sync(hub.url, token=hub.token("b"))
    assert (report.applied, report.sent, len(report.new_conflicts)) == (301, 201, 1)
    assert a.sync_from(hub.url, token=ROOT, max_ops=50).has_more
    a.sync(hub.url, token=ROOT)
    assert a.status().digest == b.status().digest == hub.memory.status().digest


def resolving(memory):
    return memory.resolve(memory.conflicts()[0], outcome="preserve")


def erasing(memory):
    return memory.erase(namespace="ours", subject="launch").erasure_ids[0]


def posing(memory):
    return Memory(memory.store, replica_id="boss").add_claim(**KEY, value=3)


@pytest.mark.parametrize("namespaces", [None, ["ours"]])
@pytest.mark.parametrize(
    ("overstep", "reason"),
    [(resolving, "may not resolve"), (erasing, "may not erase"), (posing, "as 'boss'")],
)
def test_a_refused_op_is_reported_at_every_sync_while_others_move(hub, overstep, reason, namespaces):
    hub.memory.add_claim(**KEY, value=1), hub.memory.add_claim(**KEY, value=2)
    agent, token = Memory(replica_id="agent"), hub.token("agent", "read", "write", namespaces=namespaces)
    agent.sync(hub.url, token=token)
    refused = overstep(agent)
    for turn in range(3):
        agent.add_claim("ours", "up", str(turn), turn), hub.memory.add_claim("ours", "down", str(turn), turn)
        with pytest.raises(AccessError, match=reason):
            agent.sync(hub.url, token=token)
        assert hub.memory.get("ours", "up", str(turn)).values == agent.get("ours", "down", str(turn)).values
        assert hub.memory.get("ours", "up", str(turn)).values == [turn]
    assert refused not in {op.op_id for op in hub.memory.ops()}
    assert hub.memory.get(**KEY).values == [1, 2] and not hub.memory.quarantine()
    assert reason in agent.status().peers[0].last_error

    agent.sync(hub.url, token=hub.token("agent", relay=True))
    assert agent.status().digest == hub.memory.status().digest


def test_a_push_stays_in_the_tokens_namespaces(hub):
    agent, token = with_claims("agent", 2), hub.token("agent", namespaces=["ours"])
    agent.add_claim("private", "s", "p", 1)
    assert agent.sync(hub.url, token=token).sent == 2
    with pytest.raises(AccessError):
        agent.sync(hub.url, token=token, namespaces=["ours", "private"])
    blind = hub.token("agent", "write", namespaces=["ours"])
    with pytest.raises(AccessError, match="may not write in 'private'"):
        agent.sync(hub.url, token=blind, namespaces=["ours", "private"])
    assert {op.namespace for op in hub.memory.ops()} == {"ours"}


def test_a_reader_only_pulls_and_a_writer_only_pushes(hub):
    hub.memory.add_claim(**KEY, value=1)
    reader, writer = with_claims("reader", 1), with_claims("writer", 1)
    with pytest.raises(AccessError, match="may only read"):
        reader.sync(hub.url, token=hub.token("reader", "read"))
    writer.sync(hub.url, token=hub.token("writer", "write"))
    assert [each.status().ops for each in (reader, writer, hub.memory)] == [2, 1, 2]


@pytest.mark.parametrize("namespaces", [None, ["ours"]])
def test_a_restored_hub_is_refilled_by_push_and_followed_by_pull(serve, tmp_path, namespaces):
    agent, follower = with_claims("agent", 5), Memory()
    with Memory.open(tmp_path / "hub.db") as memory:
        hub = serve(memory)
        token = hub.token("agent", namespaces=namespaces)
        agent.sync(hub.url, token=token)
        memory.backup(tmp_path / "old.db")
        for number in range(5):
            agent.add_claim("ours", "late", str(number), number)
        agent.sync(hub.url, token=token), follower.sync_from(hub.url, token=token)
        hub.stop()
    with Memory.open(tmp_path / "old.db", replica_id="hub") as restored:
        for number in range(7):  # It is now longer than the cursors, with other ops.
            restored.add_claim("ours", "after", str(number), number)
        serve(restored, port=hub.port)
        assert follower.sync_from(hub.url, token=token).applied == 7
        report = agent.sync(hub.url, token=token)
        assert (report.applied, report.sent) == (7, 5)
        assert agent.status().digest == follower.status().digest == restored.status().digest


def certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(timezone.utc)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "hub")])
    day, address = timedelta(days=1), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(x509.SubjectAlternativeName([address]), False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    (folder / "hub.pem").write_bytes(signed.public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "hub.key").write_bytes(private)
    return str(folder / "hub.pem"), str(folder / "hub.key")


def test_tls_works_only_with_a_trusted_certificate(serve, tmp_path):
    cert, key = certificate(tmp_path)
    hub, agent = serve(cert=cert, key=key), with_claims("agent", 3)
    assert hub.url.startswith("https://")
    with pytest.raises(SyncError, match="certificate"):
        agent.sync(hub.url, token=ROOT)
    assert agent.sync(Remote(hub.url, ROOT, ca_file=cert)).sent == 3


def faulty(faults):
    """Return a proxy that meets each request with the next fault, while there are any."""

    async def unheard(message):
        pass

    def wrap(app):
        async def proxy(scope, receive, send):
            fault = faults.pop(0) if scope["type"] == "http" and faults else None
            if fault == "lose the reply":
                await app(scope, receive, unheard)
            if fault == "hang":
                while (await receive())["type"] != "http.disconnect":
                    pass
            else:
                await (Response(status_code=503) if fault else app)(scope, receive, send)

        return proxy

    return wrap


def test_the_client_retries_and_a_repeated_push_adds_nothing(serve):
    faults = ["busy", None, "hang", None]
    hub, agent = serve(wrap=faulty(faults)), with_claims("agent", 3)
    agent.sync(Remote(hub.url, ROOT, timeout=2, retries=8))
    assert not faults
    agent.add_claim(**KEY, value=1)
    faults += ["lose the reply", None] * 8
    agent.sync(Remote(hub.url, ROOT))
    assert (hub.memory.status().ops, hub.memory.status().digest) == (4, agent.status().digest)


@pytest.mark.parametrize(("fault", "cause"), [("busy", "503"), ("hang", "timed out")])
def test_the_client_gives_up_after_its_retries(serve, fault, cause):
    faults = [fault] * 5
    hub = serve(wrap=faulty(faults))
    with pytest.raises(PeerUnavailableError, match=cause):
        Memory().sync(Remote(hub.url, ROOT, timeout=0.3 if fault == "hang" else 60, retries=1))
    eventually(lambda: len(faults) == 3)


@pytest.mark.parametrize("namespaces", [None, ["ours"]])
def test_background_sync_hears_the_doorbell_and_outlasts_an_outage(serve, namespaces):
    hub, agent = serve(), Memory(replica_id="agent")
    token = hub.token("agent", namespaces=namespaces)
    with agent.background_sync({"hub": hub.url}, token=token, interval=3600):  # So only events can wake it.
        for value in 1, 2, 3:
            hub.memory.update_claim(**KEY, value=value)
            eventually(lambda: agent.get(**KEY).values == [value])  # noqa: B023
        hub.stop()
        agent.add_claim("ours", "during", "outage", 1)
        eventually(lambda: agent.status().peers[0].last_error)
        hub.memory.update_claim(**KEY, value=4)
        serve(hub.memory, port=hub.port)
        eventually(lambda: agent.status().digest == hub.memory.status().digest)
        eventually(lambda: agent.status().peers[0].last_error is None)
