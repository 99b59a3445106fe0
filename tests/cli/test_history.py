from pathlib import Path

import pytest
from pycrdt import Doc, Text

CITY = "a.db n office city"


@pytest.fixture(autouse=True)
def derailed(cli):
    cli(f"add {CITY} Porto --replica agent")
    cli("doc a.db n plan --append", "Stay put.")
    assert cli("tag a.db good") == "Tagged position 2 as good.\n"
    cli(f"add {CITY} Atlantis --replica rogue")
    cli("doc a.db n plan --replica rogue --set", "Do not stay put.\n\x1b[2J")


def test_reads_take_as_of(cli):
    assert cli.json(f"get {CITY} --as-of good")["values"] == ["Porto"]
    assert [
        len(cli.json(f"{read} --as-of {at}"))
        for read in ("conflicts a.db", f"history {CITY}")
        for at in (2, 3)
    ] == [0, 1, 1, 2]
    assert cli.json("status a.db --as-of 2000-01-01")["ops"] == 0
    assert "Atlantis" not in cli("export a.db --as-of good") and "Atlantis" in cli("export a.db")
    assert cli("doc a.db n plan --as-of good") == "Stay put.\n"
    assert "--as-of: 'god' is not a tag" in cli.fails(2, f"get {CITY} --as-of god")
    cli("retract a.db", cli.json(f"get {CITY}")["claims"][0]["claim_id"])
    cli("compact a.db")
    assert "a compaction has dropped" in cli.fails(1, f"get {CITY} --as-of good")


def test_the_log_and_tags(cli):
    assert [(row["position"], row["tags"]) for row in cli.json("log a.db --author agent")] == [
        (2, ["good"]),
        (1, []),
    ]
    listed = cli("log a.db --limit 2")
    assert "Atlantis" in listed and listed.endswith("add --as-of 2.\n")
    assert "already tags" in cli.fails(2, "tag a.db good")
    assert cli.json("tag a.db good --replace --at 1")["position"] == 1 and "good" in cli("tag a.db")
    assert cli.json("tag a.db good --drop") == []


def test_diff_and_rollback(cli):
    report = cli("diff a.db good")
    assert "Conflicts opened (1)" in report and "+\\x1b[2J" in report
    assert cli("rollback a.db --to good --dry-run").endswith("This was a dry run.\n")
    assert (
        cli("rollback a.db --to good --author nobody")
        == "There is nothing of the replica nobody to take back.\n"
    )
    assert len(cli.json("rollback a.db --to good --author rogue --reason derailed")["conflicts_closed"]) == 1
    assert cli.json("diff a.db good")["answers"] == [] and cli("doc a.db n plan") == "Stay put.\n"
    assert "needs a point" in cli.fails(2, "diff a.db")


def test_a_branch_is_a_store_for_every_command(cli):
    assert cli("branch a.db create fix --at good") == "Created a.db#fix.\n"
    cli("add a.db#fix n office floor 3")
    assert cli.json("get a.db#fix n office city")["values"] == ["Porto"]
    assert [each["key"]["predicate"] for each in cli.json("diff a.db --peer a.db#fix")["answers"]] == [
        "floor"
    ]
    assert "already a branch" in cli.fails(2, "branch a.db create fix")
    assert "no branch" in cli.fails(2, "branch a.db merge fixx") + cli.fails(1, "add a.db#fixx n s p 1")
    assert "not merged" in cli.fails(1, "branch a.db drop fix")
    assert cli("branch a.db merge fix") == "Merged 1 op from fix.\n"
    assert cli.json("branch a.db drop fix") == []


def test_documents_are_listed_read_by_version_and_exported(cli):
    (first,) = cli.json("doc a.db --as-of good")
    assert cli.json("doc a.db n plan --at-version", first["version"])["content"] == {"text": "Stay put.\n"}
    assert cli("doc a.db n plan --export plan.yjs") == "Do not stay put.\n\\x1b[2J\n"
    (doc := Doc()).apply_update(Path("plan.yjs").read_bytes())
    assert str(doc.get("text", type=Text)).startswith("Do not")
    assert "exists" in cli.fails(1, "doc a.db n plan --export a.db")
    assert "no document" in cli.fails(2, "doc a.db n plann")
    assert "cannot be edited" in cli.fails(1, "doc a.db n plan --as-of good --append more")


def test_every_report_can_be_of_the_past_and_none_writes_there(cli, dispute):
    conflict, aisle = cli.json("conflicts a.db --namespace trip")[0]["conflict_id"], dispute[1]
    cli("tag a.db then")
    reads = "suggest a.db --resolver latest", "sources a.db", f"impact a.db {aisle}", "receipts a.db"
    before = [cli.json(each) for each in reads]
    cli(f"resolve a.db {conflict} --select {aisle} --reason asked")
    cli.run("context a.db seat --namespace trip")
    assert [cli.json(f"{each} --as-of then") for each in reads] == before
    assert all(cli.json(each) != earlier for each, earlier in zip(reads, before, strict=True))
    cli("report a.db then.html --as-of then")
    assert "asked" not in Path("then.html").read_text(encoding="utf-8")
    for write in "suggest a.db --apply", "impact a.db --source chat --retract":
        assert "only reads" in cli.fails(2, f"{write} --as-of then")
