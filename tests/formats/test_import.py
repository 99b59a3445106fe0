import json
from datetime import datetime, timezone

import pytest

from statefuse import Memory, UsageError, ValidationError, ValidityInterval
from statefuse.formats import ImportReport, RowError, _loading, import_file

HEADER = "subject,predicate,value\n"
WIDE = "id,Src,Flight,gate,Dep Time\n1,aa,AA-1,B7,7:10\n2,cnn,AA-1,,7:15\n"


def sources(memory):
    return [op.record for op in memory.ops() if op.kind == "source"]


def test_every_field_reaches_the_claim_and_its_evidence(load, memory, claims):
    report = load(
        "namespace,subject,predicate,value,source,evidence,confidence,kind,valid_from,valid_until,"
        "context,labels,metadata,notes\n\n"
        'hr,Ada,postcode,01234,crm,She said so,0.8,Belief,2026-01-01,2027-01-01,"{""r"":""eu""}",b; a,'
        '"{""n"":1}",x\n'
        "hr,Ada,phone,,crm\n"
    )
    assert report == ImportReport(2, 1, 0, 1, ["notes"])
    (claim,) = claims()
    assert (claim.key, claim.value) == (("hr", "Ada", "postcode"), "01234")
    assert (claim.confidence, claim.kind) == (0.8, "belief")
    assert claim.validity == ValidityInterval("2026-01-01", "2027-01-01")
    assert (claim.context, claim.labels, claim.metadata) == ({"r": "eu"}, ["a", "b"], {"n": 1})
    (evidence,) = memory.evidence(claim)
    assert (evidence.pointer, evidence.content) == ("claims.csv:3", "She said so")
    assert memory.op(evidence.source_id).record.actor_id == "crm"


@pytest.mark.parametrize("cell", ["007", "1e3", "TRUE", "null", "NaN", "'tis", "'=1+1", "=1+1", " x ", "[1]"])
def test_a_value_stays_text_as_typed(load, triples, cell):
    load(f"{HEADER} a ,p,{cell}\n")
    assert triples() == [("a", "p", cell)]


@pytest.mark.parametrize("name", ["claims.json", "claims.jsonl"])
def test_json_keeps_types_and_makes_numeric_names_text(load, triples, name):
    values = [0, 1.5, False, [], {"a": [None]}, "01", None, ""]
    rows = [json.dumps({"subject": 7, "Predicate": 2.0, "value": value}) for value in values]
    report = load(f"[{','.join(rows)}]" if name.endswith("json") else "\n".join(rows), name)
    assert repr(triples()) == repr([("7", "2.0", value) for value in values[:6]])
    assert (report.rows, report.skipped_empty) == (8, 2)


def test_json_evidence_points_at_the_line_or_the_item(load, memory, claims):
    row = '{"subject": "a",\n "predicate": "p", "value": 1}'
    load(f"[\n{row},\n{row.replace(chr(10), '')}, {row}]", "a.json")
    pointers = [memory.evidence(claim)[0].pointer for claim in claims()]
    assert pointers == ["a.json:2", "a.json:4", "a.json:4 (item 3)"]


@pytest.mark.parametrize("window", [1, 2, 7])
def test_json_is_read_alike_wherever_the_window_ends(load, triples, monkeypatch, window):
    monkeypatch.setattr("statefuse.formats._json._CHUNK", window)
    values = ["😀" * n for n in range(1, 12)] + [-1.5e-30, True, [None, False]]
    load(json.dumps([{"subject": "a", "predicate": "p", "value": v} for v in values], indent=1), "a.json")
    assert [value for *_, value in triples()] == values


def test_a_wide_table_has_a_claim_in_each_cell(load, memory, triples):
    report = load(WIDE, subject_column="flight", source_column="src", skip_columns=["ID"])
    assert report == ImportReport(2, 3, 0, 1, [])
    assert triples() == [("AA-1", "gate", "B7"), ("AA-1", "Dep Time", "7:10"), ("AA-1", "Dep Time", "7:15")]
    assert len(memory.conflicts(source="cnn")) == 1


def test_json_objects_can_be_wide(load, triples):
    load('[{"id": 1, "age": 30}, {"id": 2, "tags": ["x"], "age": null}]', "a.json", subject_column="id")
    assert triples() == [("1", "age", 30), ("2", "tags", ["x"])]


def test_a_data_frames_row_numbers_are_not_a_predicate(load, triples):
    assert load(",name,age\n0,Ada,36\n", subject_column="name").ignored_columns == ["column 1"]
    assert triples() == [("Ada", "age", "36")]


def test_a_skipped_field_is_not_read(load, claims):
    load("subject,predicate,value,kind\na,p,1,mammal\n", skip_columns=["kind"])
    assert claims()[0].kind == "fact"


def test_a_rows_namespace_wins_over_the_default(load, claims):
    load("namespace,subject,predicate,value\nown,a,p,1\n,a,p,2\n")
    assert [claim.key.namespace for claim in claims()] == ["own", "n"]


def test_a_row_needs_some_namespace(load):
    with pytest.raises(ValidationError, match=r"namespace: .*claims.csv, line 2"):
        load(HEADER + "a,p,1\n", namespace=None)
    with pytest.raises(RowError, match="line 3: namespace: is empty"):
        load("namespace,subject,predicate,value\nown,a,p,1\n,a,p,2\n", namespace=None)


@pytest.mark.parametrize(
    ("cell", "number"),
    [("0,8", 0.8), (".5", 0.5), ("57%", 0.57), ("12,5 %", 0.125), ("1E-2", 0.01), ("0", 0)],
)
def test_confidence_is_read_as_spreadsheets_write_it(load, claims, cell, number):
    load(f"subject;predicate;value;confidence\na;p;1;{cell}\n")
    assert claims()[0].confidence == number


@pytest.mark.parametrize(
    "cell",
    ["2026-04-03", "2026/4/3", "03.04.2026", "3-Apr-2026", "April 3, 2026", "2026-04-03 2:00+02:00"],
)
def test_a_date_with_one_reading_is_read(load, claims, cell):
    load(f"subject;predicate;value;Valid From\na;p;1;{cell}\n")
    assert claims()[0].validity.valid_from == datetime(2026, 4, 3, tzinfo=timezone.utc)


def test_duplicate_rows_are_each_a_claim(load):
    assert load(HEADER + "a,p,1\n" * 2).claims == 2


def test_a_source_is_written_once_a_file_and_alike_in_every_file(load, memory):
    load("source," + HEADER + "x,a,p,1\ny,a,p,2\nx,b,p,3\n,c,p,4\n")
    load("source," + HEADER + "x,d,p,1\n", "other.csv")
    named = [(source.source_type, source.system, source.actor_id) for source in sources(memory)]
    assert named == [("import", "statefuse", actor) for actor in "xyx"]


def test_the_same_content_adds_nothing_however_it_is_saved(load, memory):
    load(HEADER + 'é,p,"two\nlines"\n')
    digest = memory.materialize().digest
    resaved = 'Title\r\n\r\nValue;Subject;Predicate\r\n"two\r\nlines";é;p\r\n'.encode("utf-16")
    assert load(resaved, "copy.bak") == ImportReport(1, 0, 1, 0, [], "utf-16")
    assert load('[{"subject": "é", "predicate": "p", "value": "two\\nlines"}]', "copy").claims == 0
    assert memory.materialize().digest == digest


def test_another_namespace_or_other_content_adds(load):
    load(HEADER + "a,p,1\n")
    assert load(HEADER + "a,p,1\n", namespace="other").claims == 1
    assert load(HEADER + "a,p,2\n").claims == 1


def test_an_import_is_remembered_by_peers_and_after_erasure(load, memory, tmp_path):
    load("source," + HEADER + "x,a,p,1\nx,b,p,2\n")
    memory.erase(namespace="n", subject="a")
    peer = Memory()
    peer.sync_from(memory)
    assert import_file(peer, tmp_path / "claims.csv", namespace="n").already_imported == 2
    assert peer.get("n", "a", "p").status == "unknown"


@pytest.mark.parametrize(("limit", "size"), [("MAX_BATCH_OPS", 600), ("MAX_BATCH_BYTES", 200_000)])
def test_an_interrupted_import_completes_in_file_order(load, memory, triples, monkeypatch, limit, size):
    monkeypatch.setattr(_loading, limit, size)
    content = "source," + HEADER + "".join(f"s{n // 300 if n % 2 else 0},a{n},p,{n}\n" for n in range(1200))

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(content, progress=interrupt)
    committed = len(triples())
    assert 0 < committed < 1000
    calls = []
    report = load(content, progress=lambda *counts: calls.append(counts))
    assert (report.claims, report.already_imported) == (1200 - committed, committed)
    assert [value for *_, value in triples()] == list(map(str, range(1200)))
    assert [source.actor_id for source in sources(memory)] == ["s0", "s1", "s2", "s3"]
    assert calls == [(0, 1200), (1000, 1200), (1200, 1200)]


def test_long_evidence_that_exceeds_one_batch_is_imported(load, memory, claims):
    report = load("subject,predicate,value,evidence\n" + f"a,p,1,{'e' * 15_900_000}\n" * 5)
    assert report.claims == 5
    assert len(memory.evidence(claims()[-1])[0].content) == 15_900_000


@pytest.mark.parametrize(
    ("field", "options"),
    [
        ("namespace", {"namespace": ""}),
        ("format", {"format": "pdf"}),
        ("format", {"format": "mem0", "columns": {"subject": "user_id"}}),
        ("columns", {"columns": {"Customer": "subject"}}),
        ("columns", {"columns": ["subject"]}),
        ("snapshot", {"snapshot": ""}),
        ("day_first", {"day_first": "yes"}),
        ("encoding", {"encoding": "klingon"}),
        ("encoding", {"encoding": "base64"}),
        ("delimiter", {"delimiter": ";;"}),
        ("source_column", {"source_column": "value"}),
        ("subject_column", {"subject_column": 3}),
        ("skip_columns", {"skip_columns": "value"}),
        ("skip_columns", {"skip_columns": ["value"]}),
        ("skip_columns", {"skip_columns": ["typo"]}),
        ("progress", {"progress": True}),
    ],
)
def test_a_wrong_argument_is_named(load, memory, field, options):
    with pytest.raises(ValidationError) as caught:
        load(HEADER + "a,p,1\n", **options)
    assert caught.value.field == field
    assert not list(memory.ops())


@pytest.mark.parametrize(
    ("name", "cause"), [("no.csv", "No such file"), (".", "folder"), ("x" * 999, "long")]
)
def test_a_file_that_cannot_be_opened_is_the_callers_mistake(memory, tmp_path, name, cause):
    with pytest.raises(UsageError, match=cause):
        import_file(memory, tmp_path / name, namespace="n")


def test_a_json_number_is_a_name_as_it_was_typed(load, triples):
    names = ["1.10", "1.1", "1e3", "1000", "-0", "1" * 40, "1" * 41]
    load("".join(f'{{"subject": {name}, "predicate": 2.50, "value": 1.10}}\n' for name in names), "a.jsonl")
    assert triples() == [(name, "2.50", 1.1) for name in names]
    assert {type(value) for *_, value in triples()} == {float}


def test_a_default_source_fills_in_for_rows_without_one_and_makes_an_import_new(load, memory):
    rows = "subject,predicate,value,source\ns,p,1,\ns,p,2,crm\n"
    assert [load(rows, source=name).claims for name in ("north", "south", "north")] == [2, 2, 0]
    cited = [memory.evidence(claim)[0].source_id for claim in memory.get("n", "s", "p").claims]
    assert [memory.op(each).record.actor_id for each in cited] == ["north", "crm", "south", "crm"]


def test_a_default_source_makes_an_import_new_even_if_no_row_needs_it(load):
    rows = "subject,predicate,value,source\ns,p,1,crm\n"
    assert [load(rows, source=name).claims for name in (None, "south")] == [1, 1]
