"""Printing for people. All text is escaped here, and none of it is read as markup.

Rich is imported only when it is needed, as it is slow to load.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from statefuse.cli._locations import without_passwords
from statefuse.wording import escaped

# A table's cell is a line, or a list of lines.
Cell = str | list[str]

_UNBOUNDED = 100_000
_NARROWEST = 60


def say(line: str = "") -> None:
    """Print a line."""
    print(escaped(line))


def complain(line: str) -> None:
    """Print a line on stderr."""
    print(f"statefuse: {escaped(without_passwords(line))}", file=sys.stderr)


def confirmed(question: str) -> bool:
    """Ask on stderr, and tell whether the answer is yes."""
    print(f"{escaped(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def show_fields(fields: Iterable[tuple[str, str]], indent: str = "") -> None:
    """Print names beside their values, leaving out those that are empty."""
    shown = [(name, value) for name, value in fields if value]
    width = max((len(name) for name, _ in shown), default=0)
    for name, value in shown:
        say(f"{indent}{name:<{width}}  {value}")


def show_table(headers: Sequence[str], rows: Sequence[Sequence[Cell]], *, whole: int = 1) -> None:
    """Print a table, less its empty columns. The first `whole` columns are never wrapped or cut."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    filled = [index for index in range(len(headers)) if any(row[index] for row in rows)]
    table = Table(box=None, pad_edge=False, header_style="bold")
    for index in filled:
        table.add_column(headers[index], no_wrap=index < whole, overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell_text(row[index])) for index in filled))
    console = Console(width=_width(), height=1)
    with console.capture() as capture:
        console.print(table)
    for line in capture.get().splitlines():
        print(line.rstrip())


def _cell_text(cell: Cell) -> str:
    text = "\n".join(map(escaped, [cell] if isinstance(cell, str) else cell))
    # Replace what stdout cannot write before the columns are measured.
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _width() -> int:
    if not sys.stdout.isatty() and "COLUMNS" not in os.environ:
        return _UNBOUNDED  # A pipe has no edge, and `grep` cannot find a word that was wrapped.
    return max(shutil.get_terminal_size().columns, _NARROWEST)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """Yield a `progress` callback that draws on stderr, or None if that is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
