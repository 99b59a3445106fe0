import pytest

from statefuse import Memory, PeerUnavailableError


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


@pytest.mark.parametrize("peer", ["a.db", "./a.db", "link.db", "b.jsonl me=a.db --watch"])
def test_a_store_cannot_sync_with_itself(cli, tmp_path, peer):
    (tmp_path / "link.db").symlink_to("a.db")
    assert "is the store itself" in cli.fails(2, f"sync a.db {peer}")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("b.jsonl c.db", "add --watch"),
        ("b.jsonl --watch --max-ops 1", "--watch: syncs everything"),
        ("x=b.jsonl x=c.db --watch", "x is given twice"),
    ],
)
def test_peers_and_options_that_do_not_go_together_are_refused(cli, arguments, cause):
    assert cause in cli.fails(2, f"sync a.db {arguments}")


@pytest.mark.parametrize("arguments", ["b.jsonl c.db", "c.db b.jsonl"])
def test_clone_takes_the_two_in_either_order(cli, arguments):
    assert cli(f"clone {arguments} --replica copy") == "Cloned 2 ops from b.jsonl into c.db.\n"
    assert cli.json("status c.db")["digest"] == cli.json("status b.jsonl")["digest"]
    assert cli.json("add c.db n s p x")["replica_id"] == "copy"


def test_clone_takes_just_some_namespaces(cli):
    cli("clone b.jsonl c.db --namespace home")
    assert [row["value"] for row in cli.json("export c.db")] == ["red"]


def test_clone_refuses_an_existing_store_and_a_missing_source(cli, tmp_path):
    assert "a.db exists" in cli.fails(2, "clone b.jsonl a.db")
    assert ops(cli) == [1, 2]
    assert "no store at c.db" in cli.fails(1, "clone c.db new/d.db")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(("cut", "code"), [(PeerUnavailableError("gone"), 1), (KeyboardInterrupt(), 130)])
def test_a_clone_that_is_cut_off_says_how_to_resume(cli, monkeypatch, cut, code):
    def one_page(memory, peer, **options):
        sync_from(memory, peer, max_ops=1, **options)
        raise cut

    sync_from = Memory.sync_from
    with monkeypatch.context() as patch:
        patch.setattr(Memory, "sync_from", one_page)
        error = cli.fails(code, "clone b.jsonl c.db --namespace trip --namespace home")
    command = error.partition("resume with: statefuse ")[2]
    assert command == "sync c.db b.jsonl --pull --namespace trip --namespace home\n"
    assert cli(command) == "Received 1 op from b.jsonl.\nOnly these namespaces were synced: trip, home\n"
