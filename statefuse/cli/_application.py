"""`--app module:name`: an application's own rules and detectors."""

import inspect
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import Any

from statefuse import Memory, PredicateRegistry, UsageError, ValidationError

_SETTINGS = "predicate_registry", "conflict_detectors", "materialization_config_token"


def load_application(app: str | None) -> dict[str, Any]:
    """Return the keywords for `Memory` that the object named by `app` holds."""
    if app is None:
        return {}
    module, _, name = app.partition(":")
    if module.endswith(".py") or not all(part.isidentifier() for part in (*module.split("."), name)):
        raise ValidationError("app", f"{app!r} must be a module and a name in it, like myapp.rules:registry")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    with _their_code(app, module):
        loaded = import_module(module)
    if not hasattr(loaded, name):
        raise ValidationError("app", f"{module} has no {name}; check the name")
    found = getattr(loaded, name)
    if _is_factory(found):
        with _their_code(app, module):
            found = found()
    settings = _settings_of(found)
    # A `Memory` has a token too, and taking only that would drop its rules in silence.
    if not settings or not settings.keys() <= set(_SETTINGS) or isinstance(found, Memory):
        raise ValidationError(
            "app", f"{app} must be a PredicateRegistry or detectors, or hold only {', '.join(_SETTINGS)}"
        )
    return settings


@contextmanager
def _their_code(app: str, module: str) -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # What it prints must not get into our JSON.
            yield
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise ValidationError(
                "app", f"there is no module {module}; run this in its folder, or install it"
            ) from None
        raise UsageError(f"loading {app} raised {type(error).__name__}: {error}; fix it and retry") from error


def _is_factory(found: Any) -> bool:
    """Tell a factory from a detector, which cannot be called without a state."""
    try:
        inspect.signature(found).bind()
    except (TypeError, ValueError):
        return False
    return True


def _settings_of(found: Any) -> dict[str, Any]:
    if isinstance(found, PredicateRegistry):
        return {"predicate_registry": found}
    if isinstance(found, Mapping):
        return dict(found)
    if isinstance(found, list | tuple):
        return {"conflict_detectors": found} if all(map(callable, found)) else {}
    if settings := {name: getattr(found, name) for name in _SETTINGS if hasattr(found, name)}:
        return settings
    return {"conflict_detectors": [found]} if callable(found) else {}
