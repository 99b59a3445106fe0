"""What an erasure removes from one replica."""

import shutil
import sqlite3
from contextlib import closing
from unittest.mock import patch

import pytest

from statefuse import Memory, OpCollisionError, ValidationError
from tests.sync.peers import write_batch
from tests.upkeep.damage import CITY, PHONE
from tests.upkeep.looking import active_ids, picture, traces


def counts(report):
    return report.claims, report.evidence, report.sources, report.other_ops


def test_the_search_for_traces_sees_through_base64(tmp_path):
    with Memory.open(path := tmp_path / "a.jsonl") as memory:
        for padding in "", "x", "xx":
            memory.add_claim(*CITY, f"{padding}topsecret-{len(padding)}-value")
    markers = [f"topsecret-{index}-value" for index in range(3)]
    path.write_bytes(path.read_bytes().replace(b"topsecret", b""))
    assert traces(path, *markers) == [("a.jsonl", marker) for marker in markers]


def test_a_subject_goes_with_its_history_and_leaves_no_trace_in_an_open_store(path, memory):
    key = "n", "topsecret-subject", "topsecret-predicate"
    evidence = memory.add_evidence("topsecret-pointer", "topsecret-content " * 1000)
    memory.add_claim(*key, "topsecret-old", evidence_ids=[evidence], labels=["topsecret-label"])
    memory.update_claim(*key, "topsecret-new", metadata={"note": "topsecret-metadata"})
    memory.add_claim(*key, "topsecret-rival", context={"region": "topsecret-context"})
    others = {*write_batch(memory, 120), memory.add_claim("m", key[1].upper(), "p", 1)}
    others.add(memory.add_claim("n", "top", "p", 1))
    assert memory.status().conflicts == 1  # The checkpoint now names the key.
    assert traces(path, "topsecret-")

    report = memory.erase(namespace="n", subject=key[1], reason="asked to")
    assert (counts(report), report.scrubbed) == ((3, 1, 0, 0), True)
    assert traces(path, "topsecret-") == []
    assert (active_ids(memory), memory.conflicts(), memory.history(*key)) == (others, [], [])
    assert {memory.op(each).record.reason for each in report.erasure_ids} == {"asked to"}
    assert memory.verify().ok
    memory.close()
    assert traces(path, "topsecret-") == []


def test_a_namespace_goes_whole_but_for_its_rules_and_can_be_used_again(path, memory):
    memory.declare_predicate("lab_1", "p", multi_valued=True)
    memory.retract_claim(memory.add_claim("lab_1", "topsecret-a", "p", 1), reason="topsecret-reason")
    memory.retract_value("lab_1", "topsecret-b", "p", "topsecret-value")
    others = {memory.add_claim(name, "s", "p", 1) for name in ("lab-1", "lab_10", "lab%")}
    assert counts(memory.erase(namespace="lab_1")) == (1, 0, 0, 2)
    assert (active_ids(memory), traces(path, "topsecret-")) == (others, [])
    memory.add_claim("lab_1", "s", "p", 1)
    memory.add_claim("lab_1", "s", "p", 2)
    assert memory.get("lab_1", "s", "p").status == "multiple"


def test_a_claim_goes_alone_and_what_it_replaced_stays_replaced(path, memory):
    old = memory.add_claim(*CITY, "Porto")
    new = memory.update_claim(*CITY, "topsecret-city")
    assert counts(memory.erase(claim_ids=[new])) == (1, 0, 0, 0)
    assert (memory.get(*CITY).status, memory.op(old).record.value) == ("unknown", "Porto")
    assert traces(path, "topsecret-") == []


@pytest.mark.parametrize("by", ["id", "actor"])
def test_a_source_goes_with_its_evidence_and_their_claims_in_every_namespace(path, memory, by):
    source = memory.add_source("chat", actor_id="topsecret-actor")
    evidence = memory.add_evidence("chat://1", "topsecret-words", source_id=source)
    memory.add_evidence("chat://2", "topsecret-uncited", source_id=source)
    for namespace in "n", "m":
        memory.add_claim(namespace, "ana", "city", "topsecret-city", evidence_ids=[evidence])
    other = memory.add_evidence("chat://3", "other", source_id=memory.add_source("chat", actor_id="bo"))
    kept = memory.add_claim(*PHONE, "555-0100", evidence_ids=[other])
    assert counts(memory.erase(source=source if by == "id" else "topsecret-actor")) == (2, 2, 1, 0)
    assert (active_ids(memory), traces(path, "topsecret-")) == ({kept}, [])
    assert memory.evidence(kept)[0].content == "other"


def test_a_dry_run_gives_the_same_counts_and_changes_nothing(memory):
    evidence = memory.add_evidence("chat://1", "words")
    memory.retract_claim(memory.add_claim(*CITY, "Porto", evidence_ids=[evidence]))
    before = list(memory.ops())
    report = memory.erase(namespace="n", subject="ana", dry_run=True)
    assert (counts(report), report.erasure_ids, list(memory.ops())) == ((1, 1, 0, 1), [], before)
    assert counts(memory.erase(namespace="n", subject="ana")) == (1, 1, 0, 1)


def test_erasing_again_or_erasing_nothing_writes_nothing(memory):
    memory.retract_claim(claim := memory.add_claim(*CITY, "Porto"))
    memory.erase(claim_ids=[claim])
    for selection in {"claim_ids": [claim]}, {"claim_ids": []}, {"namespace": "n"}, {"source": "nobody"}:
        report = memory.erase(**selection)
        assert (counts(report), report.erasure_ids) == ((0, 0, 0, 0), [])
    assert memory.status().ops == 3


def test_a_retry_with_its_key_does_not_erase_what_came_since(memory):
    memory.add_claim(*CITY, "Porto")
    first = memory.erase(namespace="n", reason="asked", idempotency_key="k")
    memory.add_claim(*CITY, "Ghent")
    assert memory.erase(namespace="n", reason="asked", idempotency_key="k").erasure_ids == first.erasure_ids
    with pytest.raises(OpCollisionError):
        memory.erase(namespace="n", reason="another", idempotency_key="k")
    assert memory.get(*CITY).value == "Ghent"


@pytest.mark.parametrize(
    "selection",
    [{}, {"subject": "ana"}, {"namespace": "n", "source": "x"}, {"namespace": ""}, {"claim_ids": "00" * 28}],
    ids=str,
)
def test_an_unclear_selection_is_refused(selection):
    (memory := Memory()).add_claim(*CITY, "Porto")
    with pytest.raises(ValidationError):
        memory.erase(**selection)
    assert memory.status().ops == 1


def test_an_empty_source_name_does_not_match_sources_without_an_actor():
    memory = Memory()
    memory.add_source("tool")
    assert memory.erase(source="", dry_run=True).sources == 0


def test_an_erased_winner_takes_the_reason_along_and_the_loser_is_not_the_answer(path, memory):
    winner, _ = memory.add_claim(*CITY, "topsecret-city"), memory.add_claim(*CITY, "Ghent")
    memory.resolve(
        memory.conflicts()[0], select=winner, reason="topsecret-reason", actor_id="topsecret-actor"
    )
    assert counts(memory.erase(claim_ids=[winner])) == (1, 0, 0, 1)
    (conflict,) = memory.conflicts()
    assert (conflict.status, conflict.resolutions[0].reason) == ("reopened", None)
    assert (memory.get(*CITY).status, traces(path, "topsecret-")) == ("conflicted", [])


def test_an_erased_loser_takes_the_merges_words_along_and_the_decision_holds(path, memory):
    loser, _ = memory.add_claim(*CITY, "topsecret-city"), memory.add_claim(*CITY, "Ghent")
    memory.resolve(memory.conflicts()[0], value="Oslo", reason="not topsecret-city")
    assert counts(memory.erase(claim_ids=[loser])) == (1, 0, 0, 2)
    answer = memory.get(*CITY)
    assert (answer.status, answer.value, answer.unsupported) == ("resolved", "Oslo", [])
    assert traces(path, "topsecret-") == []


@pytest.mark.parametrize("namespace", ["n", "elsewhere"])
def test_a_derivation_loses_its_explanation_and_its_output_is_unsupported(path, memory, namespace):
    given, derived = (
        memory.add_claim(*CITY, "topsecret-city"),
        memory.add_claim(namespace, "bo", "zone", "CET"),
    )
    memory.add_derivation("zone-of", [given], [derived], explanation="as topsecret-city is there")
    assert counts(memory.erase(claim_ids=[given])) == (1, 0, 0, 1)
    assert (memory.get(namespace, "bo", "zone").unsupported, traces(path, "topsecret-")) == ([derived], [])


def test_shared_evidence_stays_until_the_last_claim_that_cites_it_goes(path, memory):
    evidence = memory.add_evidence("chat://1", "topsecret-words")
    first, last = (memory.add_claim(name, "s", "p", 1, evidence_ids=[evidence]) for name in "nm")
    assert memory.erase(claim_ids=[first]).evidence == 0
    assert memory.evidence(last)[0].content == "topsecret-words"
    assert memory.erase(claim_ids=[last]).evidence == 1
    assert (memory.evidence(last), traces(path, "topsecret-")) == ([], [])


def test_a_value_retraction_goes_with_its_subject_even_if_it_retracted_nothing(path, memory):
    memory.retract_claim(memory.retract_value(*CITY, "topsecret-city"), reason="topsecret-withdrawal")
    memory.retract_value(*PHONE, "topsecret-number")
    assert counts(memory.erase(namespace="n", subject="ana")) == (0, 0, 0, 3)
    assert traces(path, "topsecret-") == []


def test_a_claim_that_an_erased_value_retraction_covered_stays_inactive(memory):
    (other := Memory()).add_claim(*CITY, "Porto")
    claim = memory.add_claim(*CITY, "Porto")
    retraction = memory.retract_value(*CITY, "Porto")
    memory.sync(other)
    memory.erase(claim_ids=[claim])
    memory.sync(other)
    assert memory.op(retraction).body is None
    assert memory.get(*CITY).status == other.get(*CITY).status == "unknown"


def test_later_words_about_an_erased_claim_and_a_retry_of_its_write_are_not_stored(path, memory):
    claim = memory.add_claim(*CITY, "topsecret-city", idempotency_key="k")
    memory.erase(claim_ids=[claim])
    assert memory.add_claim(*CITY, "topsecret-city", idempotency_key="k") == claim
    memory.retract_claim(claim, reason="not topsecret-city")
    assert (memory.get(*CITY).status, traces(path, "topsecret-")) == ("unknown", [])


def test_another_open_memory_stops_answering_with_it(path, memory):
    claim = memory.add_claim(*CITY, "topsecret-city")
    with Memory.open(path) as reader:
        state = reader.materialize()
        assert reader.get(*CITY).value == state.get(*CITY).value == "topsecret-city"
        assert memory.erase(claim_ids=[claim]).scrubbed
        assert reader.get(*CITY).value is state.get(*CITY).value is None
        assert traces(path, "topsecret-") == []


def test_an_erasure_that_died_before_the_rewrite_is_finished_at_the_next_open(path, memory):
    claim = memory.add_claim(*CITY, "topsecret-city")
    write_batch(memory, 100)
    assert memory.status().claims == 101
    with patch.object(memory.store, "scrub", return_value=False):
        memory.erase(claim_ids=[claim])
    memory.store.close()
    with Memory.open(path) as reopened:
        assert traces(path, "topsecret-") == []
        assert reopened.status().claims == 100
        assert reopened.verify().ok


def test_a_checkpoint_file_from_before_an_erasure_is_not_trusted(tmp_path):
    sidecar, saved = tmp_path / "a.jsonl.checkpoint", tmp_path / "saved"
    with Memory.open(tmp_path / "a.jsonl") as memory:
        ids = write_batch(memory, 100)
        memory.status()
        shutil.copyfile(sidecar, saved)
        memory.erase(claim_ids=ids[:1])
        expected = picture(memory)
    shutil.copyfile(saved, sidecar)
    with Memory.open(tmp_path / "a.jsonl") as reopened:
        assert picture(reopened) == expected


def test_a_long_read_elsewhere_is_reported_and_the_next_sync_finishes_the_job(tmp_path):
    with Memory.open(path := tmp_path / "a.db") as memory:
        claim = memory.add_claim(*CITY, "topsecret-city")
        with closing(sqlite3.connect(path, isolation_level=None)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT count(*) FROM statefuse_ops").fetchall()
            with patch("statefuse.stores._sqlite._READER_SECONDS", 0):
                assert not memory.erase(claim_ids=[claim]).scrubbed
        assert traces(path, "topsecret-")
        memory.sync_from(Memory())
        assert traces(path, "topsecret-") == []


def test_a_retry_with_its_key_does_not_erase_what_a_branch_has_gained_since(memory):
    memory.add_claim(*CITY, "Porto", evidence_ids=[memory.add_evidence("chat://1")])
    first = memory.erase(namespace="n", subject="ana", idempotency_key="k")
    (branch := memory.branch("trial")).add_claim(*CITY, "Ghent")
    assert memory.erase(namespace="n", subject="ana", idempotency_key="k", dry_run=True).claims == 0
    assert memory.erase(namespace="n", subject="ana", idempotency_key="k").erasure_ids == first.erasure_ids
    assert (len(first.erasure_ids), branch.get(*CITY).value) == (2, "Ghent")


def test_a_key_is_remembered_though_nothing_matched(memory):
    assert memory.erase(namespace="n", subject="ana", idempotency_key="k").claims == 0
    memory.add_claim(*CITY, "Porto")
    memory.erase(namespace="n", subject="ana", idempotency_key="k")
    assert memory.get(*CITY).value == "Porto"


@pytest.mark.parametrize(
    "other",
    [{"namespace": "n", "subject": "bo"}, {"namespace": "n"}, {"source": "ana"}, {"claim_ids": []}],
    ids=str,
)
def test_a_key_cannot_be_used_again_for_another_selection(other):
    (memory := Memory()).add_claim(*CITY, "Porto")
    memory.erase(namespace="n", subject="ana", idempotency_key="k")
    memory.add_claim("n", "bo", "city", "Oslo")
    with pytest.raises(OpCollisionError):
        memory.erase(**other, idempotency_key="k")
    assert memory.get("n", "bo", "city").value == "Oslo"


def test_a_key_that_the_first_release_used_is_not_taken_for_a_subject_that_it_left():
    (memory := Memory()).add_claim(*CITY, "Porto")
    memory.add_claim("n", "bo", "city", "Oslo")
    with patch("statefuse.upkeep._erasure.digest", return_value=b""):  # It stored no terms.
        first = memory.erase(namespace="n", subject="ana", idempotency_key="k")
    memory.add_claim(*CITY, "Ghent")
    assert memory.erase(namespace="n", subject="ana", idempotency_key="k").erasure_ids == first.erasure_ids
    with pytest.raises(OpCollisionError):
        memory.erase(namespace="n", subject="bo", idempotency_key="k")


def test_evidence_stays_for_a_claim_on_a_branch_and_for_one_that_is_compacted_here(memory):
    first, second = evidence = [memory.add_evidence("chat://1", words) for words in ("one", "two")]
    memory.add_claim(*CITY, "Porto", evidence_ids=evidence)
    memory.retract_claim(memory.add_claim("n", "bo", "city", "Oslo", evidence_ids=[first]))
    memory.compact()
    memory.branch("trial").add_claim("n", "cy", "city", "Rome", evidence_ids=[second])
    assert counts(memory.erase(namespace="n", subject="ana")) == (1, 0, 0, 0)


def test_a_branch_does_not_say_scrubbed_while_its_parent_has_the_text(path, memory):
    (branch := memory.branch("trial")).add_claim(*CITY, "topsecret-city")
    memory.sync_from(branch)
    for _ in range(2):
        assert not branch.erase(namespace="n", subject="ana").scrubbed
    memory.sync_from(branch)
    assert branch.erase(namespace="n", subject="ana").scrubbed
    assert traces(path, "topsecret-") == []


def test_a_claim_of_the_subject_that_waits_in_the_quarantine_goes_too(path, memory):
    with (other := Memory()).batch():
        secret, kept = other.add_claim(*CITY, "topsecret-city"), other.add_claim("n", "bo", "city", "Oslo")
    memory.store.append(other.op(secret))
    report = memory.erase(namespace="n", subject="ana")
    assert (report.claims, report.scrubbed, traces(path, "topsecret-")) == (1, True, [])
    memory.sync_from(other)
    assert (active_ids(memory), traces(path, "topsecret-")) == ({kept}, [])
