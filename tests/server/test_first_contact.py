"""What a new agent with an issued token meets."""

import pytest

from statefuse import AccessError, Memory, SyncError


def test_a_store_without_a_name_takes_its_tokens_identity(hub, tmp_path):
    token = hub.token("agent-a")
    with Memory.open(tmp_path / "a.db") as memory:
        memory.sync_from(hub.url, token=token)
    with Memory.open(tmp_path / "a.db") as memory:
        memory.add_claim("n", "s", "p", 1)
        assert (memory.replica_id, memory.sync(hub.url, token=token).sent) == ("agent-a", 1)


def test_a_store_with_a_name_keeps_it_and_is_told_the_tokens(hub):
    memory = Memory(replica_id="laptop")
    memory.add_claim("n", "s", "p", 1)
    with pytest.raises(AccessError, match="it writes as 'agent-a'"):
        memory.sync(hub.url, token=hub.token("agent-a"))
    assert memory.replica_id == "laptop"


def test_a_sync_says_that_a_token_limited_it(hub):
    memory = Memory(replica_id="agent")
    memory.add_claim("typo", "s", "p", 1)
    report = memory.sync(hub.url, token=hub.token(namespaces=["pub"]))
    assert (report.sent, report.namespaces) == (0, ["pub"])
    assert memory.status().peers[0].namespaces == ["pub"]


def test_holding_evidence_does_not_open_the_way_to_its_source(hub):
    source = hub.memory.add_source("doc", system="secret")
    evidence = hub.memory.add_evidence("doc://1", "text", source_id=source)
    hub.memory.add_claim("other", "s", "p", 1, evidence_ids=[evidence])
    memory = Memory(replica_id="agent")
    memory.store.append(hub.memory.op(evidence))
    memory.add_claim("pub", "s", "p", 1, evidence_ids=[evidence])
    token = hub.token(namespaces=["pub"])
    with pytest.raises(AccessError, match="cannot see"):
        memory.sync(hub.url, token=token)
    memory.sync_from(hub.url, token=token)
    assert source not in {op.op_id for op in memory.ops()}


def test_https_to_a_plain_server_is_not_taken_for_an_outage(hub):
    with pytest.raises(SyncError, match="does not speak TLS"):
        Memory().sync_from(hub.url.replace("http:", "https:"), token=hub.token())
