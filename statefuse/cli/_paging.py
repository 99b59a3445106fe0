"""Showing a long list a page at a time."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from statefuse.cli._terminal import say
from statefuse.wording import counted

PAGE = 20

Item = TypeVar("Item")


def show_page(
    items: Sequence[Item], noun: str, limit: int | None, offset: int, show: Callable[[Sequence[Item]], None]
) -> None:
    """Print one page with `show`, and if that is not all, how to see more."""
    page = items[offset:][: PAGE if limit is None else limit]
    if page:
        show(page)
    if len(page) < len(items):
        say()
        say(place_in_list(len(page), offset, len(items), noun))


def place_in_list(shown: int, offset: int, total: int, noun: str) -> str:
    """Say how much of a list was shown."""
    end = offset + shown
    more = f" {total - end:,} more: add --offset {end}, or --json for all." if end < total else ""
    part = "" if shown == total else f"{shown:,} of "
    return f"{part}{counted(total, noun)}.{more}"
