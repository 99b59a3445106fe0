"""What a run sends, and how it gets over failures."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from statefuse import Memory, PredicateRegistry, ValidationError
from statefuse.integrations import InMemoryExternalReferenceStore, ProjectionService
from statefuse.reads import _folding
from tests.projection.kit import Appending, AsyncAppending, counts, failing


def fill(memory, count, value="fine"):
    with memory.batch():
        return [memory.add_claim("n", f"{value} {at:03}", "p", value) for at in range(count)]


def test_only_committed_claims_of_the_namespace_are_projected(memory, service, index):
    memory.add_claim("other", "s", "p", 1)
    with memory.batch():
        memory.add_claim("n", "s", "p", 2)
        assert counts(service.synchronize("n")) == (0, 0, 0, 0, 0)
    assert counts(service.synchronize("n")) == (1, 0, 0, 0, 0)
    assert (index.texts(), list(index.shelves)) == (["s p: 2"], ["n"])


def test_the_text_follows_a_dispute_and_ignores_agreement(memory, service, index):
    def projected():
        service.synchronize("n")
        return index.texts()

    red = memory.add_claim("n", "door", "colour", "red")
    assert projected() == ["door colour: red"]
    memory.add_claim("n", "door", "colour", "red")
    assert counts(service.synchronize("n")) == (0, 0, 0, 1, 0)
    memory.add_claim("n", "door", "colour", {"r": 0}, context={"side": "back"})
    assert projected() == ['door colour (disputed): red | {"r": 0} (side=back)']
    memory.resolve(memory.conflicts()[0], select=red)
    assert projected() == ["door colour: red"]


def test_a_rule_splits_a_key_into_an_item_for_each_value(memory, service, index):
    for value in "tea", "jazz":
        memory.add_claim("n", "ann", "likes", value)
    service.synchronize("n")
    memory.declare_predicate("n", "likes", multi_valued=True)
    assert counts(service.synchronize("n")) == (2, 0, 1, 0, 0)
    memory.retract_value("n", "ann", "likes", "tea")
    assert counts(service.synchronize("n")) == (0, 0, 1, 1, 0)
    assert index.texts() == ["ann likes: jazz"]


@pytest.mark.parametrize("values", [["a\nb\x00\x1b\u202e" * 9_000], [""], list(range(5_000))])
def test_any_key_gives_one_printable_line_within_the_limit(memory, service, index, values):
    with memory.batch():
        for value in values:
            memory.add_claim("n", "\u202e" * 260, "é" * 400, value, context={"k": "x" * 3_000})
    service.synchronize("n")
    (text,) = index.texts()
    assert text.isprintable() and len(text) <= 2_000
    assert ("(disputed)" in text) == (len(values) > 1)


def test_a_run_folds_only_the_keys_that_changed(memory, service, monkeypatch):
    fill(memory, 300)
    service.synchronize("n")
    folded, fold_keys = [], _folding.fold_keys
    monkeypatch.setattr(_folding, "fold_keys", lambda *a: folded.extend(a[2]) or fold_keys(*a))
    memory.update_claim("n", "fine 007", "p", "new")
    memory.add_claim("other", "s", "p", 1)
    assert counts(service.synchronize("n")) == (0, 1, 0, 299, 0)
    assert folded == ["n\x1ffine 007\x1fp"]


def test_a_claim_that_was_retracted_and_compacted_since_the_last_run_is_deleted(memory, service, index):
    (claim_id,) = fill(memory, 1)
    service.synchronize("n")
    memory.retract_claim(claim_id)
    assert memory.compact().claims == 1
    assert counts(service.synchronize("n")) == (0, 0, 1, 0, 0)
    assert "purge" not in index.calls


def test_an_erasure_is_purged_once_with_its_warnings_and_again_if_that_failed(memory, service, index):
    old = memory.add_claim("n", "s", "p", "secret")
    service.synchronize("n")
    memory.update_claim("n", "s", "p", "public")
    service.synchronize("n")
    memory.erase(claim_ids=[old])
    index.fault = failing("purge")
    assert [each.action for each in service.synchronize("n").failed] == ["purge"]
    index.fault = failing()
    assert service.synchronize("n").warnings == ["the journal keeps it"]
    assert service.synchronize("n").warnings == []
    assert ProjectionService(memory, index, InMemoryExternalReferenceStore()).synchronize("n").warnings


def test_an_erasure_reaches_a_copy_that_the_references_never_saw(memory, service, index):
    service.synchronize("n")
    secret = memory.add_claim("n", "s", "p", "secret")
    ProjectionService(memory, index, InMemoryExternalReferenceStore()).synchronize("n")
    memory.erase(claim_ids=[secret])
    assert (service.synchronize("n").deleted, index.texts()) == (1, [])


def test_erased_text_goes_even_if_what_takes_its_place_cannot_be_put(memory, service, index):
    secret, _ = (memory.add_claim("n", "s", "p", value) for value in ("secret", "public"))
    service.synchronize("n")
    memory.erase(claim_ids=[secret])
    index.fault = failing("put")
    assert (len(service.synchronize("n").failed), index.texts()) == (1, [])
    index.fault = failing()
    assert (service.synchronize("n").failed, index.texts()) == ([], ["s p: public"])


def test_an_empty_memory_does_not_empty_the_index_unless_told_to(memory, service, index):
    fill(memory, 2)
    service.synchronize("n")
    mistaken = ProjectionService(Memory(), index)
    assert "check its path" in mistaken.synchronize("n").failed[0].error and len(index.texts()) == 2
    assert mistaken.verify("n").deleted == 2


def test_a_failure_is_reported_and_retried_and_memory_is_untouched(memory, service, index):
    fill(memory, 3)
    digest, index.fault = memory.materialize().digest, failing("put", text="001")
    report = service.synchronize("n")
    assert counts(report) == (2, 0, 0, 0, 1)
    assert (report.failed[0].key, report.failed[0].action) == (("n", "fine 001", "p"), "put")
    assert report.failed[0].error == "Appending raised ConnectionError: refused"
    index.fault = failing()
    assert counts(service.synchronize("n")) == (1, 0, 0, 2, 0)
    assert memory.materialize().digest == digest


@pytest.mark.parametrize("steps", [["put"], ["put", "stored"]])
def test_a_system_that_is_down_gets_few_calls(memory, service, index, steps):
    service.synchronize("n")
    fill(memory, 500)
    index.fault = failing(*steps)
    assert counts(service.synchronize("n")) == (0, 0, 0, 0, 500)
    assert len(index.calls) <= 8


def test_an_index_that_cannot_be_listed_is_one_failure(memory, service, index):
    fill(memory, 3)
    index.fault = failing("stored")
    for report in service.synchronize("n"), service.verify("n", dry_run=True), service.rebuild("n"):
        assert [each.action for each in report.failed] == ["list"]


def test_items_that_are_always_refused_do_not_starve_the_rest(memory, index):
    fill(memory, 12, "bad")
    fill(memory, 150)
    index.fault = failing("put", text="bad")
    for _ in range(3):
        with ProjectionService(memory, index) as service:
            report = service.synchronize("n")
    assert (len(index.texts()), len(report.failed)) == (150, 12)


def test_an_adapter_that_returns_the_wrong_ids_fails_rather_than_corrupts(
    memory, service, index, monkeypatch
):
    fill(memory, 1)
    monkeypatch.setattr(index, "put", lambda *a: Appending.put(index, *a) and [])
    assert "must return an id" in service.synchronize("n").failed[0].error
    assert counts(service.synchronize("n")) == (0, 0, 0, 1, 0)


def test_a_store_restored_from_a_backup_is_noticed(tmp_path, index):
    for name, subject in ("old.db", "before"), ("a.db", "lost"):
        with Memory.open(tmp_path / name) as memory:
            memory.add_claim("n", subject, "p", 1)
    for expected in ["lost p: 1"], ["before p: 1"]:
        with Memory.open(tmp_path / "a.db") as memory, ProjectionService(memory, index) as service:
            service.synchronize("n")
        assert index.texts() == expected
        shutil.copy(tmp_path / "old.db", tmp_path / "a.db")


def test_a_change_to_the_registry_is_noticed(index):
    memory = Memory(predicate_registry=(registry := PredicateRegistry()))
    service = ProjectionService(memory, index)
    for value in "A", "a":
        memory.add_claim("n", "s", "p", value)
    service.synchronize("n")
    registry.register("p", normalize=str.lower)
    service.synchronize("n")
    assert index.texts() == ["s p: A"]


def test_indexes_without_a_target_can_share_references(memory):
    fill(memory, 2)
    references, indexes = InMemoryExternalReferenceStore(), [Appending(), Appending()]
    for index in indexes:
        index.target = None
    services = [ProjectionService(memory, index, references) for index in indexes]
    assert [service.synchronize("n").created for service in services * 2] == [2, 2, 0, 0]


def test_runs_at_the_same_time_make_one_copy(memory, index):
    fill(memory, 300)
    services = [ProjectionService(memory, index) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda service: service.synchronize("n").created, services * 2)) == 300
    assert len(index.texts()) == 300


def test_progress_counts_keys(memory, service):
    fill(memory, 3)
    seen = []
    service.synchronize("n", progress=lambda *each: seen.append(each))
    assert seen == [(1, 3), (2, 3), (3, 3)]


def test_wrong_arguments_name_themselves(memory, service, index):
    for field, call in [
        ("memory", lambda: ProjectionService("a.db", index)),
        ("adapter", lambda: ProjectionService(memory, AsyncAppending())),
        ("references", lambda: ProjectionService(memory, index, "a.references")),
        ("namespace", lambda: service.synchronize("")),
        ("namespaces", lambda: service.follow([])),
        ("on_report", lambda: service.follow("n", on_report=5)),
    ]:
        with pytest.raises(ValidationError) as raised:
            call()
        assert raised.value.field == field


class Crash(BaseException):
    pass


@pytest.mark.parametrize("seed", range(25))
def test_after_any_writes_faults_and_crashes_the_index_ends_as_a_fresh_one(seed):
    draw = random.Random(seed)
    memory, peer, index, references = Memory(), Memory(), Appending(), InMemoryExternalReferenceStore()
    index.batch_size = 3

    def fault(*_):
        if draw.random() < 0.15:
            raise draw.choice([ConnectionError, Crash])

    for _ in range(80):
        writer = draw.choice([memory, peer])
        key = "n", draw.choice("abcd"), draw.choice("pq")
        claims = [claim.claim_id for claim in writer.get(*key).claims]
        match draw.choice(
            ["add"] * 4 + ["update", "retract", "value", "erase", "rule", "resolve", "compact"]
        ):
            case "update":
                writer.update_claim(*key, draw.randrange(3), replaces=claims[:1])
            case "retract" if claims:
                writer.retract_claim(draw.choice(claims))
            case "value":
                writer.retract_value(*key, draw.randrange(3))
            case "erase" if claims:
                writer.erase(claim_ids=claims[:1])
            case "rule":
                writer.declare_predicate("n", "q", multi_valued=draw.random() < 0.5)
            case "resolve" if conflicts := writer.conflicts():
                writer.resolve(conflicts[0], select=draw.choice(conflicts[0].candidates))
            case "compact":
                writer.compact()
            case _:
                writer.add_claim(*key, draw.randrange(3))
        if draw.random() < 0.3:
            memory.sync(peer)
        service = ProjectionService(memory, index, references)
        index.fault = fault
        if draw.random() < 0.3:
            with suppress(Crash):
                draw.choice([service.synchronize] * 4 + [service.verify, service.rebuild])("n")
        if draw.random() < 0.2:
            index.fault = failing()
            assert service.synchronize("n").failed == []
            ProjectionService(memory, fresh := Appending()).synchronize("n")
            assert index.texts() == fresh.texts()
            assert service.synchronize("n").unchanged == len(fresh.texts())
