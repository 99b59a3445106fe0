"""Writers that stall, die or lose their connection."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from subprocess import PIPE, Popen
from urllib.parse import quote

import pytest

from statefuse import Memory, StoreError, StoreLockedError
from statefuse.stores._postgres import PostgresStore
from tests.postgres.kit import KEY, cut_off, schema_of, wait_until_blocked


def ids_in(memory):
    return [op.op_id for op in memory.ops()]


@pytest.mark.parametrize("rolls_back", [False, True])
def test_a_reader_skips_nothing_when_a_writer_stalls_before_commit(postgres_url, memory, admin, rolls_back):
    # Under this default, a writer that had waited would not see the commit that it waited for.
    strict = f"{postgres_url}&options={quote('-c default_transaction_isolation=serializable')}"
    first, reader = memory.add_claim(*KEY, "first"), Memory()
    with (
        Memory(PostgresStore(strict)) as slow,
        Memory(PostgresStore(strict)) as quick,
        ThreadPoolExecutor(1) as pool,
    ):
        with suppress(ZeroDivisionError), slow.store.transaction():
            stalled = slow.add_claim(*KEY, "stalled")
            waiting = pool.submit(quick.add_claim, *KEY, "quick")
            wait_until_blocked(admin, quick.store)
            reader.sync_from(memory)
            assert ids_in(reader) == [first]
            if rolls_back:
                raise ZeroDivisionError
        expected = [first, waiting.result()] if rolls_back else [first, stalled, waiting.result()]
    report = reader.sync_from(memory)
    assert (report.applied, report.duplicates) == (len(expected) - 1, 0)
    assert ids_in(reader) == ids_in(memory) == expected
    assert memory.store.head().position == len(expected)


def test_a_stalled_writer_times_out_its_rivals_and_no_other_log(postgres_url, memory):
    impatient = f"{postgres_url}&options={quote('-c lock_timeout=50ms')}"
    with Memory(PostgresStore(impatient)) as rival:
        with memory.store.transaction():
            with pytest.raises(StoreLockedError, match="try again"):
                rival.add_claim(*KEY, "April")
            assert not rival.store.save_checkpoint("slot", {"": b"head"}, 0, None)
            with Memory(PostgresStore(postgres_url + "_other")) as other:
                other.add_claim(*KEY, "June")
        rival.add_claim(*KEY, "May")
    assert memory.get(*KEY).values == ["May"]


def test_four_processes_share_a_new_log_and_one_is_killed_inside_a_commit(postgres_url, pytestconfig):
    with ExitStack() as stack:

        def start(name, batches):
            command = [sys.executable, "-m", "tests.postgres.children", postgres_url, name, str(batches)]
            child = stack.enter_context(
                Popen(command, cwd=pytestconfig.rootpath, stdin=PIPE, stdout=PIPE, text=True)
            )
            stack.callback(child.kill)
            return child

        def acknowledged(child, batches):
            return [op_id for _ in range(batches) for op_id in child.stdout.readline().split()]

        victim, survivors = start("victim", 10), [start(name, 30) for name in "abc"]
        written = acknowledged(victim, 10)
        assert victim.stdout.readline() == "stalled\n"
        victim.kill()
        for child in survivors:
            written += acknowledged(child, 30)

        with Memory(PostgresStore(postgres_url)) as memory:
            written.append(memory.add_claim(*KEY, "after"))
            assert sorted(ids_in(memory)) == sorted(written)
            assert memory.verify().problems == []
        assert [int(child.communicate("\n")[0]) for child in survivors] == [301] * 3


def test_a_read_or_a_write_after_a_lost_connection_just_works(memory, admin):
    april = memory.add_claim(*KEY, "April")
    cut_off(admin, memory.store)
    assert memory.get(*KEY).value == "April"
    cut_off(admin, memory.store)
    may = memory.update_claim(*KEY, "May")
    assert ids_in(memory) == [april, may]
    assert memory.store._run("SHOW synchronous_commit") != [("off",)]


@pytest.mark.parametrize("claims_after", [0, 1, 20])
def test_a_write_that_is_cut_off_raises_and_can_be_repeated(memory, admin, claims_after):
    with pytest.raises(StoreError, match="may or may not have committed"), memory.store.transaction():
        memory.add_claim(*KEY, "April", idempotency_key="once")
        with memory.batch():
            for number in range(claims_after):
                memory.add_claim(*KEY, number)
            cut_off(admin, memory.store)
    assert memory.status().ops == 0
    april = memory.add_claim(*KEY, "April", idempotency_key="once")
    assert ids_in(memory) == [april]


def test_calls_fail_while_the_server_refuses_and_work_once_it_is_back(memory, role, admin):
    name, url = role
    admin.execute(f"GRANT pg_read_all_data, pg_write_all_data TO {name}")
    with Memory(PostgresStore(url)) as client:
        admin.execute(f"ALTER ROLE {name} NOLOGIN")
        cut_off(admin, client.store)
        for call in client.status, lambda: client.add_claim(*KEY, "April"):
            with pytest.raises(StoreError, match="check that the server is up"):
                call()
        admin.execute(f"ALTER ROLE {name} LOGIN")
        client.add_claim(*KEY, "May")
    assert memory.get(*KEY).values == ["May"]


def test_a_new_connection_does_not_carry_on_in_another_log(postgres_url, memory, admin):
    cut_off(admin, memory.store)
    admin.execute(f"DROP SCHEMA {schema_of(postgres_url)} CASCADE")
    PostgresStore(postgres_url).close()
    for _ in range(2):
        with pytest.raises(StoreError, match="another log"):
            memory.add_claim(*KEY, "April")


def test_a_transaction_that_swallows_an_error_does_not_seem_to_commit(memory, admin):
    admin.execute("ALTER TABLE statefuse_checkpoints ADD CHECK (false)")
    with pytest.raises(StoreError, match="nothing was written"), memory.store.transaction():
        memory.add_claim(*KEY, "April")
        assert not memory.store.save_checkpoint("slot", {"": b"head"}, 0, None)
    assert memory.status().ops == 0
