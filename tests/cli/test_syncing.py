import pytest


@pytest.fixture(autouse=True)
def stores(cli):
    cli("add a.db trip t1 seat aisle")
    cli("add b.jsonl trip t1 seat window")
    cli("add b.jsonl home door colour red")


def ops(cli):
    return [cli.json("status", store)["ops"] for store in ("a.db", "b.jsonl")]


def test_sync_goes_both_ways_and_shows_new_conflicts(cli):
    printed = cli("sync a.db b.jsonl")
    assert printed.startswith("Received 2 ops from b.jsonl and sent 1.\n1 new conflict:")
    assert "trip/t1/seat" in printed
    assert cli.json("status a.db")["digest"] == cli.json("status b.jsonl")["digest"]
    assert cli("sync a.db b.jsonl") == "Received 0 ops from b.jsonl and sent 0.\n"


def test_pull_leaves_the_peer_as_it_is(cli):
    cli("sync a.db b.jsonl --pull")
    assert ops(cli) == [3, 2]


def test_a_namespace_limits_both_directions(cli):
    cli("sync a.db b.jsonl --namespace home")
    assert ops(cli) == [2, 2]


@pytest.mark.parametrize("page", ["--max-ops 1", "--max-bytes 1"])
def test_one_page_is_pulled_at_a_time(cli, page):
    assert "The peer has more" in cli(f"sync a.db b.jsonl {page}")
    assert ops(cli) == [2, 2]
    assert cli.json(f"sync a.db b.jsonl {page}")["has_more"] is False
    assert ops(cli) == [3, 2]


def test_a_missing_peer_is_an_error_and_is_not_created(cli, tmp_path):
    assert "no store at c.db" in cli.fails(1, "sync a.db c.db")
    assert not (tmp_path / "c.db").exists()
