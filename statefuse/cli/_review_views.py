"""Showing one conflict to decide, and what became of many decisions."""

import shlex
import shutil
import textwrap
from collections.abc import Sequence

from statefuse.cli._locations import named
from statefuse.cli._terminal import say, show_table
from statefuse.review import Brief, Option, Skipped, percent, some_of
from statefuse.wording import clipped, counted, escaped, short, spelled

SIDES_PER_PAGE = 9

_LONGEST = 300
_SKIPPED_LISTED = 50


def say_wrapped(text: str, first: str = "") -> None:
    """Print a paragraph that fits the terminal, hanging from `first`."""
    width = max(shutil.get_terminal_size().columns - 1, len(first) + 10)
    wrapper = textwrap.TextWrapper(width, first, " " * len(first), break_on_hyphens=False)
    for line in wrapper.wrap(escaped(text)):
        say(line)


def show_brief(brief: Brief, left: int, start: int) -> None:
    """Print a conflict, with one page of its sides numbered from 1."""
    conflict, suggestion = brief.conflict, brief.suggestion
    say()
    say_wrapped(f"{conflict.key}  ({conflict.status}, {short(conflict.conflict_id)}, {left:,} left)", "== ")
    for note in filter(None, [conflict.reason, *brief.decisions]):
        say_wrapped(clipped(note, _LONGEST), "   ")
    say()
    page = brief.options[start : start + SIDES_PER_PAGE]
    for number, option in enumerate(page, 1):
        _show_option(number, option, quotes=2 if len(page) < 4 else 1)
    if len(page) < len(brief.options):
        say_wrapped(f"Sides {start + 1} to {start + len(page)} of {len(brief.options):,}; m shows more.")
    say()
    if suggestion:
        value = clipped(spelled(suggestion.value), _LONGEST)
        say_wrapped(f"Suggested: {value}, {percent(suggestion.confidence)}. {suggestion.reason}")
    else:
        say_wrapped("No suggestion.")


def _show_option(number: int, option: Option, quotes: int) -> None:
    remarks = [option.scope, option.verdict and f"{option.verdict} earlier", "suggested" * option.suggested]
    tags = "".join(f"  [{remark}]" for remark in remarks if remark)
    say_wrapped(clipped(spelled(option.claim.value), _LONGEST) + tags, f"{number}  ")
    say_wrapped(f"{counted(len(option.sources), 'source')}: {some_of(option.sources, 3)}", "   ")
    say_wrapped(some_of([clipped(each, _LONGEST) for each in option.evidence], quotes, " | "), "   ")


def show_skipped(skipped: Sequence[Skipped]) -> None:
    """Print the decisions that were not committed."""
    if not skipped:
        return
    rows = [(str(each.row or ""), str(each.key or ""), each.reason) for each in skipped[:_SKIPPED_LISTED]]
    say(f"Skipped {len(skipped):,}:")
    say()
    show_table(["Row", "Key", "Why"], rows)
    if len(rows) < len(skipped):
        say(f"and {len(skipped) - len(rows):,} more; --json lists all.")


def command_line(*words: str, **options: str | None) -> str:
    """Return a command to copy, with those of the options that are set, and with no password."""
    line = ["statefuse", *words]
    for name, value in options.items():
        if value is not None:
            line += [f"--{name.replace('_', '-')}", value]
    return shlex.join(named(word) if "://" in word else word for word in line)
