"""`list`, and schemas, guards and expiry from the command line."""

from pathlib import Path

import pytest


@pytest.fixture
def crm(cli):
    for claim in "Acme plan pro", "Acme owner =Ida", "Bolt plan pro", "Bolt plan free":
        cli(f"add a.db crm {claim}")


def test_list_answers_the_first_questions(cli, crm):
    assert cli("list a.db").split() == ["Namespace", "Keys", "Conflicts", "crm", "3", "1"]
    assert [each["key"]["predicate"] for each in cli.json("list a.db crm Acme")] == ["owner", "plan"]
    assert cli("list a.db crm --predicate plan --value free --csv").splitlines()[1:] == [
        "crm,Bolt,plan,pro,conflicted",
        "crm,Bolt,plan,free,conflicted",
    ]
    assert '"""=Ida"""' in cli("list a.db crm Acme --csv")
    assert cli.json("list a.db crm --subjects --prefix B") == [{"name": "Bolt", "keys": 1, "conflicts": 1}]
    assert "--after Acme --after plan," in cli("list a.db crm --limit 2")
    assert "Acme" not in cli("list a.db crm --after Acme --after plan")
    assert "namespace" in cli.fails(2, "list a.db --value pro")


def test_get_names_near_keys(cli, crm):
    assert "Did you mean crm/Acme/plan, crm/Acme/owner?" in cli("get a.db crm acme plans")
    assert "Did you mean" not in cli("get a.db crm Zygote plan")


def test_check_fails_while_conflicts_match(cli, crm):
    assert [cli.run(f"conflicts a.db --check --predicate {each}")[0] for each in ("plan", "owner")] == [1, 0]
    assert "no claim has a confidence" in cli("suggest a.db --resolver confidence --why-not")


def test_values_are_read_by_the_schema(cli):
    cli("add a.db crm Old seats many")
    assert "schema" in cli("declare a.db crm seats --schema", '{"type": "integer"}')
    cli("add a.db crm Acme seats 2")
    assert cli.json("list a.db crm --predicate seats --value 2")[0]["values"] == [2]
    assert "integer" in cli.fails(2, "add a.db crm Acme seats two")
    assert "invalid" in cli("get a.db crm Old seats")


def test_app_loads_guards(cli):
    Path("small_claims.py").write_text(
        "from statefuse.guards import max_size\napp = {'guards': [max_size(4)]}"
    )
    assert "limit is 4" in cli.fails(2, "add a.db n s p longer --app small_claims:app")


def test_ttl_and_purge(cli):
    assert cli.json("add a.db n s now x --ttl 8h")["record"]["validity"]["valid_until"]
    assert "--ttl" in cli.fails(2, "add a.db n s now x --ttl 8h --valid-from 2020-01-01")
    cli("add a.db n s old x --valid-until 2020-01-01")
    assert cli("purge a.db --older-than 30d --dry-run") == "Would erase 1 claim.\n"
    assert cli.json("purge a.db --older-than 30d --yes")["claims"] == 1


@pytest.mark.parametrize("name", ["guards", "checks", "one"])
def test_bare_guards_are_not_taken_for_detectors(cli, name):
    Path("bare_guards.py").write_text(
        "from statefuse.guards import max_size\n"
        "one = max_size(4)\nchecks = [one]\nguards = [lambda claim: one(claim)]"
    )
    assert "limit is 4" in cli.fails(2, f"add a.db n s p longer --app bare_guards:{name}")


def test_list_points_out_a_mistyped_name(cli, crm):
    assert cli("list a.db crm acme") == "Nothing matches. Did you mean Acme?\n"
    assert "Nothing is known in cmr" in cli("list a.db cmr Acme")
    assert cli("list a.db crm Acme --value none") == "Nothing matches.\n"
