"""Reading single keys from a terminal, and leaving it as it was."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from select import select

import typer

from statefuse.wording import escaped

if sys.platform != "win32":
    import termios
    import tty

_END_OF_INPUT = b"", b"\x04"
_UNFINISHED = re.compile(rb"\x1b(O|\[[ -?]*)?")
_ESCAPE_SECONDS = 0.1


class Keyboard:
    """Standard input, which must be a terminal. Its end raises `EOFError`.

    Typer's `getchar` serves on Windows only: elsewhere it drops a key pressed just after the prompt.
    """

    def __init__(self) -> None:
        if sys.platform != "win32":
            self._input = sys.stdin.fileno()
            self._usual = termios.tcgetattr(self._input)

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Take keys at once, and without showing them."""
        try:
            self._set_mode(single_keys=True)
            yield
        finally:
            self._set_mode(single_keys=False)

    def forget(self) -> None:
        """Drop what was typed ahead, so that a key pressed twice does not decide what nobody has read."""
        if sys.platform != "win32":
            termios.tcflush(self._input, termios.TCIFLUSH)

    def key(self, prompt: str) -> str:
        """Wait for a key that types a character, and show it."""
        print(escaped(prompt), end="", flush=True)
        key = ""
        try:
            while not (len(key) == 1 and key.isprintable()):
                key = self._read().lower()
        finally:
            print(escaped(key))
        return key

    def line(self, prompt: str) -> str:
        """Read a line, with the terminal's own editing."""
        self._set_mode(single_keys=False)
        try:
            print(escaped(prompt), end="", flush=True)
            return input().strip()
        finally:
            self._set_mode(single_keys=True)

    def _read(self) -> str:
        if sys.platform == "win32":
            return typer.getchar()
        # Ctrl-C that lands just before a read, or on another thread, would not end it.
        while not select([self._input], [], [], 0.1)[0]:
            pass
        typed = os.read(self._input, 1)
        if typed in _END_OF_INPUT:
            raise EOFError
        # Arrows and the like send several bytes, among them digits and letters.
        while _UNFINISHED.fullmatch(typed) and select([self._input], [], [], _ESCAPE_SECONDS)[0]:
            typed += os.read(self._input, 1) or b"~"
        return typed.decode("ascii", "ignore")

    def _set_mode(self, *, single_keys: bool) -> None:
        if sys.platform != "win32":
            if single_keys:
                tty.setcbreak(self._input, termios.TCSANOW)
            else:
                termios.tcsetattr(self._input, termios.TCSANOW, self._usual)
