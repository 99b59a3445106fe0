import pytest

from statefuse import Memory


def answer(cli, options=""):
    found = cli.json(f"get a.db trip t1 seat {options}")
    return found["status"], found["values"]


def test_one_conflict_is_shown_with_its_evidence_and_sources(cli, dispute):
    conflict, aisle, window = dispute
    printed = cli("conflicts a.db", conflict[-12:])
    for part in f'{aisle[-12:]}  "aisle"', f'{window[-12:]}  "window"', '"Aisle, please."', "chat (cli)":
        assert part in printed
    detail = cli.json("conflicts a.db", conflict[:8])
    assert [each["content"] for each in detail["evidence"]] == ["Aisle, please."]
    assert [each["actor_id"] for each in detail["sources"]] == ["chat"]


def test_select_takes_short_ids_and_records_who_decided(cli, dispute):
    conflict, aisle, window = dispute
    cli(f"resolve a.db {conflict[-12:]} --select {window[-4:]} --reason asked --actor lead")
    assert answer(cli) == ("resolved", ["window"])
    assert cli("conflicts a.db") == "No conflicts need review.\n"
    printed = cli("conflicts a.db", conflict)
    assert f"select by lead\n  keeps {window[-12:]}\n  rejects {aisle[-12:]}\n  reason: asked" in printed
    assert '"aisle"   phone    rejected' in cli("get a.db trip t1 seat")


def test_select_refuses_what_is_not_one_candidate(cli, dispute):
    conflict, aisle, _ = dispute
    other = cli.id("add a.db trip t2 seat aisle")
    assert "not one of the candidates" in cli.fails(2, f"resolve a.db {conflict} --select {other}")
    assert "matches 2 candidates" in cli.fails(2, f"resolve a.db {conflict} --select {aisle[:4]}")
    assert answer(cli)[0] == "conflicted"


def test_repeated_select_is_a_ranking(cli):
    anywhere = cli.id("add a.db trip t1 seat aisle")
    at_night = cli.id("add a.db trip t1 seat window --context when=night")
    conflict = cli.json("conflicts a.db")[0]["conflict_id"]
    cli(f"resolve a.db {conflict} --select {at_night} --select {anywhere}")
    assert answer(cli, "--context when=night")[1] == ["window"]
    assert answer(cli, "--context when=day")[1] == ["aisle"]


@pytest.mark.parametrize(("options", "value"), [("-5", "-5"), ("null --json-value", None)])
def test_a_merge_can_be_retried_though_it_changes_the_conflicts_id(cli, dispute, options, value):
    command = f"resolve a.db {dispute[0][-12:]} --value {options} --idempotency-key k"
    assert cli.id(command) == cli.id(command)
    assert answer(cli) == ("resolved", [value])


def test_a_selection_can_be_retried_after_a_rival_arrives(cli, dispute):
    command = f"resolve a.db {dispute[0][-12:]} --select {dispute[1][-12:]} --idempotency-key k"
    first = cli.id(command)
    cli("add a.db trip t1 seat middle")
    assert cli.id(command) == first


def test_outcomes_defer_preserve_and_reopen(cli, dispute):
    for outcome, status in ("abstain", "deferred"), ("preserve", "resolved"), ("reopen", "reopened"):
        cli(f"resolve a.db {dispute[0]} --outcome {outcome}")
        assert cli.json("conflicts a.db", dispute[0])["status"] == status


def test_a_conflict_that_gained_a_rival_must_be_read_again(cli, dispute):
    cli("add a.db trip t1 seat middle")
    assert "list them again" in cli.fails(2, f"resolve a.db {dispute[0]} --select {dispute[1]}")


@pytest.mark.parametrize(
    ("options", "subjects"),
    [
        ("", ["r1", "t1"]),
        ("--namespace trip", ["t1"]),
        ("--subject r1", ["r1"]),
        ("--class normative", ["r1"]),
        ("--source chat", ["t1"]),
        ("--status resolved", ["d1"]),
        ("--status resolved --status open", ["d1", "r1", "t1"]),
        ("--all", ["d1", "r1", "t1"]),
        ("--all --limit 1 --offset 1", ["r1"]),
    ],
)
def test_conflicts_are_filtered(cli, dispute, options, subjects):
    with Memory.open("a.db") as memory:
        for value in "xy":
            memory.add_claim("rules", "r1", "p", value, kind="policy")
            memory.add_claim("done", "d1", "p", value)
        memory.resolve(memory.conflicts(namespace="done")[0], outcome="preserve")
    assert [each["key"]["subject"] for each in cli.json(f"conflicts a.db {options}")] == subjects


def test_the_table_shows_a_page_and_json_shows_all(cli):
    with Memory.open("a.db") as memory, memory.batch():
        for number in range(2400):
            memory.add_claim("n", f"s{number // 2}", "p", number)
    for options in "", "--namespace n":
        printed = cli(f"conflicts a.db {options}")
        assert printed.count(" open ") == 20
        assert "20 of 1,200 conflicts. 1,180 more: add --offset 20" in printed
    assert "\n10 of 1,200 conflicts.\n" in cli("conflicts a.db --offset 1190")
    assert cli("conflicts a.db --offset 5000").startswith("0 of 1,200 conflicts.\n")
    assert len(cli.json("conflicts a.db")) == 1200


def test_a_merge_gives_the_conflicts_new_id(cli, dispute):
    merge = f"resolve a.db {dispute[0]} --value middle --idempotency-key k"
    printed = cli(merge)
    (conflict,) = cli.json("conflicts a.db --all")
    assert printed.endswith(f"the conflict's id is now {conflict['conflict_id'][-12:]}.\n")
    assert cli.json(merge)["conflict_id"] == conflict["conflict_id"] != dispute[0]
