import os
from base64 import b64encode
from pathlib import Path

import pytest

from statefuse import (
    CorruptionError,
    FormatError,
    Memory,
    StoreLockedError,
    StoreNotFoundError,
    ValidationError,
    repair,
)
from tests.upkeep.damage import (
    CITY,
    INDEX_DAMAGE,
    OP_DAMAGE,
    PAGE,
    PHONE,
    build,
    change_lines,
    copy_of,
    overwrite,
    pages_of,
    replace_bytes,
    run_sql,
    zero_page,
)
from tests.upkeep.looking import picture, traces


def check_repaired(built):
    with Memory.open(built.path) as memory:
        assert memory.verify().problems == []
        assert picture(memory) == picture(built.peer)
        assert memory.get(*PHONE).status == "unknown"
    assert not list(built.path.parent.glob("*.damaged-*")) + list(built.path.parent.glob("*.new*"))


def check_refused(path, peers=(), where=""):
    before = path.read_bytes()
    with pytest.raises(CorruptionError, match=f"{where}.*could not be recovered"):
        repair(path, peers)
    assert path.read_bytes() == before


def spoil_body(built, index):
    body = built.ops[index].body
    spoiled = body[:-1] + b"?"
    if built.path.suffix == ".jsonl":
        body, spoiled = b64encode(body), b64encode(spoiled)
    replace_bytes(built.path, body, spoiled)


def delete_retraction(path):
    if path.suffix == ".jsonl":
        change_lines(path, lambda lines: lines[:3] + lines[4:])
    else:
        run_sql(path, OP_DAMAGE["deleted retraction"][0])


def test_a_sound_store_keeps_its_ops_its_name_and_its_permissions(path):
    built = build(path, filler=3)
    path.chmod(0o640)
    report = repair(path)
    assert (report.ops, report.refetched, report.lost, report.damaged_copy) == (8, 0, [], None)
    assert path.stat().st_mode & 0o777 == 0o640
    with Memory.open(path) as memory:
        assert (list(memory.ops()), memory.replica_id) == (built.ops, "a")


@pytest.mark.parametrize("index", [1, 3, 4], ids=["claim", "retraction", "last op"])
def test_a_damaged_op_needs_a_peer_and_comes_back_in_its_place(path, index):
    built = build(path)
    spoil_body(built, index)
    check_refused(path, where=f"(op|line) {index + 1}")
    check_refused(path, [Memory()])
    report = repair(path, [Memory(), built.peer])
    assert (report.ops, report.refetched, report.lost) == (5, 1, [])
    check_repaired(built)
    with Memory.open(path) as memory:
        assert list(memory.ops()) == built.ops


@pytest.mark.parametrize("suffix", [".db", ".jsonl"])
def test_a_deleted_retraction_comes_back_from_a_backup(path, tmp_path, suffix):
    built = build(path)
    built.peer.backup(backup := tmp_path / f"backup{suffix}")
    delete_retraction(path)
    check_refused(path)
    assert repair(path, [backup]).refetched == 1
    check_repaired(built)


def test_a_peer_from_before_the_lost_retraction_does_not_let_the_claim_revive(path):
    built = build(path)
    (stale := Memory()).commit_batch(built.ops[:3])
    stale.add_claim("n", "bo", "pet", "dog")
    delete_retraction(path)
    check_refused(path, [stale])


def test_a_peer_that_has_moved_on_fills_the_gap_too(path):
    built = build(path)
    built.peer.add_claim("n", "bo", "pet", "dog")
    delete_retraction(path)
    assert repair(path, [built.peer]).lost == []
    check_repaired(built)


def test_force_accepts_the_loss_names_it_and_keeps_the_damaged_file(path):
    built = build(path)
    spoil_body(built, 4)
    damaged = path.read_bytes()
    report = repair(path, force=True)
    assert (report.ops, report.lost) == (4, ["op 5" if path.suffix == ".db" else "line 5"])
    assert report.damaged_copy == f"{path}.damaged-1"
    assert Path(report.damaged_copy).read_bytes() == damaged
    with Memory.open(path) as memory:
        assert memory.verify().ok
        assert (memory.get(*CITY).value, memory.get(*PHONE).value) == ("Ghent", None)
        assert memory.sync(built.peer).applied == 1
        assert picture(memory) == picture(built.peer)


def test_what_a_forced_repair_lost_comes_back_from_behind_the_cursor(path):
    built = build(path)
    with Memory.open(path) as memory:
        memory.sync(built.peer)
    delete_retraction(path)
    repair(path, force=True)
    with Memory.open(path) as memory:
        assert memory.get(*PHONE).value == "555-0100"  # The price of force.
        memory.sync_from(built.peer)
        assert memory.get(*PHONE).value is None


def test_a_peer_that_compacted_the_damaged_claim_can_still_mend_it(path):
    built = build(path)
    built.peer.update_claim(*CITY, "Oslo")
    built.peer.compact()
    spoil_body(built, 1)
    repair(path, [built.peer])
    check_repaired(built)


def test_a_repair_from_an_old_peer_does_not_bring_back_what_was_erased(path):
    built = build(path)
    stale = copy_of(built.peer)
    with Memory.open(path) as memory:
        memory.erase(claim_ids=[built.ops[2].op_id])
        built.peer.sync_from(memory)
    if path.suffix == ".db":
        run_sql(path, "DELETE FROM statefuse_ops WHERE position = 3")
    else:
        change_lines(path, lambda lines: lines[:2] + lines[3:])
    assert repair(path, [stale]).refetched == 1
    check_repaired(built)
    assert traces(path, "555-0100", "wrong number") == []


@pytest.mark.parametrize("damage", INDEX_DAMAGE)
def test_damage_to_what_is_derived_needs_no_peer(tmp_path, damage):
    built = build(tmp_path / "a.db")
    run_sql(built.path, INDEX_DAMAGE[damage][0])
    assert repair(built.path).refetched == 0
    check_repaired(built)


@pytest.mark.parametrize("damage", OP_DAMAGE)
def test_damage_to_a_row_is_mended_only_with_a_peer(tmp_path, damage):
    built = build(tmp_path / "a.db")
    run_sql(built.path, OP_DAMAGE[damage][0])
    check_refused(built.path)
    assert repair(built.path, [built.peer]).refetched == 1
    check_repaired(built)


@pytest.mark.parametrize(
    "name", ["statefuse_by_topic", "statefuse_links", "statefuse_log", "statefuse_notes"]
)
def test_a_zeroed_page_that_holds_no_op_needs_no_peer(tmp_path, name):
    built = build(tmp_path / "a.db", filler=200)
    zero_page(built.path, pages_of(built.path, name)[-1])
    repair(built.path)
    check_repaired(built)


@pytest.mark.parametrize("which", [1, -1], ids=["first", "later"])
def test_a_zeroed_page_of_ops_is_refetched(tmp_path, which):
    built = build(tmp_path / "a.db", filler=200)
    zero_page(built.path, pages_of(built.path, "statefuse_ops")[which])
    check_refused(built.path)
    assert 0 < repair(built.path, [built.peer]).refetched < 50
    check_repaired(built)


@pytest.mark.parametrize("damage", ["root page", "half", "one page left", "file header"])
def test_a_database_that_is_mostly_gone_is_never_passed_as_whole_and_force_refills_it(tmp_path, damage):
    built = build(path := tmp_path / "a.db", filler=200)
    if damage == "root page":
        zero_page(path, pages_of(path, "statefuse_ops")[0])
    elif damage == "file header":
        overwrite(path, 0, bytes(100))
    else:
        os.truncate(path, path.stat().st_size // 2 if damage == "half" else PAGE)
    with pytest.raises((CorruptionError, FormatError)):
        repair(path)
    repair(path, [built.peer], force=True)
    with Memory.open(path) as memory:
        assert memory.verify().ok
        assert picture(memory) == picture(built.peer)


def test_a_flipped_byte_in_any_part_of_a_retraction_line_is_mended(tmp_path):
    built = build(tmp_path / "a.jsonl")
    good = built.path.read_bytes()
    lines = good.splitlines(keepends=True)
    start = len(b"".join(lines[:3]))
    for at in [*range(start, start + len(lines[3]), 7), start + len(lines[3]) - 1]:
        built.path.write_bytes(good)
        overwrite(built.path, at, bytes([good[at] ^ 4]))
        repair(built.path, [built.peer])
        check_repaired(built)


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: [line.replace(b"Ghent", b"Paris") for line in lines],
        lambda lines: [lines[0], lines[2], lines[1], *lines[3:]],
        lambda lines: [*lines[:3], *lines[2:]],
        lambda lines: [*lines[:2], b"<<<<<<< HEAD\n", *lines[2:]],
        lambda lines: [*lines[:2], lines[2].rstrip(), *lines[3:]],
    ],
    ids=["edited value", "swapped", "repeated", "stray text", "joined"],
)
def test_jsonl_edits_that_lose_no_op_need_no_peer(tmp_path, change):
    built = build(tmp_path / "a.jsonl")
    change_lines(built.path, change)
    with pytest.raises(CorruptionError):
        Memory.open(built.path)
    repair(built.path)
    check_repaired(built)


@pytest.mark.parametrize("first", [0, 2], ids=["start", "middle"])
def test_zeroed_jsonl_lines_are_refetched(tmp_path, first):
    built = build(tmp_path / "a.jsonl")
    lines = built.path.read_bytes().splitlines(keepends=True)
    overwrite(built.path, len(b"".join(lines[:first])), bytes(len(lines[first] + lines[first + 1]) - 1))
    check_refused(built.path)
    assert repair(built.path, [built.peer]).refetched == 2
    check_repaired(built)


def test_a_jsonl_file_cut_short_is_an_earlier_log_that_a_sync_completes(tmp_path):
    built = build(tmp_path / "a.jsonl")
    change_lines(built.path, lambda lines: [*lines[:3], lines[3][:200]])
    report = repair(built.path)
    assert (report.ops, report.lost) == (3, [])
    os.remove(report.damaged_copy)  # It has the unfinished line.
    with Memory.open(built.path) as memory:
        memory.sync(built.peer)
    check_repaired(built)


def test_a_store_that_is_open_for_writing_is_not_repaired(path, memory):
    memory.add_claim(*CITY, "Porto")
    with pytest.raises(StoreLockedError):
        repair(path)
    memory.update_claim(*CITY, "Ghent")
    assert memory.verify().ok


def test_a_missing_or_foreign_file_and_a_lone_peer_are_refused(path):
    with pytest.raises(StoreNotFoundError):
        repair(path)
    path.write_text("name,city\nana,Porto\n" * 20)
    with pytest.raises(FormatError):
        repair(path)
    with pytest.raises(ValidationError, match="peers"):
        repair(path, "peer.db")
    assert path.read_text() == "name,city\nana,Porto\n" * 20
