"""Sync over HTTP, with real server and client processes on loopback; and the cost of signing."""

import multiprocessing
import os
import re
import secrets
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from queue import Queue
from statistics import median, quantiles
from time import monotonic, perf_counter, sleep, time

from benchmarks.contenders import StateFuse
from benchmarks.report import duration, verdict
from benchmarks.timing import in_process, medians, seconds
from benchmarks.workloads import NAMESPACE, Workload, new_facts
from statefuse import Memory, SigningKey

_CLIENTS = 20


def measure(folder: Path, size: int, crowd_seconds: float) -> str:
    """Return a table of the figures."""
    os.environ["STATEFUSE_TOKEN"] = secrets.token_urlsafe()
    rows = [["Work", "Target", "Result"], ["---"] * 3]
    rows += [_full_sync(folder, size), _crowd(folder, crowd_seconds), _latency(folder), *_signing(folder)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


@contextmanager
def _serving(store: Path) -> Iterator[str]:
    Memory.open(store).close()
    command = [sys.executable, "-m", "statefuse", "serve", str(store), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            yield next(found[0] for line in server.stdout if (found := re.search(r"http://[\d.:]+\d", line)))
        finally:
            server.terminate()


def _pull_all(peer: str, target: Path, size: int) -> float:
    reports = []
    with Memory.open(target) as memory:
        total = seconds(lambda: reports.append(memory.sync_from(peer)))
    assert reports[0].applied == size
    return total


def _full_sync(folder: Path, size: int) -> list[str]:
    with closing(StateFuse(source := folder / "source.db")) as fuse:
        for batch in Workload("ordered", size).batches():
            fuse.load(batch)
    with _serving(source) as url:
        turns = [(peer, folder / f"copy-{n}.db") for n, peer in enumerate([url, str(source)] * 3)]
        times = [in_process(_pull_all, peer, target, size)[0] for peer, target in turns]
    http, files = median(times[::2]), median(times[1::2])
    result = f"{http / files:.2f}× ({duration(http)} / {duration(files)}){verdict(http / files, 1.5)}"
    return [f"full sync of {size:,} claims over HTTP, against between files", "≤ 1.5×", result]


def _write_and_sync(url: str, path: Path, start: float, length: float) -> tuple[list[str], list[float]]:
    written, times = [], []
    with Memory.open(path, replica_id=path.stem) as memory:
        sleep(max(0, start - time()))
        deadline = monotonic() + length
        while monotonic() < deadline:
            began = perf_counter()
            written.append(memory.add_claim(NAMESPACE, f"{path.stem}-{len(written)}", "status", "new"))
            memory.sync(url)
            times.append(perf_counter() - began)
    return written, times


def _crowd(folder: Path, length: float) -> list[str]:
    paths = [folder / f"client-{number}.db" for number in range(_CLIENTS)]
    with _serving(folder / "crowd.db") as url:
        with ProcessPoolExecutor(_CLIENTS, multiprocessing.get_context("spawn")) as pool:
            start = time() + 15  # By then all have started.
            results = [
                job.result() for job in [pool.submit(_write_and_sync, url, p, start, length) for p in paths]
            ]
        written = {op_id for ids, _ in results for op_id in ids}
        lost = set()
        for path in paths:
            with Memory.open(path) as memory:
                memory.sync_from(url)
                lost |= written - {op.op_id for op in memory.ops()}
    times = [each for _, client_times in results for each in client_times]
    result = (
        f"{len(lost)} lost of {len(written):,}{verdict(len(lost), 0)}; {len(written) / length:.0f} a second, "
        f"median {duration(median(times))}, p99 {duration(quantiles(times, n=100)[98])}"
    )
    return [f"{_CLIENTS} processes each write one claim and sync, for {length:.0f} s", "none lost", result]


def _latency(folder: Path) -> list[str]:
    arrivals: Queue[float] = Queue()
    with (
        _serving(folder / "hub.db") as url,
        closing(StateFuse(folder / "writer.db")) as writer,
        Memory.open(folder / "reader.db") as reader,
        writer.memory.background_sync({"hub": url}),
        reader.background_sync({"hub": url}),
        reader.subscribe(lambda change: arrivals.put(perf_counter())),
    ):
        times = []
        for fact in new_facts("live", 101):
            sleep(0.1)
            began = perf_counter()
            writer.put(fact)
            times.append(arrivals.get(timeout=30) - began)
    result = f"median {duration(median(times))}, p99 {duration(quantiles(times, n=100)[98])}"
    return [
        "a write reaches a live peer through a hub",
        "median < 100 ms",
        result + verdict(median(times), 0.1),
    ]


def _signing(folder: Path) -> list[list[str]]:
    stores = {
        "plain": StateFuse(folder / "plain.db"),
        "signed": StateFuse(folder / "signed.db", SigningKey.generate()),
    }
    batches = list(Workload("ordered", 20_000).batches())
    loads = medians({name: store.load for name, store in stores.items()}, batches)
    pulls = {
        name: _pull_all(store.memory, folder / f"{name}-copy.db", 20_000) for name, store in stores.items()
    }
    writes = medians({name: store.put for name, store in stores.items()}, new_facts("put", 1_000))
    for store in stores.values():
        store.close()
    rows = []
    for work, times, ops in (
        ("one durable write", writes, 1),
        ("load", loads, 1_000),
        ("full sync", pulls, 20_000),
    ):
        ratio, extra = times["signed"] / times["plain"], (times["signed"] - times["plain"]) / ops
        rows.append([f"signed against unsigned: {work}", "", f"{ratio:.2f}×, {duration(extra)} more an op"])
    return rows
