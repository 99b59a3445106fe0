"""What other tools save. The files in exports/ were written by those tools."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import pytest

from statefuse import FormatError, UsageError, ValidationError
from statefuse.formats import RowError, import_file

EXPORTS = Path(__file__).with_name("exports")
ACME = [("Acme", "seats", "42"), ("Acme", "postcode", "01234"), ("Acme", "since", "2020-02-01")]
NOTES = "# Memory\n## Ana\n- City: {}\n- Role: engineer\n- Likes jazz\n- Is kind\n## Bo\n- {}\n"

# What stays, what only the first export has, and what only the second has.
SOURCES = {
    "mem0-{}.json": (
        [("bo", "memory", "Is on call")],
        [("ana", "memory", "Lives in São Paulo"), ("ana", "memory", "Likes tea")],
        [("ana", "memory", "Lives in Porto"), ("bo", "memory", "Plays chess")],
    ),
    "langgraph-{}.sql": (
        [("bo", "role", {"title": "engineer", "level": 3})],
        [("/users/ana", "home", {"city": "São Paulo"}), ("/users/ana", "drink", "Likes tea")],
        [("/users/ana", "home", {"city": "Porto"}), ("bo", "game", "Plays chess")],
    ),
    "mcp-{}.jsonl": (
        [
            *[("Ana", "type", "person"), ("Acme", "type", "company"), ("Bolt", "type", "company")],
            *[("Ana", "observation", "Likes tea"), ("Ana", "works_at", "Acme")],
        ],
        [("Ana", "observation", "Lives in São Paulo"), ("Ana", "works_at", "Bolt")],
        [("Ana", "observation", "Lives in Porto"), ("Acme", "observation", "Makes anvils")],
    ),
    "letta-{}.af": (
        [("helper", "system prompt", "Help."), ("helper", "persona", "I am brief.")],
        [("helper", "human", "Ana lives in São Paulo."), ("helper", "drink", "Tea")],
        [("helper", "human", "Ana lives in Porto."), ("helper", "game", "Chess")],
    ),
    "sheet-{}.xlsx": (
        ACME,
        [("Ana", "city", "São Paulo"), ("Ana", "drink", "tea")],
        [("Ana", "city", "Porto"), ("Bo", "game", "chess")],
    ),
    "markdown-{}.md": (
        [("Ana", "Role", "engineer"), ("Ana", "note", "Likes jazz"), ("Ana", "note", "Is kind")],
        [("Ana", "City", "São Paulo"), ("Bo", "Drink", "tea")],
        [("Ana", "City", "Porto"), ("Bo", "note", "Plays chess")],
    ),
}


@pytest.fixture
def export(tmp_path):
    def export(name):
        path = tmp_path / name.replace(".sql", ".db")
        if name.endswith(".sql"):
            with closing(sqlite3.connect(path)) as database:
                database.executescript((EXPORTS / name).read_text("utf-8"))
        elif name.endswith(".md"):
            path.write_text(
                NOTES.format(*(("São Paulo", "Drink: tea") if "1" in name else ("Porto", "Plays chess"))),
                "utf-8",
            )
        return path if path.exists() else EXPORTS / name

    return export


def alike(one, other):
    return sorted(map(repr, one)) == sorted(map(repr, other))


@pytest.mark.parametrize("name", SOURCES)
def test_each_source_is_imported_changed_and_imported_again(memory, triples, export, name):
    kept, before, after = SOURCES[name]
    report = import_file(memory, first := export(name.format(1)), namespace="n", snapshot="s")
    assert report.format == name.partition("-")[0].replace("sheet", "xlsx")
    assert alike(triples(), kept + before) and memory.conflicts() == []
    assert import_file(memory, first, namespace="n", snapshot="s").claims == 0
    report = import_file(memory, export(name.format(2)), namespace="n", snapshot="s")
    assert (report.claims, report.replaced, report.retracted, report.already_imported) == (2, 1, 1, len(kept))
    assert alike(triples(), kept + after) and memory.conflicts() == []


@pytest.mark.parametrize("name", [name.format(1) for name in SOURCES if not name.endswith(".md")])
def test_a_file_is_known_by_its_shape_whatever_it_is_called(load, memory, triples, export, name):
    load(content := export(name).read_bytes(), "download")
    assert alike(triples(), [each for part in SOURCES[name.replace("1", "{}")][:2] for each in part])
    assert load(content, "again").claims == 0


@pytest.mark.parametrize("name", ["mem0-1.json", "letta-1.af", "mcp-1.jsonl", "sheet-1.xlsx"])
def test_a_cut_off_export_is_refused(load, memory, name):
    with pytest.raises(FormatError):
        load((EXPORTS / name).read_bytes()[:-30], name)
    assert not list(memory.ops())


def test_a_mem0_memory_keeps_its_owner_time_and_id(memory):
    import_file(memory, EXPORTS / "mem0-1.json", namespace="n")
    saved = next(
        each for each in json.loads((EXPORTS / "mem0-1.json").read_bytes())["results"] if each["metadata"]
    )
    claim = next(each for each in memory.get("n", "ana", "memory").claims if each.value == saved["memory"])
    assert claim.metadata == {key: value for key, value in saved.items() if key not in ("memory", "hash")}
    (evidence,) = memory.evidence(claim)
    assert (evidence.pointer, memory.op(evidence.source_id).record.actor_id) == (
        f"mem0-1.json#{saved['id']}",
        "mem0",
    )
    days = "2026-01-31T23:00", "2026-02-01"
    assert [memory.get("n", "bo", "memory", valid_at=day).values for day in days] == [["Is on call"], []]


def test_the_same_memories_in_another_wrapping_are_unchanged(load):
    def again(content, name):
        report = load(json.dumps(content), "a.json", snapshot=name)
        return report.claims, report.retracted

    for name in "mem0-1.json", "mcp-1.jsonl", "letta-1.af":
        load((EXPORTS / name).read_bytes(), name, snapshot=name[:3])
    assert again(json.loads((EXPORTS / "mem0-1.json").read_bytes())["results"], "mem") == (0, 0)
    assert again(json.loads((EXPORTS / "mcp-graph.json").read_bytes()), "mcp") == (0, 0)
    report = load(json.dumps((EXPORTS / "letta-1.af").read_text("utf-8")), "a.af", snapshot="let")
    assert (report.claims, report.already_imported, report.skipped) == (0, 4, {"messages": 1})


def test_an_older_agent_file_has_its_blocks_inside(load, triples):
    agent = {
        "name": "a",
        "core_memory": [{"label": "human", "value": "Ana"}],
        "messages": [{}, {}],
        "tools": [{}],
    }
    assert load(json.dumps(agent), "a.json").skipped == {"messages": 2, "tools": 1}
    assert triples() == [("a", "human", "Ana")]


def test_a_declared_rule_is_kept(memory):
    memory.declare_predicate("n", "works_at", compare="text")
    import_file(memory, EXPORTS / "mcp-1.jsonl", namespace="n")
    assert [each.key.predicate for each in memory.conflicts()] == ["works_at"]


@pytest.mark.parametrize(
    ("format", "content", "cause"),
    [
        ("mem0", '{"results": [{"text": "x"}]}', "no field `memory`"),
        ("mcp", '{"type": "entity", "name": "a"}\n{"type": "other"}', "line 2: is not as mcp writes it"),
        ("mcp", '{"entities": [{"name": "a", "observations": "x"}]}', "observations"),
        ("letta", '{"agents": [{"name": "a", "block_ids": ["b"]}]}', "which is missing"),
        ("letta", '{"agents": 3}', "Expected `array`"),
        ("langgraph", "text", "not read as a LangGraph store"),
        ("xlsx", "text", "not an .xlsx workbook"),
    ],
)
def test_a_named_format_overrides_and_refuses_another_shape(load, memory, format, content, cause):
    with pytest.raises(FormatError, match=cause):
        load(content, "a.csv", format=format)
    assert not list(memory.ops())


def test_a_workbook_cites_its_cells_and_counts_other_sheets(memory):
    path = EXPORTS / "sheet-1.xlsx"
    assert import_file(memory, path, namespace="n").skipped == {"sheets": 1}
    (claim,) = memory.get("n", "Acme", "seats", valid_at="2026-03-04").claims
    assert claim.validity.valid_from == datetime(2026, 3, 4, tzinfo=timezone.utc)
    assert memory.evidence(claim)[0].pointer == "sheet-1.xlsx#Facts:4"
    with pytest.raises(RowError, match="sheet Read me, line 1: the header has no column"):
        import_file(memory, path, namespace="n", table="Read me")
    with pytest.raises(ValidationError, match="it has 'Read me', 'Facts'"):
        import_file(memory, path, namespace="n", table="Typo")


def test_records_are_found_inside_a_wrapper(load, memory, claims, triples):
    row = {"subject": "a", "predicate": "p", "object": 1}
    assert load(json.dumps({"data": {"items": [row]}, "links": [1, 2]}), "a.json").skipped == {"links": 2}
    assert memory.evidence(claims()[0])[0].pointer == "a.json#data.items[0]"
    both = json.dumps({"old": [row], "new": [row | {"object": 2}]})
    with pytest.raises(RowError, match="has records in 'old', 'new'; choose with --table"):
        load(both, "b.json")
    load(both, "b.json", table="new")
    load('{"people": [{"name": "b", "age": 3}]}', "c.json", subject_column="name")
    assert triples() == [("a", "p", 1), ("a", "p", 2), ("b", "age", 3)]


def test_object_is_a_value_unless_there_is_one(load, triples):
    load("Subject,Predicate,Object\na,p,1\n")
    assert load("subject,predicate,object,value\nb,p,x,2\n", "b.csv").ignored_columns == ["object"]
    assert triples() == [("a", "p", "1"), ("b", "p", "2")]


def test_columns_can_be_mapped(load, claims, triples):
    mapping = {"subject": "Customer", "predicate": "field", "object": "Kind", "valid_from": "since"}
    assert load(
        "Customer,Field,Kind,Since,Subject\nAcme,plan,pro,2026-01-01,x\n", columns=mapping
    ).ignored_columns == ["Subject"]
    load("name,since,age\nAda,2026-01-01,36\n", subject_column="name", columns={"valid_from": "since"})
    assert triples() == [("Acme", "plan", "pro"), ("Ada", "age", "36")]
    assert {claim.validity.valid_from.year for claim in claims()} == {2026}
    with pytest.raises(RowError, match="no column 'since'"):
        load("Customer,Field,Kind\nAcme,plan,pro\n", columns=mapping)


@pytest.mark.parametrize(
    ("cells", "day_first", "first"),
    [
        (["04/03/2026", "", "25/03/2026"], None, "2026-03-04 00:00"),
        (["4/3/2026 9:30 PM", "3/25/2026"], None, "2026-04-03 21:30"),
        (["04-03-2026"], True, "2026-03-04 00:00"),
        (["04/03/2026 12:05 am"], False, "2026-04-03 00:05"),
        (["03/03/2026"], None, "2026-03-03 00:00"),
    ],
)
def test_other_rows_or_an_option_say_whether_the_day_comes_first(load, claims, cells, day_first, first):
    load(
        "subject,predicate,value,valid_from\n" + "".join(f"a,p,1,{cell}\n" for cell in cells),
        day_first=day_first,
    )
    assert f"{claims()[0].validity.valid_from:%Y-%m-%d %H:%M}" == first


def test_dates_in_both_orders_are_refused(load):
    with pytest.raises(RowError, match="line 3: valid_from: '03/25/2026' cannot have the day first"):
        load("subject,predicate,value,valid_from\na,p,1,25/03/2026\na,p,1,03/25/2026\n")


MARKDOWN = """\
---
name: Ana
tags: [tea, no]
zip: 01234
---
# Notes
Met in May, and as she put it at the
time: never again.
<!-- a comment -->

## Work
**Role:** engineer
**Team**: storage, and
sometimes search

- See https://example.com/a
- Decision: ship
- Decision: wait
- Languages:
  - Rust
  - Go
- Bo
  - Desk: 4

### Empty
### Tools
| Tool | Version |
|---|---|
| git | 2.40 |

```sh
# Not: a heading
```
"""


def test_markdown_becomes_pairs_lists_and_notes(load, memory, claims, triples):
    assert load(MARKDOWN, "MEMORY.md").skipped == {"comments": 1, "empty sections": 1}
    assert triples() == [
        *[("Ana", "name", "Ana"), ("Ana", "tags", "tea"), ("Ana", "tags", "no"), ("Ana", "zip", "01234")],
        ("Ana", "note", "Met in May, and as she put it at the time: never again."),
        *[("Work", "Role", "engineer"), ("Work", "Team", "storage, and sometimes search")],
        *[
            ("Work", "note", "See https://example.com/a"),
            ("Work", "Decision", "ship"),
            ("Work", "Decision", "wait"),
        ],
        *[("Work", "Languages", "Rust"), ("Work", "Languages", "Go")],
        *[("Work", "note", "Bo"), ("Work / Bo", "Desk", "4")],
        *[("Work / Tools", "git", "2.40"), ("Work / Tools", "note", "# Not: a heading")],
    ]
    assert memory.conflicts() == []
    assert [memory.evidence(claims()[at])[0].pointer for at in (3, 6)] == ["MEMORY.md:4", "MEMORY.md:13"]


def test_front_matter_that_is_not_yaml_is_kept_as_text(load, triples):
    load("---\ntype: user\nabout: a rule: be brief\n---\n", "a.md")
    assert triples() == [("a", "type", "user"), ("a", "about", "a rule: be brief")]


def test_a_folder_is_read_whole_and_its_files_do_not_share_sections(memory, triples, tmp_path):
    with pytest.raises(UsageError, match="has no records"):
        import_file(memory, tmp_path, namespace="n")
    files = {
        "people/ana.md": "## Work\nRole: a",
        "bo.md": "# Bo\n## Work\nRole: b",
        ".git/x.md": "x",
        "a.png": "",
    }
    for name, text in (files | {"rows.csv": "subject,predicate,value\ns,p,1", "new.md": ""}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert import_file(memory, tmp_path, namespace="n", snapshot="s").skipped == {"other files": 1}
    assert triples() == [("Bo / Work", "Role", "b"), ("s", "p", "1"), ("people/ana / Work", "Role", "a")]
    (tmp_path / "bo.md").unlink()
    (tmp_path / "settings.json").write_text('{"theme": "dark"}')
    with pytest.raises(RowError, match=r"settings\.json"):
        import_file(memory, tmp_path, namespace="n", snapshot="s")
    assert len(triples()) == 3
    assert import_file(memory, tmp_path, namespace="other", format="markdown").claims == 1
