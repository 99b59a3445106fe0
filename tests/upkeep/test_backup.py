import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from statefuse import CorruptionError, Memory, ValidationError
from tests.ops.forging import forge
from tests.sync.peers import fill, holding, write_batch
from tests.upkeep.damage import CITY, OP_DAMAGE, PHONE, build, run_sql
from tests.upkeep.looking import picture, traces


@pytest.fixture(params=[".db", ".jsonl"])
def target(request, tmp_path):
    return tmp_path / "backups" / f"copy{request.param}"


def test_a_backup_is_one_file_with_the_same_log_name_and_quarantine(memory, target):
    write_batch(memory, 3)
    memory.sync_from(holding(forge({"s": ""})))
    assert memory.backup(target) == 3
    assert list(target.parent.iterdir()) == [target]
    with Memory.open(target) as copy:
        assert list(copy.ops()) == list(memory.ops())
        assert copy.replica_id == "a"
        assert copy.quarantine() == memory.quarantine() != []


def test_claims_that_ended_in_the_commit_that_brought_them_stay_ended(memory, target):
    with memory.batch():
        memory.retract_claim(memory.add_claim(*PHONE, "555-0100"))
        memory.add_claim(*CITY, "Porto")
        memory.update_claim(*CITY, "Ghent")
    memory.backup(target)
    with Memory.open(target) as copy:
        assert (copy.get(*PHONE).values, copy.get(*CITY).values) == ([], ["Ghent"])
        assert copy.verify().ok


def test_a_backup_during_writes_has_all_earlier_ones_and_only_whole_batches(path, memory, target):
    started, stop = Event(), Event()

    def write():
        for number in range(100):
            with memory.batch():
                for index in range(5):
                    memory.add_claim("n", f"batch{number}", f"p{index}", index)
            if number == 10:
                started.set()
            if stop.is_set():
                return

    with ThreadPoolExecutor() as pool, Memory.open(path) as reader:
        writing = pool.submit(write)
        assert started.wait(60)
        copied = reader.backup(target)
        stop.set()
        writing.result()
    with Memory.open(target) as copy:
        assert copied >= 55
        assert list(copy.ops()) == list(memory.ops())[:copied]
        assert set(Counter(op.record.key.subject for op in copy.ops()).values()) == {5}
        assert copy.verify().ok


def test_an_erasure_during_a_backup_reaches_the_copy(memory, target):
    first = memory.add_claim(*PHONE, "topsecret-number")
    fill(memory, 3)

    def erase_once_it_is_copied(done, _):
        if done == 2:
            memory.erase(claim_ids=[first])

    assert memory.backup(target, progress=erase_once_it_is_copied) == 5
    assert traces(target, "topsecret-number") == []
    with Memory.open(target) as copy:
        assert picture(copy) == picture(memory)
        assert copy.verify().ok


def test_a_backup_never_overwrites(path, memory):
    memory.add_claim(*CITY, "Porto")
    with pytest.raises(ValidationError, match="never overwrites"):
        memory.backup(path)
    assert memory.get(*CITY).value == "Porto"


@pytest.mark.parametrize("damage", OP_DAMAGE)
def test_damage_is_not_copied_into_a_backup_that_looks_sound(tmp_path, target, damage):
    run_sql(path := build(tmp_path / "a.db").path, OP_DAMAGE[damage][0])
    with Memory.open(path) as memory, pytest.raises(CorruptionError):
        memory.backup(target)
    assert list(target.parent.iterdir()) == []


def test_a_restored_store_gets_back_its_own_later_writes_from_a_peer(path, memory, tmp_path):
    peer = Memory()
    fill(memory, 2, "early")
    memory.sync(peer)
    memory.backup(backup := tmp_path / f"backup{path.suffix}")
    fill(memory, 2, "late")
    memory.sync(peer)
    memory.close()
    shutil.copyfile(backup, path)
    with Memory.open(path) as restored:
        fill(restored, 3, "after")
        report = restored.sync(peer)
        assert (report.applied, report.sent) == (2, 3)
        assert picture(restored) == picture(peer)
