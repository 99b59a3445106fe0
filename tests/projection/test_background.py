"""Following changes, and the async service."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from statefuse import AsyncMemory, Memory, UsageError
from statefuse.integrations import AdapterError, AsyncProjectionService, SearchRequest
from tests.projection.kit import AsyncAppending, counts, failing


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_following_sees_other_writers_and_outlasts_an_outage(memory, service, index, caplog):
    reports = []
    with service.follow(["n", "m"], on_report=lambda *each: reports.append(each)):
        with Memory.open(memory.store.location) as other:
            other.add_claim("m", "s", "p", 1)
        until(lambda: reports)
        index.fault = failing("put")
        memory.add_claim("n", "s", "p", 2)
        until(lambda: reports[-1][1].failed)
        index.fault = failing()
        until(lambda: index.texts() == ["s p: 2"])
    assert (reports[0][0], counts(reports[0][1])) == ("m", (1, 0, 0, 0, 0))
    assert caplog.text.count("will be retried") == 1


def test_closing_the_memory_projects_its_last_write_and_stops(memory, service, index):
    follower = service.follow("n", on_report=lambda *_: 1 / 0)
    memory.add_claim("n", "s", "p", 1)
    memory.close()
    assert index.texts() == ["s p: 1"] and not follower._thread.is_alive()


def test_many_searches_at_once_do_not_starve_the_loops_own_threads():
    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        memory = AsyncMemory()
        await memory.add_claim("n", "s", "p", 1)
        async with AsyncProjectionService(memory, AsyncAppending()) as service:
            reports = await asyncio.gather(*(service.synchronize("n") for _ in range(100)))
            found = await asyncio.gather(*(service.search(SearchRequest("s", "n")) for _ in range(100)))
        assert sum(each.created for each in reports) == 1 and all(each.claims for each in found)
        with pytest.raises(UsageError, match="closed"):
            await service.synchronize("n")

    asyncio.run(asyncio.wait_for(main(), 60))


def test_a_cancelled_run_stops_and_the_next_goes_on(memory):
    index, started, go_on = AsyncAppending(), Event(), Event()
    index.batch_size = 1
    index.inner.fault = lambda step, _: step == "put" and (started.set(), go_on.wait())
    for subject in "abc":
        memory.add_claim("n", subject, "p", 1)

    async def main():
        async with AsyncProjectionService(memory, index) as service:
            task = asyncio.create_task(service.synchronize("n"))
            await asyncio.to_thread(started.wait)
            task.cancel()
            await asyncio.sleep(0)
            go_on.set()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert counts(await service.synchronize("n")) == (2, 0, 0, 1, 0)

    asyncio.run(main())


@pytest.mark.parametrize("ending", ["cancel", "close"])
def test_the_async_service_follows_until_it_is_ended(memory, ending):
    async def main():
        reports = asyncio.Queue()
        async with AsyncProjectionService(memory, index := AsyncAppending()) as service:
            task = asyncio.create_task(service.follow("n", on_report=lambda _, report: reports.put(report)))
            memory.add_claim("n", "s", "p", 1)
            assert (await reports.get()).created == 1
            index.inner.fault = failing("search")
            with pytest.raises(AdapterError, match="AsyncAppending raised ConnectionError"):
                await service.search(SearchRequest("s", "n"))
            if ending == "cancel":
                task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() == (ending == "cancel")

    asyncio.run(asyncio.wait_for(main(), 60))
