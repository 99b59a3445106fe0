"""Importing the packages that only an extra installs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from statefuse.errors import UsageError

# On an older Python these install nothing.
_NEED_3_11 = "haystack", "langgraph", "langmem", "llama-index"


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into a `UsageError` with the command that installs an extra."""
    try:
        yield
    except ImportError as error:
        remedy = f"in a checkout of statefuse, run: pip install '.[{extra}]'"
        if extra in _NEED_3_11 and sys.version_info < (3, 11):
            remedy = f"the extra [{extra}] needs Python 3.11 or later"
        raise UsageError(f"{error.name or 'a package'} cannot be imported ({error}); {remedy}") from error


def require(module: str, extra: str) -> Any:
    """Import a module that an extra installs."""
    with needing(extra):
        return import_module(module)
