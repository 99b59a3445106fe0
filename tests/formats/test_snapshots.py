"""A snapshot is the present state of one outside source."""

import shutil
from pathlib import Path
from random import Random

import pytest

from statefuse import FormatError, Memory
from statefuse.formats import (
    MassRetractionError,
    RecordChange,
    _loading,
    _snapshot,
    _snapshot_state,
    import_records,
)

FILLER = {"f1": 1, "f2": 2, "f3": 3, "f4": 4}


def put(memory, values, **options):
    """Import each subject's value, beside some that never change."""
    records = [
        {"subject": name, "predicate": "p", "value": value} for name, value in (values | FILLER).items()
    ]
    return import_records(memory, records, **{"namespace": "n", "snapshot": "crm", **options})


def counts(report):
    return report.claims - report.replaced, report.replaced, report.retracted, report.held_back


def values(memory, subject):
    return memory.get("n", subject, "p").values


def claim_of(memory, subject):
    return memory.get("n", subject, "p").claims[0].claim_id


def kinds_after(memory, count):
    return [op.kind for op in memory.ops()][count:]


def test_only_what_changed_is_written(load, memory, triples):
    load("subject,predicate,value\na,p,1\nb,p,2\nc,p,3\n", snapshot="crm")
    count = len(list(memory.ops()))
    resaved = load("Title\r\nValue;Subject;Predicate\r\n3;c;p\r\n2;b;p\r\n1;a;p\r\n", "b.csv", snapshot="crm")
    assert (resaved.already_imported, kinds_after(memory, count)) == (3, [])
    report = load("subject,predicate,value\nd,p,4\na,p,1\nb,p,9\n", snapshot="crm")
    assert (counts(report), report.already_imported, report.warnings) == ((1, 1, 1, 0), 1, [])
    assert kinds_after(memory, count) == ["evidence", "claim", "evidence", "claim", "retraction"]
    assert triples() == [("a", "p", "1"), ("d", "p", "4"), ("b", "p", "9")]
    (evidence,) = memory.evidence(claim_of(memory, "b"))
    assert (evidence.pointer, memory.op(evidence.source_id).record.actor_id) == ("claims.csv:4", "crm")
    assert not memory.verify().problems


def test_a_record_can_go_back_and_can_return(memory):
    for state in {"a": 1}, {"a": 2}, {"a": 1}, {}, {"a": 1}:
        put(memory, state)
        assert values(memory, "a") == list(state.values())
        memory.compact()


def test_a_dry_run_shows_the_changes_and_writes_nothing(memory):
    assert put(memory, {"a": 1}, dry_run=True).claims == 5
    assert not list(memory.ops())
    put(memory, {"a": 1, "b": 2})
    digest = memory.materialize().digest
    report = put(memory, {"a": 5, "c": 3}, dry_run=True)
    assert report.changes == [
        RecordChange("replace", ("n", "a", "p"), 5, 1),
        RecordChange("add", ("n", "c", "p"), 3),
        RecordChange("retract", ("n", "b", "p"), None, 2),
    ]
    assert memory.materialize().digest == digest
    assert counts(put(memory, {"a": 5, "c": 3})) == counts(report) == (1, 1, 1, 0)


@pytest.mark.parametrize("rest", ["subject,predicate,value\na,p,1\n", "subject,predicate,value\n", ""])
def test_an_input_that_lacks_most_of_the_snapshot_is_refused_unless_forced(load, triples, rest):
    load("subject,predicate,value\na,p,1\nb,p,2\nc,p,3\n", snapshot="crm")
    with pytest.raises(MassRetractionError, match=r"lacks \d of the 3 claims .* --force"):
        load(rest, snapshot="crm")
    assert "--force" in load(rest, snapshot="crm", dry_run=True).warnings[0]
    assert len(triples()) == 3
    load(rest, snapshot="crm", force=True)
    assert len(triples()) == rest.count("a,p")


def test_changing_every_value_is_no_mass_retraction(load):
    load("subject,predicate,value\na,p,1\nb,p,2\n", snapshot="crm")
    assert counts(load("subject,predicate,value\na,p,3\nb,p,4\n", snapshot="crm")) == (0, 2, 0, 0)


def test_a_source_that_fails_halfway_changes_nothing(memory):
    def records():
        yield {"subject": "a", "predicate": "p", "value": 2}
        raise ConnectionError

    put(memory, {"a": 1})
    digest = memory.materialize().digest
    with pytest.raises(ConnectionError):
        import_records(memory, records(), namespace="n", snapshot="crm", force=True)
    assert memory.materialize().digest == digest


def test_a_run_that_is_cut_short_retracts_nothing_and_the_next_completes_it(memory, monkeypatch):
    def interrupt(done, total):
        if done == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(_loading, "MAX_BATCH_OPS", 8)
    monkeypatch.setattr(_loading, "PROGRESS_EVERY", 1)
    put(memory, {"old": 0})
    new = {f"s{number}": number for number in range(6)}
    with pytest.raises(KeyboardInterrupt):
        put(memory, new, progress=interrupt)
    assert values(memory, "old") == [0]
    assert counts(put(memory, new)) == (2, 0, 1, 0)
    assert counts(put(memory, new)) == (0, 0, 0, 0)


def test_others_claims_and_other_snapshots_are_untouched(memory):
    memory.add_claim("n", "a", "p", "mine")
    put(memory, {"a": "erp"}, snapshot="erp")
    put(memory, {"a": "elsewhere"}, namespace="other")
    put(memory, {"a": 1})
    put(memory, {"a": 2})
    assert values(memory, "a") == ["mine", "erp", 2]
    put(memory, {})
    assert values(memory, "a") == ["mine", "erp"]
    assert memory.get("other", "a", "p").value == "elsewhere"


@pytest.mark.parametrize("winner", ["mine", "theirs"])
def test_a_decided_conflict_stays_decided(memory, winner):
    def record(value, confidence):
        row = {"subject": "a", "predicate": "p", "value": value, "confidence": confidence}
        return import_records(memory, [row], namespace="n", snapshot="crm")

    memory.add_claim("n", "a", "p", "mine")
    record("theirs", 0.1)
    (conflict,) = memory.conflicts()
    memory.resolve(conflict, select=[each for each in conflict.candidates if each.value == winner])
    for confidence, written in (0.1, 0), (0.2, 1), (0.3, 1), (0.4, 1):
        assert record("theirs", confidence).replaced == written
        memory.compact()
        assert (memory.get("n", "a", "p").value, memory.conflicts()) == (winner, [])
    record("a third", 0.4)
    assert memory.get("n", "a", "p").status == "conflicted"


TAKING_BACK = {
    "retracted": lambda memory: memory.retract_claim(claim_of(memory, "a")),
    "value retracted": lambda memory: memory.retract_value("n", "a", "p", "secret"),
    "overwritten": lambda memory: memory.update_claim("n", "a", "p", "mine"),
    "erased": lambda memory: memory.erase(namespace="n", subject="a"),
    "source erased": lambda memory: memory.erase(source="crm"),
    "namespace erased": lambda memory: memory.erase(namespace="n"),
}


@pytest.mark.parametrize("take_back", TAKING_BACK.values(), ids=TAKING_BACK)
def test_what_was_taken_back_here_stays_out_on_every_replica_until_it_changes(memory, take_back):
    put(memory, {"a": "secret"})
    take_back(memory)
    memory.compact()
    (peer := Memory()).sync_from(memory)
    for replica in memory, peer:
        for state in {"a": "secret"}, {}, {"a": "secret"}:
            assert put(replica, state).claims == 0
        retouched = {"subject": "a", "predicate": "p", "value": "secret", "id": 7, "metadata": {"seen": 2}}
        report = import_records(replica, [retouched], namespace="n", snapshot="crm", dry_run=True)
        assert (report.claims, report.held_back) == (0, 1)
        put(replica, {"a": "new"})
        assert "new" in values(replica, "a") and "secret" not in values(replica, "a")


def test_an_old_file_does_not_bring_back_erased_history(tmp_path):
    with Memory.open(tmp_path / "a.db") as memory:
        put(memory, {"a": "zebra-1"})
        put(memory, {"a": "zebra-2"})
        memory.compact()
        memory.erase(namespace="n", subject="a")
        assert [put(memory, {"a": each}).held_back for each in ("zebra-1", "zebra-2")] == [1, 1]
    assert b"zebra" not in b"".join(each.read_bytes() for each in tmp_path.iterdir())


def test_a_retracted_value_may_return_once_the_source_has_moved_on(memory):
    put(memory, {"a": "open"})
    memory.retract_claim(claim_of(memory, "a"))
    put(memory, {"a": "closed"})
    put(memory, {"a": "open"})
    assert values(memory, "a") == ["open"]


def test_fingerprints_are_keyed_and_erasing_the_snapshot_destroys_the_key(memory):
    def fingerprints(memory):
        return {
            row.idempotency for row in memory.store.rows([op.id for op in memory.ops() if op.kind == "claim"])
        }

    report = put(memory, {"a": 1})
    put(other := Memory(), {"a": 1})
    assert fingerprints(memory).isdisjoint(fingerprints(other))
    assert memory.erase(source=report.snapshot_id).claims == 5
    assert memory.op(report.snapshot_id).body is None
    assert counts(put(memory, {"a": 1})) == (5, 0, 0, 0)


def test_a_replica_that_follows_one_namespace_can_go_on(memory):
    put(memory, {"a": 1, "b": 2})
    (peer := Memory()).sync_from(memory, namespaces=["n"])
    assert counts(put(peer, {"a": 3})) == (0, 1, 1, 0)
    peer.sync(memory, namespaces=["n"])
    assert counts(put(memory, {"a": 3})) == (0, 0, 0, 0)


def test_replicas_that_import_apart_agree_after_a_sync_and_an_import(memory):
    put(memory, {"a": 1, "b": 2, "c": 3})
    put(peer := Memory(), {"a": 1, "b": "newer", "c": 3})
    memory.sync(peer)
    assert [each.key.subject for each in memory.conflicts()] == ["b"]
    assert counts(put(memory, {"a": 5, "b": "newer"})) == (0, 1, 3, 0)
    memory.sync(peer)
    assert [values(peer, each) for each in "abc"] == [[5], ["newer"], []]
    assert counts(put(peer, {"a": 5, "b": "newer"})) == (0, 0, 0, 0)


@pytest.mark.parametrize("seed", range(8))
def test_after_any_history_an_import_leaves_just_its_records(seed, monkeypatch):
    monkeypatch.setattr(_snapshot, "PAGE_OPS", 3)
    random, replicas = Random(seed), [Memory() for _ in range(3)]
    for _ in range(20):
        one, other = random.sample(replicas, 2)
        if random.random() < 0.5:
            one.sync(other)
        if random.random() < 0.3:
            one.compact()
        rows = [
            tuple(random.choice(each) for each in ("mn", "ab", "xyz", "st"))
            for _ in range(random.randrange(9))
        ]
        names = "namespace", "subject", "value", "source"
        records = [dict(zip(names, row, strict=True), predicate="p") for row in rows]
        import_records(one, records, snapshot="crm", force=True)
        claims = [claim for each in one.materialize().active_claims_by_key.values() for claim in each]
        sources = [one.op(one.evidence(claim)[0].source_id).record.actor_id for claim in claims]
        assert {
            (*each.key[:2], each.value, source) for each, source in zip(claims, sources, strict=True)
        } == set(rows)
        assert counts(import_records(one, records[::-1], snapshot="crm")) == (0, 0, 0, 0)


def test_a_snapshot_goes_on_under_an_alias_and_a_dispute(memory):
    memory.add_claim("n", "A Inc", "p", "mine")
    put(memory, {"a": 1})
    memory.alias("n", subject="a", to="A Inc")
    assert counts(put(memory, {"a": 2})) == (0, 1, 0, 0)
    assert values(memory, "a") == ["mine", 2]
    put(memory, {})
    assert values(memory, "a") == ["mine"]


def test_an_id_says_which_of_a_list_was_edited_and_a_label_follows_it(memory):
    def notes(**texts):
        rows = [
            {"id": key, "subject": "a", "predicate": "p", "value": text, "multi_valued": True}
            for key, text in texts.items()
        ]
        rows[-1]["labels"] = ["pii"] if "x" in texts else []
        return import_records(memory, rows, namespace="n", snapshot="crm")

    notes(x="tea", y="Porto")
    assert counts(notes(z="chess", y="Ghent")) == (1, 1, 1, 0)
    assert [(each.value, each.labels) for each in memory.get("n", "a", "p").claims] == [
        ("chess", []),
        ("Ghent", ["pii"]),
    ]


def test_a_changed_file_with_no_snapshot_name_says_that_all_is_added_again(load):
    rows = "subject,predicate,value\na,p,1\n"
    assert [load(rows).warnings, load(rows).warnings, load(rows + "c,p,1\n", "other.csv").warnings] == [
        [],
        [],
        [],
    ]
    report = load(rows + "b,p,2\n", dry_run=True)
    assert report.claims == 2 and "all its rows are added again" in report.warnings[0]
    assert "--snapshot" in load(rows + "b,p,2\n").warnings[0]
    assert "those claims stay" in load(rows, snapshot="crm").warnings[0]


def test_a_stored_snapshot_of_version_1_is_continued(tmp_path):
    """Made by put(a=1, b=2, c=3), put(a=4, c=3), and erasing c."""
    stored = Path(__file__).parents[1] / "stored/v1_snapshot/memory.jsonl"
    with Memory.open(shutil.copy(stored, tmp_path)) as memory:
        report = put(memory, {"a": 4, "b": 2, "c": 3})
        assert (counts(report), report.already_imported) == ((1, 0, 0, 1), 5)


def test_a_snapshot_of_a_newer_version_is_refused(memory, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(_snapshot_state, "_VERSION", 2)
        put(memory, {})
    with pytest.raises(FormatError, match="upgrade statefuse"):
        put(memory, {})
