"""`review export`, `review apply`, `report`, `suggest` and `sources`."""

import json
import shlex
from pathlib import Path

import pytest
from jsonschema import validate

from statefuse.cli._review_views import command_line
from tests.review.sheets import fill
from tests.review.votes import Voting

OWN = """
from statefuse.review import Choice, Resolver

class Last(Resolver):
    name = "last"

    def choose(self, case):
        print("thinking")
        return Choice(case.conflict.candidates[-1].claim_id, 0.8, "\\x1b[2J")

class Broken(Last):
    def choose(self, case):
        raise KeyError("oops")
"""


@pytest.fixture(autouse=True)
def store(cli):
    with Voting.open("a.db") as memory:
        memory.vote("a", one="red", two="red", three="blue")
        memory.vote("b", one="red", two="red", four="red", three="blue")
        memory.vote("c", namespace="other", one=1, five=2)


def test_a_worksheet_goes_out_and_comes_back(cli):
    assert "Exported 2 conflicts" in cli("review export a.db s.csv --namespace n")
    assert "Nothing is filled in" in cli("review apply a.db s.csv")
    fill("s.csv", "a", "blue", choice="x")
    row = fill("s.csv", "b", "blue", choice="perhaps")
    assert "--force" in cli.fails(2, "review export a.db s.csv")
    code, out, _ = cli.run("review apply a.db s.csv --actor ada")
    assert code == 1 and "Applied 1 decision." in out and f"\n{row}    n/b/p  'perhaps'" in out
    fill("s.csv", "b", "blue", choice="x")
    assert "Would apply 1 decision.\nLeft out 1" in cli("review apply a.db s.csv --dry-run")
    cli("add a.db n b p green")
    assert "has changed since the export" in cli("review apply a.db s.csv")
    assert cli.json("get a.db n a p")["conflicts"][0]["resolutions"][0]["actor_id"] == "ada"
    assert cli.json("review export a.db s.csv --force") == {"file": "s.csv", "conflicts": 2}


def test_suggestions_are_listed_applied_and_undone(cli):
    assert 'n/a/p = "red"' in (out := cli("suggest a.db --resolver majority"))
    assert "2 suggestions for 3 conflicts" in out
    assert len(cli.json("suggest a.db --resolver majority --limit 1")) == 1
    sure = "suggest a.db --resolver majority --min-confidence 0.6"
    assert [each["conflict"]["key"]["subject"] for each in cli.json(sure)] == ["b"]
    assert "Would apply 1 suggestion.\nLeft out 1" in cli(sure, "--apply", "--dry-run")
    undo = shlex.split(cli(sure, "--apply").partition("statefuse ")[2])
    assert cli.json("suggest a.db --resolver priority --order five --order three --apply")["applied"] == 2
    assert [cli.json(f"get a.db n {s} p")["values"] for s in "ab"] == [["blue"], ["red"]]
    assert cli(*undo, "--dry-run") == "Would reopen 1 conflict.\n"
    assert (
        cli(*undo) == cli("suggest a.db --undo-resolver priority --namespace n") == "Reopened 1 conflict.\n"
    )
    assert cli.json("status a.db")["conflicts"] == 2


def test_a_resolver_of_ones_own_is_loaded_and_its_faults_are_named(cli):
    Path("own_resolvers.py").write_text(OWN)
    code, out, err = cli.run("suggest a.db --resolver own_resolvers:Last --json")
    assert (code, [each["value"] for each in json.loads(out)]) == (
        0,
        ["blue", "blue", 2],
    ) and "thinking" in err
    assert "\x1b" not in cli.run("suggest a.db --resolver own_resolvers:Last")[1]
    assert "Broken raised KeyError" in cli.fails(1, "suggest a.db --resolver own_resolvers:Broken")
    assert "must be a Resolver" in cli.fails(2, "suggest a.db --resolver os:sep")


def test_sources_show_their_record_in_reviews(cli):
    with Voting.open("a.db") as memory:
        memory.pick(memory.get("n", "b", "p").claims[-1].claim_id)
    _, best, its_predicate, *_ = cli("sources a.db --namespace n --by-predicate").splitlines()
    assert best.startswith("three ") and "1 of 1" in best and its_predicate.startswith("  p ")
    (record,) = cli.json("sources a.db --namespace n --limit 1")
    assert record["source"] == {"source_type": "site", "system": None, "actor_id": "three"}


def test_json_follows_the_schema(cli):
    for command, record in [
        ("review export a.db s.csv", "ReviewFile"),
        ("review apply a.db s.csv", "ApplyReport"),
        ("report a.db r.html", "ReviewFile"),
        ("sources a.db", "SourceReliability"),
        ("suggest a.db", "Suggestion"),
        ("suggest a.db --apply", "ApplyReport"),
    ]:
        printed = cli.json(command)
        validate(printed[0] if isinstance(printed, list) else printed, json.loads(cli("schema", record)))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("review a.db", "needs a terminal; without one, use `statefuse review export"),
        ("review export a.db", "export STORE FILE"),
        ("review a.db export s.csv", "export STORE FILE"),
        ("review a.db --dry-run", "--dry-run: is not an option of `review STORE`"),
        ("review apply a.db s.csv --namespace n", "--namespace: is not an option"),
        ("report a.db a.db", "the store itself"),
        ("suggest a.db --resolver best", "--resolver: must be one of"),
        ("suggest a.db --resolver priority", "--order"),
        ("suggest a.db --model x:y", "--model: is not an option"),
        ("suggest a.db --min-confidence 90", "--min-confidence"),
        ("suggest a.db --undo abc --apply", "undo"),
    ],
)
def test_wrong_usage_names_its_cause(cli, command, cause):
    assert cause in cli.fails(2, command)


def test_a_command_to_copy_is_quoted_and_has_no_password():
    line = command_line("suggest", "postgresql://ada:secret@localhost/db", namespace="a b", app=None)
    assert line == "statefuse suggest postgresql://ada@localhost/db --namespace 'a b'"


def test_suggest_warns_of_a_namespace_or_a_source_that_matches_nothing(cli):
    code, _, err = cli.run("suggest a.db --namespace othre")
    assert (code, err) == (0, 'statefuse: warning: the namespace "othre" has no claims\n')
    code, _, err = cli.run("suggest a.db --resolver priority --order nosuch --order one")
    assert (code, err) == (0, 'statefuse: warning: --order "nosuch" matches no source of these conflicts\n')
    cli("add a.db calm s p red")
    assert cli("suggest a.db --namespace calm") == "No conflicts need review.\n"
