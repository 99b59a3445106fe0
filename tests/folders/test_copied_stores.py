import shutil

import pytest

from statefuse import Memory


@pytest.fixture
def become(monkeypatch):
    def become(user, host):
        monkeypatch.setenv("LOGNAME", user)
        monkeypatch.setattr("platform.node", lambda: host)

    become("first", "laptop")
    return become


@pytest.fixture(params=["a.db", "a.jsonl"])
def store(request, tmp_path, become):
    author(path := tmp_path / "first" / request.param, replica_id="first")
    return path


def author(path, **options):
    with Memory.open(path, **options) as memory:
        return memory.op(memory.add_claim("n", "s", "p", 1)).replica_id


def copied(store):
    return shutil.copytree(store.parent, store.parent.with_name("second")) / store.name


@pytest.mark.parametrize("other", [("second", "laptop"), ("first", "desktop")])
def test_a_copy_takes_a_name_of_its_own_and_says_so_once(other, store, become, caplog):
    copy = copied(store)
    become(*other)
    assert author(copy) == author(copy) != "first"
    assert caplog.text.count("is a copy of a store that writes as 'first'") == 1
    become("first", "laptop")
    shutil.copy(copy, store)
    assert author(store) == "first"


def test_a_given_name_wins_and_a_copy_keeps_it(store, become, caplog):
    copy = copied(store)
    become("second", "desktop")
    assert [author(copy, replica_id="second"), author(copy)] == ["second", "second"]
    assert [author(copy, replica_id="first"), author(copy)] == ["first", "second"]
    assert not caplog.text


def test_a_moved_file_and_a_volume_of_changing_containers_keep_their_name(store, become, caplog):
    moved = copied(store)
    assert author(moved) == "first"
    for host in "c1", "c2":
        become("root", host)
        assert author(moved) == "first"
        with Memory.open(moved) as memory:
            memory.erase(namespace="n", subject="s")
    assert not caplog.text


def test_a_branch_of_a_copy_does_not_write_under_the_first_name(store, become):
    with Memory.open(store) as memory:
        memory.branch("draft")
    assert author(f"{store}#draft") == "first"
    copy = copied(store)
    become("second", "desktop")
    assert author(f"{copy}#draft") == author(copy) == author(f"{copy}#draft") != "first"


def test_copies_of_a_store_with_no_name_get_two(tmp_path, become):
    Memory.open(store := tmp_path / "first" / "a.jsonl").close()
    copy, name = copied(store), author(store)
    become("second", "desktop")
    assert author(copy) != name


def test_a_store_of_the_first_release_keeps_its_name_and_is_then_told_from_a_copy(tmp_path, become):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("statefuse.writes._naming._keys", lambda store: [])
        author(store := tmp_path / "first" / "a.db", replica_id="first")
    assert author(store) == "first"
    copy = copied(store)
    become("second", "desktop")
    assert author(copy) != "first"
