"""`AsyncMemory` does what `Memory` does, and leaves the event loop free."""

import asyncio
import inspect
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import wraps

import pytest

from statefuse import AsyncMemory, Memory, State, StoreNotFoundError, ValidationError
from tests.live.kit import DEADLINE, SEAT, keys
from tests.sync.peers import ids, write_batch


def in_loop(test):
    @wraps(test)
    def run(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 2 * DEADLINE))

    return run


def public(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


def test_it_has_every_public_name_of_memory():
    assert public(Memory) - public(AsyncMemory) == set()


def test_every_call_is_awaited_but_those_for_async_with_and_async_for():
    calls = {name for name in public(Memory) if callable(getattr(Memory, name))}
    plain = {name for name in calls if not inspect.iscoroutinefunction(getattr(AsyncMemory, name))}
    assert plain == {"batch", "subscribe", "background_sync", "ops", "step", "document"}


@in_loop
async def test_it_writes_syncs_resolves_and_reopens(tmp_path):
    peer = AsyncMemory(replica_id="b")
    window = await peer.add_claim(*SEAT, "window")
    async with await AsyncMemory.open(tmp_path / "a.db", replica_id="a") as memory:
        await memory.add_claim(*SEAT, "aisle")
        (conflict,) = (await memory.sync(peer)).new_conflicts
        await memory.resolve(conflict, select=window)
    async with await AsyncMemory.open(tmp_path / "a.db") as memory:
        assert (memory.replica_id, (await memory.get(*SEAT)).value) == ("a", "window")


@in_loop
async def test_errors_are_those_of_memory(tmp_path):
    with pytest.raises(StoreNotFoundError):
        await AsyncMemory.open(tmp_path / "a.db", create=False)
    with pytest.raises(ValidationError, match="value"):
        await AsyncMemory().add_claim(*SEAT, float("nan"))
    with pytest.raises(ValidationError, match="options"):
        AsyncMemory(Memory(), replica_id="a")


@in_loop
async def test_ops_and_states_are_iterated_past_one_page():
    write_batch(shared := Memory(), 600)
    shared.add_claim("n", "s0", "p", "rival")
    memory, expected = AsyncMemory(shared), shared.materialize()
    assert [op async for op in memory.ops()] == list(shared.ops())

    state = await memory.materialize()
    await memory.add_claim(*SEAT, "aisle")
    assert public(State) <= public(state)
    assert {key: claims async for key, claims in state.active_claims_by_key} == expected.active_claims_by_key
    assert [conflict async for conflict in state.conflicts] == list(expected.conflicts)
    assert (state.digest, (await state.get(*SEAT)).status) == (expected.digest, "unknown")


@in_loop
async def test_gathered_writes_in_a_batch_commit_together():
    memory = AsyncMemory()
    async with memory.batch():
        written = await asyncio.gather(*(memory.add_claim("n", f"s{i}", "p", i) for i in range(100)))
        assert ((await memory.get("n", "s7", "p")).value, ids(memory.memory)) == (7, set())
    ops = [op async for op in memory.ops()]
    assert ({op.op_id for op in ops}, {op.batch_size for op in ops}) == (set(written), {100})
    assert (await memory.verify()).problems == []


@in_loop
async def test_the_batches_of_two_tasks_are_apart():
    memory = AsyncMemory()

    async def write(subject, last_value):
        async with memory.batch():
            await memory.add_claim("n", subject, "p", 1)
            await memory.add_claim("n", subject, "q", last_value)

    await asyncio.gather(write("good", 1), write("bad", float("nan")), return_exceptions=True)
    assert [op.record.key.subject async for op in memory.ops()] == ["good", "good"]


@in_loop
async def test_a_write_still_queued_when_its_batch_fails_is_not_committed():
    memory, release, loop = AsyncMemory(), threading.Event(), asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(1))
    loop.run_in_executor(None, release.wait, DEADLINE)  # Keeps the write waiting for a thread.
    with pytest.raises(ZeroDivisionError):
        async with memory.batch():
            write = asyncio.create_task(memory.add_claim(*SEAT, "aisle"))
            await asyncio.sleep(0)
            loop.call_soon(release.set)
            raise ZeroDivisionError
    await asyncio.gather(write, return_exceptions=True)
    assert ids(memory.memory) == set()


@in_loop
async def test_a_nested_batch_that_fails_drops_only_its_own_writes():
    memory = AsyncMemory()
    async with memory.batch():
        kept = await memory.add_claim(*SEAT, "aisle")
        with pytest.raises(ZeroDivisionError):
            async with memory.batch():
                await memory.add_claim(*SEAT, "window")
                raise ZeroDivisionError
    assert ids(memory.memory) == {kept}


@in_loop
async def test_a_failed_nested_batch_does_not_drop_the_write_of_another_task():
    memory, opened, written = AsyncMemory(), asyncio.Event(), asyncio.Event()

    async def fail():
        with pytest.raises(ZeroDivisionError):
            async with memory.batch():
                opened.set()
                await asyncio.wait([asyncio.ensure_future(written.wait())], timeout=0.2)
                raise ZeroDivisionError

    async def write():
        await opened.wait()
        claim = await memory.add_claim(*SEAT, "aisle")
        written.set()
        return claim

    async with memory.batch():
        _, claim = await asyncio.gather(fail(), write())
    assert ids(memory.memory) == {claim}


@in_loop
async def test_a_draft_stores_nothing_until_it_is_committed():
    memory = AsyncMemory()
    async with memory.batch(commit=False) as draft:
        await memory.add_claim(*SEAT, "aisle")
    assert ids(memory.memory) == set()
    assert await memory.commit_batch(draft.ops) == 1


@pytest.mark.parametrize("batched", [False, True])
@in_loop
async def test_the_loop_runs_on_while_a_write_waits_for_a_lock(tmp_path, batched):
    async def write_batched():
        async with memory.batch():
            await memory.add_claim(*SEAT, "aisle")

    async with await AsyncMemory.open(tmp_path / "a.db") as memory:
        with closing(sqlite3.connect(tmp_path / "a.db", isolation_level=None)) as rival:
            rival.execute("BEGIN IMMEDIATE")
            write = asyncio.create_task(write_batched() if batched else memory.add_claim(*SEAT, "aisle"))
            for _ in range(20):
                await asyncio.sleep(0.005)
                async with memory.batch():  # Opening one happens in the loop, so must take no lock.
                    pass
            assert not write.done()
            rival.execute("COMMIT")  # Only the loop can let the write through.
        await write
        assert (await memory.get(*SEAT)).value == "aisle"


@in_loop
async def test_an_async_subscriber_runs_in_the_loop_survives_errors_and_is_drained(caplog):
    memory, changes, threads = AsyncMemory(), [], set()

    async def hear(change):
        await asyncio.sleep(0)
        threads.add(threading.current_thread())
        changes.append(change)
        raise ZeroDivisionError

    async with memory.subscribe(hear):
        for value in "aisle", "window":
            await memory.add_claim(*SEAT, value)
    await memory.add_claim(*SEAT, "middle")
    assert (keys(changes), threads) == ([SEAT, SEAT], {threading.current_thread()})
    assert [record.exc_info[0] for record in caplog.records] == [ZeroDivisionError] * 2


@in_loop
async def test_background_sync_brings_a_peers_write_to_a_subscriber():
    memory, peer, changes = AsyncMemory(), AsyncMemory(), asyncio.Queue()
    async with memory.subscribe(changes.put_nowait), memory.background_sync({"peer": peer}):
        await peer.add_claim(*SEAT, "aisle")
        assert keys([await changes.get()]) == [SEAT]
        await memory.add_claim(*SEAT, "window")
    assert (await peer.get(*SEAT)).status == "conflicted"
