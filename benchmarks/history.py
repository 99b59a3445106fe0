"""Branches, reads of the past and diffs at two sizes, and opening a much edited document."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from random import Random

from pycrdt import Doc, Text

from benchmarks.report import duration, verdict
from benchmarks.timing import medians, seconds
from benchmarks.workloads import NAMESPACE, Fact, Workload
from statefuse import Memory
from statefuse.documents._yjs import merged

_EDITS = 10_000


def measure(folder: Path, sizes: list[int]) -> str:
    """Return the table, with both sizes taking turns."""
    with ExitStack() as stack:
        built = [_built(folder / f"{size}.db", Workload("ordered", size)) for size in sizes]
        stores = [stack.enter_context(Memory.open(folder / f"{size}.db")) for size in sizes]

        def row(work: str, call: Callable[..., None], count: int) -> str:
            works = {str(at): partial(call, stores[at], built[at]) for at in (0, 1)}
            small, large = medians(works, range(count)).values()
            growth = f"{large / small:.2f}×{verdict(large / small, 2)}"
            return f"| {work} | {duration(small)} | {duration(large)} | {growth} |"

        first = (
            duration(seconds(_get, store, sample, 0)) for store, sample in zip(stores, built, strict=True)
        )
        lines = [
            f"| Work | {sizes[0]:,} ops | {sizes[1]:,} ops | Growth (target ≤ 2×) |",
            "|---|---|---|---|",
            f"| the first `as_of` that a store ever gets | {' | '.join(first)} | |",
            row("`get` as of the middle of the log", _get, 2_000),
            row("open the store, and that `get`", _open_and_get, 100),
            row("branch at the middle, and a first `get` on it", _branch, 100),
            row("`diff` over the last 100 updates", partial(_diff, 100), 20),
            row("`diff` over the last 1,000", partial(_diff, 1_000), 10),
        ]
    return "\n".join([*lines, "", _document(folder / "document.db")])


def _built(path: Path, workload: Workload) -> list[Fact]:
    with Memory.open(path) as memory:
        for batch in workload.batches():
            with memory.batch():
                for fact in batch:
                    memory.add_claim(NAMESPACE, *fact[:3], confidence=fact.confidence)
        memory.tag("middle", at=workload.size // 2)
        for fact in workload.sample(2_000)[:1_000]:
            memory.update_claim(NAMESPACE, *fact[:2], "changed")
    return Workload(workload.name, workload.size // 2).sample(2_500)


def _get(memory: Memory, sample: list[Fact], number: int) -> None:
    fact = sample[number % len(sample)]
    assert memory.get(NAMESPACE, *fact[:2], as_of="middle").value == fact.value


def _open_and_get(memory: Memory, sample: list[Fact], number: int) -> None:
    with Memory.open(memory.store.location) as again:
        _get(again, sample, number)


def _branch(memory: Memory, sample: list[Fact], number: int) -> None:
    assert (
        memory.branch(f"b{number}", at="middle").get(NAMESPACE, *sample[number][:2]).value
        == sample[number].value
    )


def _diff(count: int, memory: Memory, *_: object) -> None:
    assert len(memory.diff(memory.store.head().position - count).answers) == count


def _document(path: Path) -> str:
    chance = Random(0)
    with Memory.open(path) as memory:
        for number in range(_EDITS):
            with memory.document(NAMESPACE, "plan") as doc:
                text = doc.get("text", type=Text)
                text.insert(chance.randint(0, len(text)), f"word{number} ")
                if number % 5 == 0:
                    del text[0:2]
        update = merged([op.record.update for op in memory.ops()])

    def ours(memory: Memory, _: int) -> str:
        with memory.document(NAMESPACE, "plan") as doc:
            return str(doc["text"])

    def theirs(_: int) -> str:
        (doc := Doc()).apply_update(update)
        return str(doc.get("text", type=Text))

    with Memory.open(path) as memory, Memory.open(path.with_name("peer.db")) as peer:
        assert ours(memory, 0) == theirs(0)
        own, plain = medians({"ours": partial(ours, memory), "theirs": theirs}, range(50)).values()
        peer.sync_from(memory)
        cold = seconds(ours, peer, 0)
    return (
        f"A document of {_EDITS:,} edits opens in {own / plain:.2f}× pycrdt's time for its merged update "
        f"({duration(own)} / {duration(plain)}){verdict(own / plain, 3)}. "
        f"The first opening on a new replica takes {cold / plain:.0f}× ({duration(cold)})."
    )
