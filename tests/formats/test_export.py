import csv
import io
import json
import os
import re
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from statefuse import Memory, StoreError, ValidationError, ValidityInterval, make_conflict
from statefuse.formats import export_claims, import_file

FORMATS = "csv", "tsv", "json", "jsonl"

texts = (
    st.text("=+-@＝＋'\" \t\r\n\0,;\\\ufeff\xa0\u2028a1", max_size=5)
    | st.text(st.characters(codec="utf-8"), max_size=5)
    | st.sampled_from(["null", "TRUE", "-5", "[1]", "value", "x;=1+1", "x\n@a"])
)
names = texts.map(lambda text: re.sub("[\0-\x1f\x7f-\x9f]", " ", text) or "x")
scalars = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | texts
)
values = scalars | st.lists(scalars, max_size=2) | st.dictionaries(texts, scalars, max_size=2)
mappings = st.dictionaries(texts, values, max_size=1)
intervals = st.lists(st.datetimes(), min_size=2, max_size=2, unique=True).map(
    lambda ends: ValidityInterval(*sorted(ends))
)
claim_fields = st.fixed_dictionaries(
    {"namespace": names, "subject": names, "predicate": names, "value": values},
    optional={
        "confidence": st.floats(0, 1),
        "kind": st.sampled_from(["belief", "goal"]),
        "validity": intervals | st.dates().map(ValidityInterval),
        "context": mappings,
        "labels": st.lists(names, max_size=2),
        "metadata": mappings,
    },
)
citations = st.lists(st.tuples(st.none() | texts, st.none() | texts), min_size=1, max_size=3)


def exported(memory, format="csv", **options):
    export_claims(memory, stream := io.StringIO(), format=format, **options)
    return stream.getvalue()


def statuses(memory):
    return {row["value"]: row["status"] for row in csv.DictReader(io.StringIO(exported(memory)))}


def content(memory):
    """Describe the claims as text, in which 1, 1.0 and True differ."""
    return [
        repr((claim.key, claim.value, claim.confidence, claim.kind, claim.validity))
        + repr((claim.context, claim.labels, claim.metadata))
        + repr([(e.content, e.source_id and memory.op(e.source_id).record.actor_id) for e in cited])
        for claims in memory.materialize().active_claims_by_key.values()
        for claim in claims
        for cited in [memory.evidence(claim)]
    ]


@settings(derandomize=True)
@given(st.lists(st.tuples(claim_fields, citations), max_size=3))
@example([({"namespace": " ", "subject": "=a", "predicate": "'", "value": None}, [("", " ")])])
@example([({"namespace": "n", "subject": "a", "predicate": "p", "value": -1}, [("\0", "\r\n")])])
def test_an_export_imports_back_unchanged_and_holds_no_formula(tmp_path_factory, claims):
    memory = Memory()
    for fields, cited in claims:
        evidence_ids = [
            memory.add_evidence(
                "=pointer", text, source_id=None if actor is None else memory.add_source("t", actor_id=actor)
            )
            for actor, text in cited
        ]
        memory.add_claim(**fields, evidence_ids=evidence_ids)
    for format in FORMATS:
        path, copy = tmp_path_factory.getbasetemp() / f"round-trip.{format}", Memory()
        assert export_claims(memory, path) == len(claims)
        encoding = "utf-8" if "json" in format else None  # Any junk may be in its first bytes.
        assert import_file(copy, path, encoding=encoding).claims == len(claims)
        assert content(copy) == content(memory)
    for format, delimiter in ("csv", ","), ("csv", ";"), ("tsv", "\t"):
        for row in csv.reader(io.StringIO(exported(memory, format)), delimiter=delimiter):
            for cell in row:
                assert not cell.startswith(("\t", "\r")) or delimiter == ";"
                assert not unicodedata.normalize("NFKC", cell).lstrip().startswith(tuple("=+-@"))


def test_an_ordinary_export_is_plain_text(memory):
    evidence = memory.add_evidence("mail:1", "Yes, Ada.", source_id=memory.add_source("mail", actor_id="bob"))
    claim = memory.add_claim(
        "n",
        "launch",
        "owner",
        "Ada",
        confidence=0.8,
        evidence_ids=[evidence],
        validity=ValidityInterval("2099-04-10"),
    )
    assert exported(memory).splitlines() == [
        "namespace,subject,predicate,value,status,source,evidence,confidence,kind,valid_from,valid_until,"
        "context,labels,metadata,pointer,claim_id,statefuse_exact",
        f'n,launch,owner,Ada,undisputed,bob,"Yes, Ada.",0.8,fact,2099-04-10,,,,,mail:1,{claim},',
    ]


def test_json_exports_hold_values_as_they_are(memory):
    memory.add_claim("n", "a", "p", {"sum": "=1+1"})
    memory.add_claim("n", "b", "p", -1)
    records = json.loads(exported(memory, "json"))
    assert [record["value"] for record in records] == [{"sum": "=1+1"}, -1]
    assert list(map(json.loads, exported(memory, "jsonl").splitlines())) == records


def test_the_status_follows_the_dispute(memory):
    memory.retract_claim(memory.add_claim("n", "a", "p", "retracted"))
    first = memory.add_claim("n", "a", "p", "first")
    second = memory.add_claim("n", "a", "p", "second")
    assert statuses(memory) == {"first": "disputed", "second": "disputed"}
    peer = Memory()
    peer.sync_from(memory)
    memory.resolve(memory.conflicts()[0], select=first)
    assert statuses(memory) == {"first": "kept", "second": "rejected"}
    memory.add_claim("n", "a", "p", "third")
    assert statuses(memory) == {"first": "disputed", "second": "rejected", "third": "disputed"}
    peer.resolve(peer.conflicts()[0], select=second)
    memory.sync_from(peer)
    assert set(statuses(memory).values()) == {"disputed"}


def test_a_detectors_open_conflict_is_a_dispute():
    def detector(state):
        claims = [claim for each in state.active_claims_by_key.values() for claim in each]
        return [make_conflict(claims, reason="over budget")]

    memory = Memory(conflict_detectors=[detector])
    memory.add_claim("n", "a", "cost", "1")
    memory.add_claim("n", "b", "cost", "2")
    assert statuses(memory) == {"1": "disputed", "2": "disputed"}
    memory.resolve(memory.conflicts()[0], outcome="preserve")
    assert statuses(memory) == {"1": "undisputed", "2": "undisputed"}


def test_one_namespace_can_be_exported_with_progress(memory):
    for namespace in "a", "b", "b", "b c", "bb":
        memory.add_claim(namespace, "s", "p", namespace)
    calls = []
    text = exported(memory, "json", namespace="b", progress=lambda *counts: calls.append(counts))
    assert [record["value"] for record in json.loads(text)] == ["b", "b"]
    assert calls == [(0, 2), (2, 2)]


def test_a_failed_export_leaves_the_old_file(memory, tmp_path):
    memory.add_claim("n", "a", "p", 1)
    (path := tmp_path / "out.csv").write_text("old")
    with pytest.raises(ZeroDivisionError):
        export_claims(memory, path, progress=lambda *_: 1 / 0)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("out.csv", "old")]


@pytest.mark.skipif(os.name != "posix", reason="needs links and file modes")
def test_a_link_is_followed_and_a_private_file_stays_private(memory, tmp_path):
    (real := tmp_path / "real.json").touch(0o600)
    (link := tmp_path / "link.json").symlink_to(real)
    export_claims(memory, link)
    assert (json.loads(real.read_text()), real.stat().st_mode & 0o777) == ([], 0o600)


def test_a_store_is_never_overwritten(memory, tmp_path):
    with Memory.open(path := tmp_path / "store.jsonl") as stored:
        stored.add_claim("n", "a", "p", 1)
        for exporter in stored, memory:
            with pytest.raises(ValidationError, match=r"is (a|the) store"):
                export_claims(exporter, path)
    with Memory.open(path) as stored:
        assert stored.get("n", "a", "p").value == 1


def test_a_wrong_destination_is_named(memory, tmp_path):
    with pytest.raises(ValidationError, match="format"):
        export_claims(memory, tmp_path / "out.xlsx")
    with pytest.raises(ValidationError, match="text stream"):
        export_claims(memory, io.BytesIO())
    with pytest.raises(StoreError, match=r"out\.csv: No such file"):
        export_claims(memory, tmp_path / "missing" / "out.csv")
