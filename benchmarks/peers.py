"""Sync over HTTP, with real server and client processes on loopback; and the cost of signing."""

import json
import os
import secrets
import subprocess
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from benchmarks.contenders import StateFuse
from benchmarks.hubs import CHECKOUT, python, released_code, serving
from benchmarks.live import counting_requests
from benchmarks.report import duration, verdict
from benchmarks.timing import in_process, medians, seconds
from benchmarks.workloads import NAMESPACE, Workload, new_facts
from statefuse import Memory, SigningKey
from statefuse.server import issue_token

_CLIENTS = 20


def measure(folder: Path, crowd_seconds: float) -> str:
    """Return a table of what small syncs cost."""
    os.environ["STATEFUSE_TOKEN"] = secrets.token_urlsafe()
    return _table([_requests(folder), *_crowds(folder, crowd_seconds)])


def measure_transfers(folder: Path, size: int) -> str:
    """Return a table of what full syncs and signing cost."""
    os.environ["STATEFUSE_TOKEN"] = secrets.token_urlsafe()
    return _table([_full_sync(folder, size), *_signing(folder)])


def _table(rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [["Work", "Target", "Result"], ["---"] * 3, *rows])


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
    with serving(source) as hub:
        turns = [(peer, folder / f"copy-{n}.db") for n, peer in enumerate([hub.url, str(source)] * 3)]
        times = [in_process(_pull_all, peer, target, size)[0] for peer, target in turns]
    http, files = median(times[::2]), median(times[1::2])
    result = f"{http / files:.2f}× ({duration(http)} / {duration(files)}){verdict(http / files, 1.5)}"
    return [f"full sync of {size:,} claims over HTTP, against between files", "≤ 1.5×", result]


def _requests(folder: Path) -> list[str]:
    counts = []
    with serving(store := folder / "few.db") as hub, Memory.open(store) as served, Memory() as client:
        token = issue_token(served, "client").token
        client.sync(hub.url, token=token)
        for turn in range(20):
            for number, memory in enumerate((served, client) * 3):
                memory.add_claim(NAMESPACE, f"{turn} {number}", "status", "new")
            with counting_requests() as requests:
                report = client.sync(hub.url, token=token)
            assert (report.applied, report.sent) == (3, 3)
            counts.append(len(requests))
    return ["most requests for a sync of 3 ops each way", "≤ 2", f"{max(counts)}{verdict(max(counts), 2)}"]


def _crowds(folder: Path, length: float) -> list[list[str]]:
    (ours, about_ours), (theirs, about_theirs) = (
        _crowd(folder / name, code, length)
        for name, code in (("ours", CHECKOUT), ("released", released_code(folder)))
    )
    result = f"{ours / theirs:.1f}× ({ours:.0f} / {theirs:.0f} a second){verdict(10, ours / theirs)}"
    work = f"{_CLIENTS} processes each write one claim and sync, for {length:g} s, against the first release"
    return [
        [work, "≥ 10×", result],
        ["of those, ours", "none lost", about_ours],
        ["the first release's", "", about_theirs],
    ]


def _crowd(folder: Path, code: Path, length: float) -> tuple[float, str]:
    """Return the writes a second, and what else was seen. The hub and its clients run the same code."""
    folder.mkdir()
    script = Path(__file__).with_name("writers.py")
    with (
        serving(folder / "hub.db", code) as hub,
        python(code, script, hub.url, folder, _CLIENTS, length, stdin=subprocess.PIPE) as clients,
    ):
        clients.stdout.readline()
        cpu = hub.cpu()
        print(file=clients.stdin, flush=True)
        results = json.loads(clients.stdout.readline())
        cpu = hub.cpu() - cpu
        (reader := Memory()).sync_from(hub.url)
    written = {op_id for each in results for op_id in each["written"]}
    lost = len(written - {op.op_id for op in reader.ops()})
    times = [time for each in results for time in each["times"]]
    about = (
        f"{lost} lost of {len(written):,}{verdict(lost, 0)}; median {duration(median(times))}, "
        f"p99 {duration(quantiles(times, n=100)[98])}; CPU a write: hub {duration(cpu / len(written))}, "
        f"client {duration(sum(each['cpu'] for each in results) / len(written))}"
    )
    return sum(len(each["times"]) / sum(each["times"]) for each in results), about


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
        limit = 3 if work == "full sync" else None
        result = f"{ratio:.2f}×, {duration(extra)} more an op{verdict(ratio, limit)}"
        rows.append([f"signed against unsigned: {work}", f"≤ {limit}×" if limit else "", result])
    return rows
