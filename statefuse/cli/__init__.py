"""The command line: thin commands over library calls."""

from statefuse.cli._main import main

__all__ = ["main"]
