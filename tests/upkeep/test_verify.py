import re

import msgspec
import pytest

from statefuse import Memory, repair
from statefuse.log._checkpoint import Checkpoint
from tests.upkeep.damage import (
    INDEX_DAMAGE,
    OP_DAMAGE,
    build,
    change_lines,
    pages_of,
    replace_bytes,
    run_sql,
    zero_page,
)

DAMAGE = INDEX_DAMAGE | OP_DAMAGE


def problems(path):
    with Memory.open(path) as memory:
        report = memory.verify()
    assert report.ok == (not report.problems)
    return "\n".join(report.problems)


def test_a_sound_store_is_ok_and_is_left_as_it_was(path):
    build(path, filler=200)
    before, progress = path.read_bytes(), []
    with Memory.open(path) as memory:
        report = memory.verify(progress=lambda *counts: progress.append(counts))
    assert (report.ok, report.ops, report.problems) == (True, 205, [])
    assert progress[-1] == (205, 205)
    assert path.read_bytes() == before


def test_an_empty_store_is_ok(memory):
    assert (memory.verify().ok, memory.verify().ops) == (True, 0)


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_kind_of_damage_to_a_database_is_named(tmp_path, damage):
    script, expected = DAMAGE[damage]
    run_sql(path := build(tmp_path / "a.db").path, script)
    assert re.search(expected, problems(path))


def test_an_erased_body_that_is_back_is_found(tmp_path):
    built = build(tmp_path / "a.db")
    with Memory.open(built.path) as memory:
        memory.erase(claim_ids=[built.ops[1].op_id])
    topic = "'n' || char(31) || 'ana' || char(31) || 'city'"
    run_sql(
        built.path,
        f"UPDATE statefuse_ops SET body = x'{built.ops[1].body.hex()}', topic = {topic} WHERE position = 2",
    )
    assert re.fullmatch("op 2 .* is erased and still has its body", problems(built.path))


def test_a_batch_size_that_would_keep_peers_waiting_is_found(tmp_path):
    path = build(tmp_path / "a.db", filler=3).path
    run_sql(path, "UPDATE statefuse_ops SET batch_size = 7 WHERE position = 6")
    assert "batch" in problems(path)


def test_a_wrong_size_in_a_batch_of_two_is_found_and_repaired(tmp_path):
    with Memory.open(path := tmp_path / "a.db") as memory, memory.batch():
        memory.add_claim("n", "s", "p", 1)
        memory.add_claim("n", "s", "q", 2)
    run_sql(path, "UPDATE statefuse_ops SET batch_size = 255 WHERE position = 1")
    assert "batch" in problems(path)
    repair(path)
    assert Memory().sync_from(path).applied == 2


@pytest.mark.parametrize("name", ["statefuse_ops", "statefuse_by_topic", "statefuse_links"])
def test_a_zeroed_page_is_found(tmp_path, name):
    path = build(tmp_path / "a.db", filler=200).path
    zero_page(path, pages_of(path, name)[-1])
    assert problems(path)


def test_no_more_than_a_hundred_problems_are_listed(tmp_path):
    run_sql(path := build(tmp_path / "a.db", filler=200).path, "UPDATE statefuse_ops SET kind = 'source'")
    assert len(problems(path).splitlines()) == 100


def test_a_checkpoint_that_is_well_formed_and_wrong_is_found(tmp_path):
    with Memory.open(build(tmp_path / "a.db", filler=200).path) as memory:
        checkpoint = Checkpoint(memory.store, b"")
        totals, _ = checkpoint.load()
        wrong = msgspec.structs.replace(totals, active_claims=1)
        assert checkpoint.save(wrong, {}, 0, memory.store.head().generation, None, ())
        assert memory.verify().problems == ["the checkpoint differs from a rebuild"]


def test_a_checkpoint_that_fails_its_checksum_is_only_rebuilt(tmp_path):
    path = build(tmp_path / "a.db", filler=200).path
    run_sql(path, "DELETE FROM statefuse_checkpoints WHERE key LIKE '%s7%'")
    with Memory.open(path) as memory:
        assert memory.verify().ok
        assert len(memory.conflicts()) == 100


@pytest.mark.parametrize(
    ("damage", "expected"),
    [
        (lambda path: replace_bytes(path, b"Ghent", b"Paris"), "line 2 does not match its checksum"),
        (lambda path: change_lines(path, lambda lines: lines[:3] + lines[4:]), "line 4 is out of sequence"),
    ],
    ids=["edited", "deleted"],
)
def test_damage_to_a_jsonl_file_while_it_is_open_is_reported(tmp_path, damage, expected):
    with Memory.open(path := build(tmp_path / "a.jsonl").path) as memory:
        damage(path)
        report = memory.verify()
    assert not report.ok
    assert expected in report.problems[0]


def test_writes_and_an_erasure_during_verification_are_not_damage(memory):
    with memory.batch():
        ids = [memory.add_claim("n", f"s{index}", "p", index) for index in range(2100)]

    def meddle(done, _):
        if done == 2000 and memory.status().ops == 2100:
            memory.retract_claim(ids[-1])
            memory.erase(claim_ids=ids[-2:-1])
            memory.compact()

    assert memory.verify(progress=meddle).problems == []
    assert memory.status().ops == 2102
