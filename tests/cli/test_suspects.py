import pytest


@pytest.fixture
def found(cli):
    cli("add a.db crm Nordwind tier gold --replica sales")
    cli("add a.db crm NORDWIND tier silver --replica billing")
    return [each["suspect_id"] for each in cli.json("suspects a.db")]


def test_suspects_are_listed_with_both_sides_and_check_fails_on_them(cli, found):
    out = cli("suspects a.db")
    assert all(each in out for each in [*found, 'crm/Nordwind/tier = "gold"', 'crm/NORDWIND/tier = "silver"'])
    assert cli.run("suspects a.db --check")[0] == 1
    assert cli("suspects a.db --check --min-score 1") == "No suspects.\n"


def test_a_nightly_run_prints_the_command_that_takes_it_back(cli, found):
    assert cli("suspects a.db --apply --dry-run").startswith("Would confirm 1 suspect.")
    undo = cli("suspects a.db --apply").splitlines()[-1].partition("statefuse ")[2]
    assert len(cli.json("conflicts a.db")) == 1 and cli.json("suspects a.db --apply")["applied"] == 0
    assert cli(undo) == "Took back 1 decision.\n" and cli.json("conflicts a.db") == []
    assert "still stands" in cli.fails(2, undo)


def test_suspects_are_confirmed_and_dismissed_by_id(cli, found):
    assert "no suspect" in cli.fails(2, "suspects a.db --confirm", found[0], "--confirm", "0000")
    assert "give one of" in cli.fails(2, "suspects a.db --apply --dismiss", found[0])
    assert cli.json("suspects a.db --confirm", found[1])["applied"] == 1
    assert cli("suspects a.db --dismiss", found[0]) == "Dismissed 1 suspect.\n"
    assert cli.json("suspects a.db") == [] and len(cli.json("conflicts a.db")) == 1


def test_get_marks_a_doubted_value_and_shows_its_rival(cli, found):
    out = cli("get a.db crm Nordwind tier")
    assert "but doubted" in out and 'may contradict crm/NORDWIND/tier = "silver"' in out
    assert [each["suspect_id"] for each in cli.json("get a.db crm Nordwind tier")["suspects"]] == found[1:]
    cli("suspects a.db --dismiss", found[0])
    assert "doubted" not in cli("get a.db crm Nordwind tier")


def test_a_sync_reports_the_suspects_that_it_brought_when_asked(cli, found):
    for store in "b.db", "c.db":
        cli("init", store)
    assert "2 new suspects" in cli("sync b.db a.db --suspects")
    assert cli.json("sync b.db a.db --suspects")["new_suspects"] == []
    assert "suspect" not in cli("sync c.db a.db")
