"""Cursors save work, and a peer that is no longer the same log costs nothing but a comparison."""

import shutil
from itertools import count

import pytest

from statefuse import InMemoryStore, Memory, StoreError, StoreNotFoundError
from statefuse.stores import Commit
from tests.ops.forging import TIME, forge
from tests.sync.peers import fill, filled, holding, ids, pages, write_batch

suffixes = pytest.mark.parametrize("suffix", [".db", ".jsonl"])


@suffixes
def test_a_cursor_survives_a_restart_of_both_ends(tmp_path, suffix):
    here, there = tmp_path / f"a{suffix}", tmp_path / f"b{suffix}"
    for number, size in enumerate([5, 2, 0]):
        with Memory.open(there) as peer:
            fill(peer, size, f"r{number}-")
        with Memory.open(here) as memory:
            report = memory.sync_from(there)
        assert (report.applied, report.duplicates) == (size, 0)


def test_a_pull_that_finds_nothing_writes_nothing(tmp_path):
    peer, path = filled(3), tmp_path / "a.jsonl"
    with Memory.open(path) as memory:
        memory.sync_from(peer)
        before = path.read_bytes()
        memory.sync_from(peer)
    assert path.read_bytes() == before


def test_a_damaged_cursor_is_as_good_as_none():
    peer, memory = filled(3), Memory()
    memory.sync_from(peer)
    ((key, _),) = memory.store.notes("cursor", b"", 10)
    with memory.store.transaction():
        memory.store.write(Commit(notes={("cursor", key): b"\xc1"}))
    fill(peer, 1, "late")
    report = memory.sync_from(peer)
    assert (report.applied, report.duplicates) == (1, 3)


@suffixes
@pytest.mark.parametrize("size", [3, 300], ids=["offering all ids", "reconciling"])
@pytest.mark.parametrize("written_after", [1, 4, 9], ids=["short of", "up to", "past the cursor"])
@pytest.mark.parametrize("hub_drives", [False, True])
def test_everyone_has_everything_after_a_hub_is_restored(tmp_path, suffix, size, written_after, hub_drives):
    path, backup, spoke = tmp_path / f"hub{suffix}", tmp_path / "backup", Memory()
    with Memory.open(path) as hub:
        everything = write_batch(hub, size)
    shutil.copy(path, backup)
    with Memory.open(path) as hub:
        everything += fill(hub, 2, "lost") + fill(spoke, 2, "spoke")
        spoke.sync(hub)
        spoke.sync(hub)

    shutil.copy(backup, path)
    with Memory.open(path) as hub:
        everything += fill(hub, written_after, "new")
        hub.sync(spoke) if hub_drives else spoke.sync(hub)
        assert ids(hub) == ids(spoke) == set(everything)


@suffixes
def test_writes_in_two_copies_of_one_file_both_survive(tmp_path, suffix):
    paths, memory = [tmp_path / f"a{suffix}", tmp_path / f"copy{suffix}"], Memory()
    with Memory.open(paths[0], replica_id="a") as original:
        fill(original, 2)
    shutil.copy(*paths)
    for path in paths:
        with Memory.open(path, replica_id="a") as each:
            each.add_claim("n", "seat", "is", path.stem)

    for path in *paths, paths[0]:
        memory.sync(path)
    for path in paths:
        with Memory.open(path) as each:
            assert sorted(each.get("n", "seat", "is").values) == ["a", "copy"]
            assert each.status().digest == memory.status().digest


@suffixes
def test_a_peer_that_was_replaced_by_a_new_store_is_read_from_its_start(tmp_path, suffix):
    path, memory = tmp_path / f"a{suffix}", Memory()
    for name in "old", "new":
        path.unlink(missing_ok=True)
        with Memory.open(path) as peer:
            fill(peer, 3, name)
        assert memory.sync_from(path).applied == 3


def test_a_missing_peer_is_an_error_and_is_not_created(tmp_path):
    with pytest.raises(StoreNotFoundError):
        Memory().sync(tmp_path / "typo.db")
    assert list(tmp_path.iterdir()) == []


@pytest.fixture(scope="module")
def many_ops():
    return [forge({"s": f"s{index}", "p": "p", "v": 1}, time=TIME + index) for index in range(3000)]


def lacking(ops, absent):
    (memory := Memory()).commit_batch(op for index, op in enumerate(ops) if index not in absent)
    return memory


@pytest.mark.parametrize("absent", [set(), {0}, {2999}, {7, 8, 1023, 1024, 2500}])
def test_strangers_that_nearly_agree_find_the_difference_without_listing_all_ids(many_ops, absent):
    memory, peer = lacking(many_ops, absent), holding(*many_ops[::-1])
    fill(memory, 2, "own")
    report = memory.sync_from(peer)
    assert (report.applied, report.duplicates) == (len(absent), 0)
    assert report.bytes_received + report.bytes_sent < 3000 * 28 / 6
    assert memory.sync_from(peer).bytes_received < 200


@pytest.mark.parametrize(
    ("absent", "max_ops"),
    [(range(0, 3000, 2), None), (range(0, 3000, 2), 700), (range(2705, 3000, 30), 3)],
    ids=["more gaps than fit in a request", "those in pages", "few gaps in small pages"],
)
def test_reconciliation_finds_every_gap(many_ops, absent, max_ops):
    memory = lacking(many_ops, absent)
    applied = [each.applied for each in pages(memory, holding(*many_ops), max_ops=max_ops)]
    assert sum(applied) == len(absent)
    assert max(applied) <= (max_ops or len(absent))
    assert ids(memory) == {op.op_id for op in many_ops}


class CrashingStore(InMemoryStore):
    """Fails just before or just after one write."""

    steps_left = -1

    def step(self):
        self.steps_left -= 1
        if self.steps_left == -1:
            raise StoreError("crashed")

    def write(self, commit):
        self.step()
        super().write(commit)
        self.step()


def test_a_crash_at_each_storage_step_of_a_pull_loses_and_repeats_nothing():
    peer = Memory()
    for number in range(50):
        write_batch(peer, 10, f"b{number}-")

    for step in count():
        store = CrashingStore()
        store.steps_left = step
        try:
            list(pages(Memory(store), peer, max_ops=100))
            break
        except StoreError:
            held = store.head().position
        assert held % 100 == 0
        report = (memory := Memory(store)).sync_from(peer)
        assert (report.applied, report.duplicates) == (500 - held, 0)
        assert list(memory.ops()) == list(peer.ops())
    assert step == 10
