"""How an erasure travels, and what it cannot reach."""

import pytest

from statefuse import Memory
from tests.ops.forging import CLAIM_BODY, forge_batch
from tests.server.kit import Running
from tests.sync.peers import altered, holding, pages
from tests.upkeep.damage import CITY, PHONE, copy_of
from tests.upkeep.looking import picture, traces


def write_secret(memory):
    evidence = memory.add_evidence("chat://1", "topsecret-words")
    return memory.add_claim(*CITY, "topsecret-city", evidence_ids=[evidence])


@pytest.mark.parametrize("options", [{}, {"max_ops": 1}, {"namespaces": ["n"]}], ids=str)
def test_a_peer_scrubs_its_files_as_the_erasure_arrives(path, memory, options):
    write_secret(author := Memory())
    list(pages(memory, author, **options))
    assert traces(path, "topsecret-city") and traces(path, "topsecret-words")
    author.erase(namespace="n", subject="ana")
    list(pages(memory, author, **options))
    assert traces(path, "topsecret-") == []
    assert picture(memory) == picture(author)


def test_old_ops_a_stale_peer_and_an_old_backup_do_not_bring_it_back(path, memory, tmp_path):
    claim = write_secret(memory)
    stale, old_ops = copy_of(memory), list(memory.ops())
    memory.backup(backup := tmp_path / f"backup{path.suffix}")
    memory.erase(claim_ids=[claim])
    stale.retract_claim(claim, reason="she left topsecret-city")

    assert memory.commit_batch(old_ops) == 0
    memory.sync_from(stale)
    memory.sync_from(backup)
    assert (memory.get(*CITY).status, traces(path, "topsecret-")) == ("unknown", [])
    assert traces(backup, "topsecret-")
    memory.sync(backup)
    assert traces(backup, "topsecret-") == []


def test_an_erasure_that_arrives_first_keeps_the_content_from_ever_being_written(path, memory):
    claim = write_secret(author := Memory())
    stale = copy_of(author)
    memory.commit_batch([author.op(each) for each in author.erase(claim_ids=[claim]).erasure_ids])
    memory.sync_from(stale)
    assert traces(path, "topsecret-") == []
    assert picture(memory) == picture(author)


@pytest.mark.parametrize("ending", ["replaced", "retracted", "value retracted"])
def test_a_claim_compacted_here_is_erased_on_a_peer_that_still_has_it(path, memory, ending):
    claim = write_secret(memory)
    author = copy_of(memory)
    if ending == "retracted":
        author.retract_claim(claim)
    elif ending == "value retracted":
        author.retract_value(*CITY, "topsecret-city")
    else:
        author.update_claim(*CITY, "Ghent")
        author.update_claim(*CITY, "Oslo")
    author.compact()
    assert author.op(claim).body is None
    author.erase(namespace="n", subject="ana")
    memory.sync_from(author)
    assert traces(path, "topsecret-") == []


def test_it_does_not_reach_a_claim_that_its_author_had_not_seen_until_it_is_run_again(path, memory):
    (other := Memory()).add_claim(*PHONE, "topsecret-number")
    write_secret(memory)
    memory.erase(namespace="n", subject="ana")
    memory.sync(other)
    assert memory.get(*PHONE).value == "topsecret-number"
    assert memory.erase(namespace="n", subject="ana").claims == 1
    assert traces(path, "topsecret-") == []


def test_two_replicas_that_erase_the_same_claim_agree(memory):
    claim = write_secret(memory)
    other = copy_of(memory)
    memory.erase(claim_ids=[claim])
    other.erase(namespace="n")
    memory.sync(other)
    assert picture(memory) == picture(other) == picture(copy_of(memory))
    assert memory.verify().ok


@pytest.mark.parametrize("dropped", [False, True], ids=["waiting", "dropped"])
def test_a_copy_in_the_quarantine_is_erased_too(path, memory, dropped):
    secret, other = forge_batch([CLAIM_BODY | {"v": "topsecret-date"}, CLAIM_BODY])
    memory.store.append(secret)
    assert traces(path, "topsecret-")
    if dropped:
        memory.drop_quarantine()
    (author := Memory()).commit_batch([secret, other])
    (erasure_id,) = author.erase(claim_ids=[secret.op_id]).erasure_ids
    memory.commit_batch([author.op(erasure_id)])
    assert traces(path, "topsecret-") == []
    memory.sync_from(author)
    assert picture(memory) == picture(author)


def test_a_quarantined_op_that_quotes_the_claim_is_erased_by_a_local_erasure(path, memory):
    claim = write_secret(memory)
    other = copy_of(memory)
    with other.batch():
        retraction = other.retract_claim(claim, reason="she left topsecret-city")
        other.add_claim(*PHONE, "555-0100")
    memory.store.append(other.op(retraction))
    memory.erase(claim_ids=[claim])
    assert (len(memory.quarantine()), traces(path, "topsecret-")) == (1, [])


def test_the_content_of_a_damaged_copy_is_never_kept_where_no_erasure_could_find_it(path, memory):
    claim = (author := Memory()).add_claim(*CITY, "topsecret-city")
    op = author.op(claim)
    memory.sync_from(holding(altered(op, header=op.header.replace(b"\xa1n", b"\xa1m"))))
    assert [each.op_id for each in memory.quarantine()] == [claim]
    assert traces(path, "topsecret-") == []


@pytest.mark.parametrize("way", ["limited token", "full token", "store", "pull by the hub", "bundle"])
def test_a_device_that_follows_one_namespace_erases_it_and_spares_shared_evidence(tmp_path, request, way):
    hub, device = Memory.open(path := tmp_path / "hub.db"), Memory(replica_id="agent")
    request.addfinalizer(hub.close)
    shared, own = (
        hub.add_evidence("chat://1", "both were there"),
        hub.add_evidence("chat://2", "topsecret-words"),
    )
    hub.add_claim("ana", "ana", "city", "topsecret-city", evidence_ids=[shared, own])
    bo = hub.add_claim("bo", "bo", "city", "Oslo", evidence_ids=[shared])
    device.sync_from(hub, namespaces=["ana"])
    assert device.erase(namespace="ana").evidence == 2

    if way.endswith("token"):
        request.addfinalizer((server := Running(hub)).stop)
        limit = {"namespaces": ["ana"]}
        rights, options = (limit, {}) if way == "limited token" else ({}, limit)
        for _ in range(2):
            device.sync(server.url, token=server.token(**rights), **options)
    elif way == "store":
        device.sync(hub, namespaces=["ana"])
    elif way == "bundle":
        device.create_bundle(tmp_path / "out.bundle", namespaces=["ana"])
        hub.apply_bundle(tmp_path / "out.bundle")
    else:
        hub.sync_from(device, namespaces=["ana"])
    assert (traces(path, "topsecret-"), hub.quarantine()) == ([], [])
    assert [each.content for each in hub.evidence(bo)] == ["both were there"]

    hub.erase(namespace="bo")
    assert traces(path, "both were there") == []


@pytest.mark.parametrize("ending", ["rollback", "value retraction"])
@pytest.mark.parametrize("compacted", ["on the hub afterwards", "by the author beforehand"])
def test_erasing_again_finds_a_compacted_claim_whose_retraction_the_first_erasure_took(ending, compacted):
    (author := Memory()).add_claim(*CITY, "topsecret-city")
    hub = copy_of(author)
    author.add_claim(*CITY, "topsecret-city")
    third = copy_of(author)
    author.rollback(0) if ending == "rollback" else author.retract_value(*CITY, "topsecret-city")
    if compacted == "by the author beforehand":
        author.compact()
    hub.erase(namespace="n", subject="ana")
    hub.sync(author)
    hub.compact()
    assert hub.erase(namespace="n", subject="ana").claims == 1
    for each in author, third:
        each.sync(hub)
        assert "topsecret" not in repr([*each.ops(), *each.history(*CITY)])


def test_compaction_keeps_a_dead_claim_whose_subject_nothing_else_names(path, memory):
    write_secret(memory)
    author = copy_of(memory)
    author.erase(claim_ids=[author.update_claim(*CITY, "Ghent")])
    assert author.compact().kept == 1
    author.erase(namespace="n", subject="ana")
    memory.sync_from(author)
    assert traces(path, "topsecret-") == []


def test_erasing_again_takes_the_words_about_a_copy_that_the_first_erasure_had_not_seen(path, memory):
    write_secret(memory)
    other, start = copy_of(memory), memory.status().ops
    other.update_claim(*CITY, "Ghent")
    other.rollback(start)
    other.add_claim(*CITY, "Oslo")
    (conflict,) = other.conflicts()
    other.resolve(conflict, outcome="abstain", reason="topsecret-reason")
    for _ in range(2):
        memory.erase(namespace="n", subject="ana")
        memory.sync(other)
    assert traces(path, "topsecret-") == []


def test_a_limited_token_pushes_what_was_written_and_erased_between_two_syncs(request):
    request.addfinalizer((server := Running(Memory())).stop)
    with (device := Memory(replica_id="agent")).batch():
        write_secret(device)
        device.add_claim("n", "bo", "city", "Oslo")
    device.erase(namespace="n", subject="ana")
    device.sync(server.url, token=server.token(namespaces=["n"]))
    assert (server.memory.status().digest, server.memory.quarantine()) == (device.status().digest, [])
