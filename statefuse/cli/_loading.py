"""Options of the form `module:name`, which run the user's own code."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import Any

from statefuse.errors import UsageError, ValidationError


def load_named(spec: str, field: str, example: str) -> Any:
    """Import the module, from the current folder too, and return the object."""
    module, _, name = spec.partition(":")
    if module.endswith(".py") or not all(part.isidentifier() for part in (*module.split("."), name)):
        raise ValidationError(field, f"{spec!r} must be a module and a name in it, like {example}")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    with their_code(spec, field):
        loaded = import_module(module)
    if not hasattr(loaded, name):
        raise ValidationError(field, f"{module} has no {name}; check the name")
    return getattr(loaded, name)


@contextmanager
def their_code(spec: str, field: str) -> Iterator[None]:
    """Report whatever the block raises as the fault of the code that `spec` names."""
    module = spec.partition(":")[0]
    try:
        with redirect_stdout(sys.stderr):  # What it prints must not get into our JSON.
            yield
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise ValidationError(
                field, f"there is no module {module}; run this in its folder, or install it"
            ) from None
        raise UsageError(
            f"loading {spec} raised {type(error).__name__}: {error}; fix it and retry"
        ) from error
