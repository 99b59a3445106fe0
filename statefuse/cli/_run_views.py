"""Showing run streams and their usage."""

from collections.abc import Sequence

from statefuse.cli._terminal import say, show_table
from statefuse.ops.kinds import RunEvent
from statefuse.runs import StreamInfo, Totals, Usage
from statefuse.wording import brief, counted, recorded, short, size_text, spelled


def show_streams(streams: Sequence[StreamInfo]) -> None:
    """Print a row for each stream."""
    rows = [
        (
            each.namespace,
            each.agent,
            each.thread,
            f"{each.seq:,}",
            recorded(each.updated_at),
            f"{len(each.heads)} lines" if each.forked else "",
        )
        for each in streams
    ]
    show_table(["Namespace", "Agent", "Thread", "Steps", "Updated (UTC)", "Forked"], rows, whole=0)


def show_events(events: Sequence[RunEvent]) -> None:
    """Print a row for each event, and what it follows where that is not the row above."""
    rows = []
    for above, event in zip([None, *events], events, strict=False):
        data = [brief(spelled(event.data))] if event.data else []
        data += [] if event.attachment is None else [f"attachment of {size_text(len(event.attachment))}"]
        follows = short(event.follows) if above and event.follows and event.follows != above.event_id else ""
        rows.append((str(event.seq), short(event.event_id), follows, event.kind, event.replica_id, data))
    show_table(["Step", "Event", "Follows", "Kind", "Replica", "Data"], rows, whole=3)


def show_fork(heads: Sequence[RunEvent]) -> None:
    """Say where the lines of a forked stream end, and how to go on."""
    say()
    say(f"This stream has forked into {len(heads)} lines, which end at:")
    for head in heads:
        say(f"  {short(head.event_id)}  step {head.seq}, by {head.replica_id}")
    say("Read one with --step EVENT, or go on with one with --keep EVENT.")


def show_usage(usage: Usage) -> None:
    """Print the sums by model and tool, and what the cost leaves out."""
    total = usage.total
    if not total.calls:
        say("No calls are recorded.")
        return
    named = [*usage.by_model.items(), *((f"{name} (tool)", each) for name, each in usage.by_tool.items())]
    rows = [(name, *_figures(totals)) for name, totals in [*named, ("Total", total)]]
    show_table(["Called", "Calls", "Errors", "Input", "Cached", "Output", "Seconds", "Cost"], rows, whole=0)
    if total.calls_without_price:
        say(f"The cost leaves out {counted(total.calls_without_price, 'call')} with no price; see --prices.")
    if total.calls_without_usage:
        say(f"Tokens are missing for {counted(total.calls_without_usage, 'call')}.")


def _figures(totals: Totals) -> list[str]:
    counts = (
        totals.calls,
        totals.errors,
        totals.input_tokens,
        totals.cached_input_tokens,
        totals.output_tokens,
    )
    partly = "at least " if totals.calls_without_price or totals.calls_without_usage else ""
    cost = (
        "unknown"
        if totals.cost is None
        else f"{partly}{totals.cost:,.{12 if 0 < totals.cost < 1e-5 else 6}f}"
    )
    return [*(f"{count:,}" for count in counts), f"{totals.latency_ms / 1000:,.2f}", cost]
