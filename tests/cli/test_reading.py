from statefuse import Memory


def test_get_of_a_conflicted_key_shows_both_claims_and_succeeds(cli, dispute):
    conflict, aisle, window = dispute
    assert cli("get a.db trip t1 seat").splitlines() == [
        "trip/t1/seat is conflicted, with 2 values in play",
        "",
        "Claim         Value     Replica",
        f'{aisle[-12:]}  "aisle"   phone',
        f'{window[-12:]}  "window"  laptop',
        "",
        f"Conflict {conflict[-12:]} is open.",
    ]


def test_an_unknown_key_is_not_an_error(cli):
    cli("init a.db")
    assert cli("get a.db n s p") == "n/s/p is unknown\n"
    assert cli("history a.db n s p") == "Nothing was said about n/s/p.\n"
    answer = cli.json("get a.db n s p")
    assert (answer["status"], answer["values"], answer["claims"]) == ("unknown", [], [])
    assert answer["key"] == {"namespace": "n", "subject": "s", "predicate": "p"}


def test_get_reads_at_a_time_and_in_a_context(cli):
    cli("add a.db n s p old --valid-until 2001-01-01")
    cli("add a.db n s p shut --valid-from 2001-01-01 --context region=eu")
    cli("add a.db n s p open --valid-from 2001-01-01 --context region=us")
    assert cli("get a.db n s p").startswith("n/s/p has multiple values (2)")
    assert cli("get a.db n s p --context region=eu").startswith('n/s/p = "shut" (agreed)')
    assert cli.json("get a.db n s p --valid-at 2000-01-01")["values"] == ["old"]


def test_history_shows_an_erased_claim_without_its_value(cli):
    claim = cli.id("add a.db n s p secret")
    cli("update a.db n s p public")
    with Memory.open("a.db") as memory:
        memory.erase(claim_ids=[claim])
    printed = cli("history a.db n s p")
    assert "claim (content dropped)" in printed and "secret" not in printed


def test_status_counts_what_the_store_holds(cli, dispute):
    status = cli.json("status a.db")
    assert (status["ops"], status["claims"], status["conflicts"]) == (4, 2, 1)
    assert cli("status a.db").splitlines() == [
        "Replica    phone",
        "Ops        4 (claim 2, evidence 1, source 1)",
        "Claims     2 active",
        "Conflicts  1 to review (open 1)",
        f"Digest     {status['digest']}",
    ]


def test_status_reports_rules_that_disagree(cli):
    for store, rule in ("a.db", "--multi-valued"), ("b.db", "--compare text"):
        cli(f"init {store}")
        cli(f"declare {store} n p {rule}")
    cli("sync a.db b.db")
    assert cli("status a.db").count("Disputed rule  p in n takes") == 2


def test_get_says_when_claims_apply_only_at_other_times_or_in_other_contexts(cli):
    cli("add a.db n s p old --valid-until 2001-01-01")
    printed = cli("get a.db n s p")
    assert printed.startswith("n/s/p is unknown\nIt has 1 claim, but only at other times;")
    assert "until 2001-01-01" in printed
    cli("add a.db n s q shut --context region=eu")
    assert "only in other contexts" in cli("get a.db n s q --context region=us")
    cli("retract a.db n s p old")
    assert cli("get a.db n s p") == "n/s/p is unknown\nDid you mean n/s/q?\n"


def test_get_groups_many_claims_by_value(cli):
    cli("add a.db n s p late --replica desk")
    for number in range(11):
        cli(f"add a.db n s p early --source site{number % 7}")
    assert cli("get a.db n s p").splitlines()[2:6] == [
        "Value    Claims  Sources",
        '"early"  11      site0, site1, site2, site3, site4 and 2 more',
        '"late"   1       desk',
        "These are 12 claims; --claims lists each with its id.",
    ]
    assert cli("get a.db n s p --claims").count('"early"') == 11


def test_get_pages_its_table_and_not_its_json(cli):
    with Memory.open("a.db") as memory, memory.batch():
        for number in range(25):
            memory.add_claim("n", "s", "p", f"v{number}")
    assert "20 of 25 values. 5 more: add --offset 20" in cli("get a.db n s p")
    rest = cli("get a.db n s p --offset 20 --limit 2")
    assert [line.split()[0] for line in rest.splitlines() if line.startswith('"')] == ['"v20"', '"v21"']
    assert len(cli.json("get a.db n s p --limit 2")["claims"]) == 25


def test_get_explains_a_dispute_whose_winner_is_gone(cli, dispute):
    conflict, aisle, _ = dispute
    resolution = cli.id(f"resolve a.db {conflict} --select {aisle}")
    cli(f"retract a.db {aisle}")
    verdict, why, *_ = cli("get a.db trip t1 seat").splitlines()
    assert verdict == "trip/t1/seat is conflicted, with 1 value in play"
    assert why.startswith(f"The earlier winner is gone, and resolution {resolution[-12:]} had rejected")
