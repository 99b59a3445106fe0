"""The figures as a Markdown table, each beside its target."""

from collections.abc import Iterator

from benchmarks.core import Figures


def duration(seconds: float) -> str:
    """Show a time with three digits."""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def verdict(value: float, limit: float | None) -> str:
    """Mark a figure that is past its limit."""
    return " **missed**" if limit is not None and value > limit else ""


def _against(figures: Figures, figure: str, peer: str, limit: float | None) -> str:
    ours, theirs = figures[figure]["statefuse"], figures[figure][peer]
    return f"{ours / theirs:.2f}× ({duration(ours)} / {duration(theirs)}){verdict(ours / theirs, limit)}"


def _rows(small: Figures, large: Figures, sizes: list[int]) -> Iterator[list[str]]:
    both = small, large
    for figure, work, limit in [
        ("write", "one durable `add_claim`, against LangGraph's `put`", 1.5),
        ("get, new key", "`get` of a key not read before, against LangGraph's", 1.5),
        ("get, read before", "`get` of a key read before", 1),
        ("load", "load in batches of 1,000, against LangGraph's `batch`", 2),
        ("full sync", "first full sync, against LangGraph's load", 1.5),
    ]:
        yield [work, f"≤ {limit}×", *(_against(each, figure, "langgraph", limit) for each in both)]

    opens = [each["open"] for each in both]
    for ours, work in (
        ("statefuse", "open and first `get`, against pycrdt loading"),
        ("busy", "the same, while another process writes without pause"),
    ):
        faster = [(times["pycrdt"] / times[ours], duration(times["pycrdt"])) for times in opens]
        cells = [f"{ratio:,.0f}× faster (pycrdt {time}){verdict(30, ratio)}" for ratio, time in faster]
        yield [work, "≥ 30× faster", *cells]
    for figure, work in (
        ("open", "open and first `get`"),
        ("review", "write, `materialize()`, first 50 conflicts"),
    ):
        before, after = (each[figure]["statefuse"] for each in both)
        grown = f"{duration(after)}, {after / before:.2f}×{verdict(after / before, 2)}"
        yield [work, "grows ≤ 2×", duration(before), grown]

    pulls = _against(small, "pull", "pycrdt", 3), _against(large, "pull", "pycrdt", 1)
    yield ["pull 100 new ops, against pycrdt in memory", "≤ 3×, then ≤ 1×", *pulls]
    wires = [
        {name: total / size for name, total in each["full sync bytes"].items()}
        for each, size in zip(both, sizes, strict=True)
    ]
    cells = [
        f"{w['statefuse']:.0f} (pycrdt {w['pycrdt']:.0f}){verdict(w['statefuse'], w['pycrdt'])}"
        for w in wires
    ]
    yield ["bytes a claim in a full sync, both directions", "≤ pycrdt", *cells]
    cells = []
    for each, limit in (small, None), (large, 0.01):
        share = each["first contact bytes"]["statefuse"] / each["full sync bytes"]["statefuse"]
        cells.append(f"{share:.2%} in {duration(each['first contact']['statefuse'])}{verdict(share, limit)}")
    yield ["first contact, 100 ops apart: share of a full sync's bytes", "< 1% at the larger size", *cells]
    peaks = [[each[f"{job} peak"]["statefuse"] for job in ("load", "sync", "verify")] for each in both]
    cells = [", ".join(f"{peak:.0f}" for peak in each) + verdict(max(each), 250) for each in peaks]
    yield ["peak MB to load, sync, verify", "< 250", *cells]

    yield ["`verify`", "", *(duration(each["verify"]["statefuse"]) for each in both)]
    files = [(each["file bytes"], size) for each, size in zip(both, sizes, strict=True)]
    yield [
        "bytes a claim on disk",
        "",
        *(f"{f['statefuse'] / n:.0f} (LangGraph {f['langgraph'] / n:.0f})" for f, n in files),
    ]
    cells = [
        f"{duration(each['open']['loro'])}, {duration(each['pull']['loro'])}, {wire['loro']:.0f}"
        for each, wire in zip(both, wires, strict=True)
    ]
    yield ["Loro: open and read, pull 100, bytes a claim", "", *cells]


def table(small: Figures, large: Figures, sizes: list[int]) -> str:
    """Return the table for one workload at two sizes."""
    head = [["Work", "Target", *(f"{size:,} claims" for size in sizes)], ["---"] * 4]
    return "\n".join(f"| {' | '.join(row)} |" for row in [*head, *_rows(small, large, sizes)])
