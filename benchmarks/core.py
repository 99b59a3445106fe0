"""Reads, writes and sync, for one workload at one size. Times are in seconds."""

import gc
import multiprocessing
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import count
from multiprocessing.synchronize import Event
from pathlib import Path
from statistics import median

from benchmarks.contenders import LangGraph, Loro, Pycrdt, StateFuse
from benchmarks.timing import in_process, medians, seconds
from benchmarks.workloads import NAMESPACE, Fact, Workload, new_facts
from statefuse import Memory, Op

Figures = dict[str, dict[str, float]]

_DIFFERENCE = 100


def measure(workload: Workload, folder: Path, rounds: int) -> Figures:
    """Return each figure for each contender."""
    figures, (ours, theirs, replica), strays = _bulk(workload, folder, rounds)
    figures |= _crdt_figures(workload, figures, ours, replica)
    figures |= _first_contact(ours, replica, strays)
    with closing(StateFuse(ours)) as fuse, closing(LangGraph(theirs)) as graph:
        sample = workload.sample(5_000)
        figures["get, new key"] = medians({"statefuse": fuse.get, "langgraph": graph.get}, sample)
        figures["get, read before"] = medians({"statefuse": fuse.get, "langgraph": graph.get}, sample)
        figures["write"] = medians({"statefuse": fuse.put, "langgraph": graph.put}, new_facts("put", 2_000))
        fuse.load(fact._replace(value="rival") for fact in sample[:50])  # So that there are 50 to list.
        fuse.memory.materialize()
        figures["review"] = medians({"statefuse": partial(_review, fuse)}, sample[50:350])
    return figures


def _bulk(workload: Workload, folder: Path, rounds: int) -> tuple[Figures, list[Path], list[Op]]:
    """Load, sync and verify, each in a process of its own, keeping the median of the rounds."""
    results: dict[tuple[str, str], list[float]] = {}
    for _ in range(rounds):
        for file in folder.iterdir():
            file.unlink()
        ours, theirs, replica = paths = [folder / f"{name}.db" for name in ("ours", "theirs", "replica")]
        (load, strays), load_peak = in_process(_load, StateFuse, ours, workload)
        (their_load, _), _ = in_process(_load, LangGraph, theirs, workload)
        (sync, wire), sync_peak = in_process(_full_sync, ours, replica, workload.size)
        for figure, contender, value in [
            ("load", "statefuse", load),
            ("load", "langgraph", their_load),
            ("full sync", "statefuse", sync),
            ("full sync", "langgraph", their_load),
            ("full sync bytes", "statefuse", wire),
            ("load peak", "statefuse", load_peak),
            ("sync peak", "statefuse", sync_peak),
            ("file bytes", "statefuse", ours.stat().st_size),
            ("file bytes", "langgraph", theirs.stat().st_size),
        ]:
            results.setdefault((figure, contender), []).append(value)
    verify, verify_peak = in_process(_verify, ours)
    figures: Figures = {"verify": {"statefuse": verify}, "verify peak": {"statefuse": verify_peak}}
    for (figure, contender), values in results.items():
        figures.setdefault(figure, {})[contender] = median(values)
    return figures, paths, strays


def _load(kind: type[StateFuse | LangGraph], path: Path, workload: Workload) -> tuple[float, list[Op]]:
    """Time the batches and the closing, which folds them. Also make ops whose ids fall all over the log."""
    store, elsewhere, total = kind(path), Memory(replica_id="agent-b"), 0.0
    for number, batch in enumerate(workload.batches()):
        total += seconds(store.load, batch)
        while elsewhere.store.head().position * workload.size < (number + 1) * len(batch) * _DIFFERENCE:
            elsewhere.add_claim(NAMESPACE, f"stray-{elsewhere.store.head().position}", "status", "new")
    return total + seconds(store.close), list(elsewhere.ops())


def _full_sync(source: Path, target: Path, size: int) -> tuple[float, int]:
    reports = []
    with Memory.open(source) as sender:
        receiver = Memory.open(target)
        total = seconds(lambda: reports.append(receiver.sync_from(sender))) + seconds(receiver.close)
    assert reports[0].applied == size
    return total, reports[0].bytes_received + reports[0].bytes_sent


def _verify(path: Path) -> float:
    reports = []
    with Memory.open(path) as memory:
        total = seconds(lambda: reports.append(memory.verify()))
    assert reports[0].ok
    return total


def _crdt_figures(workload: Workload, figures: Figures, ours: Path, replica: Path) -> Figures:
    first = next(workload.facts())
    opening, pulling = {}, {}
    for name, kind in ("pycrdt", Pycrdt), ("loro", Loro):
        (opening[name], pulling[name], figures["full sync bytes"][name]), _ = in_process(
            _crdt, kind, workload
        )

    def open_and_get(fact: Fact) -> None:
        with closing(StateFuse(ours)) as fuse:
            fuse.get(fact)

    opening |= medians({"statefuse": open_and_get}, [first] * 51)
    with _written_to(ours):
        opening |= medians({"busy": open_and_get}, [first] * 51)
    with closing(StateFuse(ours)) as sender, Memory.open(replica) as receiver:
        receiver.sync_from(sender.memory)
        times = []
        for number in range(51):
            sender.load(new_facts(f"pull{number}", _DIFFERENCE))
            times.append(seconds(receiver.sync_from, sender.memory))
        assert receiver.status().digest == sender.memory.status().digest
    return {"open": opening, "pull": pulling | {"statefuse": median(times)}}


@contextmanager
def _written_to(path: Path) -> Iterator[None]:
    """Have another process write to a store for as long as the block lasts."""
    spawn = multiprocessing.get_context("spawn")
    started, stop = spawn.Event(), spawn.Event()
    (writer := spawn.Process(target=_keep_writing, args=(path, started, stop))).start()
    try:
        assert started.wait(60)
        yield
    finally:
        stop.set()
        writer.join()


def _keep_writing(path: Path, started: Event, stop: Event) -> None:
    with closing(StateFuse(path)) as fuse:
        for number in count():
            fuse.put(*new_facts(f"busy{number}", 1))
            started.set()
            if stop.is_set():
                return


def _crdt(kind: type[Pycrdt | Loro], workload: Workload) -> tuple[float, float, int]:
    """Return the times to open and read, and to pull 100 new values, and the size of the whole."""
    sender = kind()
    for batch in workload.batches():
        sender.load(batch)
    saved, first = sender.save(), next(workload.facts())
    opened, opening = [], []
    for _ in range(3):
        opened.clear()
        gc.collect()
        opening.append(seconds(lambda: (opened.append(kind(saved)), opened[0].get(first))))
    pulling = []
    for number in range(21):
        sender.load(facts := new_facts(f"pull{number}", _DIFFERENCE))
        pulling.append(seconds(opened[0].pull, sender))
        opened[0].get(facts[-1])
    return median(opening), median(pulling), len(saved)


def _first_contact(ours: Path, replica: Path, strays: list[Op]) -> Figures:
    """The replica has never been pulled from, so there is no cursor."""
    with Memory.open(replica) as sender, Memory.open(ours) as receiver:
        sender.commit_batch(strays)
        reports = []
        total = seconds(lambda: reports.append(receiver.sync_from(sender)))
    assert reports[0].applied == _DIFFERENCE
    wire = reports[0].bytes_received + reports[0].bytes_sent
    return {"first contact": {"statefuse": total}, "first contact bytes": {"statefuse": wire}}


def _review(fuse: StateFuse, fact: Fact) -> None:
    fuse.put(fact._replace(value="rival"))
    assert len(fuse.memory.materialize().conflicts[:50]) == 50


def jsonl_appends(folder: Path, sizes: list[int]) -> list[float]:
    """Return the median time of one durable append to JSONL stores of each size."""
    stores = {str(size): StateFuse(folder / f"{size}.jsonl") for size in sizes}
    for size, store in stores.items():
        for batch in Workload("ordered", int(size)).batches():
            store.load(batch)
    times = medians({size: store.put for size, store in stores.items()}, new_facts("put", 1_000))
    for store in stores.values():
        store.close()
    return list(times.values())
