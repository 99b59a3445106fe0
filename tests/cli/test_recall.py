import io
import sys
from hashlib import sha256
from pathlib import Path

import pytest

from tests.policy.kit import RULES, TOKEN


def test_text_is_ingested_searched_packed_and_replayed(cli, monkeypatch):
    cli("init a.db")
    assert "Porto" in cli("ingest a.db --namespace n --actor u", "I live in Porto.")
    assert "ingested before" in cli("ingest a.db --namespace n --actor u", "I live in Porto.")
    monkeypatch.setattr(sys, "stdin", io.StringIO("Home: Évora"))
    assert "now in dispute" in cli("ingest a.db - --namespace n --actor u --template", "city=Home: {value}")
    assert "DISPUTED" in cli("search a.db evora --namespace n --reindex")
    assert cli.json("search a.db city --namespace n --as-of 4")[0]["values"] == ["Porto"]

    code, text, note = cli.run("context a.db city --namespace n --caller bot")
    (receipt,) = cli.json("receipts a.db --caller bot")
    assert (code, sha256(text.encode()).hexdigest()) == (0, receipt["text_hash"])
    assert note.split()[-1] in cli("receipts a.db") and cli("receipts a.db", note.split()[-1]) == text
    cli("erase a.db --namespace n --subject u --reason asked")
    assert "was erased by" in cli.fails(1, "receipts a.db", receipt["receipt_id"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_ingested_however_it_was_saved(cli, encoding):
    cli("init a.db")
    Path("notes.txt").write_text("Hello.\nI live in Évora.\n", encoding, newline="\r\n")
    assert "use --file" in cli.fails(2, "ingest a.db notes.txt --namespace n")
    code, _, err = cli.run("ingest a.db --file notes.txt --namespace n")
    assert (code, "is a guess" in err) == (0, encoding == "cp1252")
    assert cli.json("get a.db n user city")["values"] == ["Évora"]


def test_a_promoted_label_is_enforced(cli):
    Path("p.yaml").write_text(RULES)
    claim = cli.id("add a.db n desk mail a@example.org")
    search = "search a.db desk --namespace n --policy p.yaml --caller bot"
    assert "email" in cli("labels a.db") and "example.org" in cli(search)
    assert "--actor" in cli.fails(2, "labels a.db promote")
    assert cli.json("labels a.db promote --actor lead") == {"changed": 1, "labels": {claim: ["pii"]}}
    assert "[redacted]" in cli(search) and "example.org" not in cli(
        "export a.db --policy p.yaml --caller bot"
    )
    cli("labels a.db remove --label pii --actor lead", claim[-12:])
    assert "(none)" in cli("labels a.db show", claim[-12:])


@pytest.mark.parametrize(
    "command",
    [
        "search a.db x --namespace n",
        "context a.db x --namespace n",
        "export a.db",
        "mcp a.db",
        "serve a.db --port 0",
    ],
)
def test_a_malformed_policy_is_refused_with_its_line(cli, command):
    cli("init a.db")
    Path("p.yaml").write_text("rules:\n  - labels: [pii]\n    action: hide\n")
    assert "--policy: p.yaml, line 3: expected one of deny, redact" in cli.fails(
        2, f"{command} --policy p.yaml"
    )


def test_labels_take_commas_and_an_update_carries_them_over(cli):
    assert cli.json("add a.db n u card 1 --label pii,secret")["record"]["labels"] == ["pii", "secret"]
    assert cli.json("update a.db n u card 2 --label legal")["record"]["labels"] == ["legal", "pii", "secret"]


def test_an_export_warns_of_a_credential(cli):
    cli("add a.db n ci token", TOKEN)
    code, out, err = cli.run("export a.db")
    assert (code, TOKEN in out) == (0, False) and "warning: credentials were withheld from 1 key" in err
    assert TOKEN in cli("export a.db --include-credentials")


def test_an_update_from_a_date_leaves_the_old_value_before_it(cli):
    cli.run("add a.db n ana city Porto")
    cli.run("update a.db n ana city Ghent --valid-from 2020-06-01")
    assert cli.json("get a.db n ana city --valid-at 2020-01-01")["values"] == ["Porto"]
    assert cli.json("get a.db n ana city")["values"] == ["Ghent"]


def test_ingest_creates_its_store_unless_it_fails(cli, tmp_path):
    assert "Porto" in cli("ingest new.db --namespace n --actor u", "I live in Porto.")
    assert cli.json("status new.db")["claims"] == 1
    cli.fails(2, "ingest other.db hello --namespace", "")
    assert not (tmp_path / "other.db").exists()
