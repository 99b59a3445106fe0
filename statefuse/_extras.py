"""Importing the packages that only an extra installs."""

from importlib import import_module
from typing import Any

from statefuse.errors import UsageError


def require(module: str, extra: str) -> Any:
    """Import a module, or raise `UsageError` with the command that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        remedy = f"in a checkout of statefuse, run: pip install '.[{extra}]'"
        raise UsageError(f"{module} cannot be imported ({error}); {remedy}") from error
