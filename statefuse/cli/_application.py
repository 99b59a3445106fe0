"""`--app module:name`: an application's own rules, detectors and guards."""

import inspect
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from statefuse.cli._loading import load_named, their_code
from statefuse.errors import ValidationError
from statefuse.materialize import PredicateRegistry
from statefuse.memory import Memory

_SETTINGS = "predicate_registry", "conflict_detectors", "materialization_config_token", "guards"


def load_application(app: str | None) -> dict[str, Any]:
    """Return the keywords for `Memory` that the object named by `app` holds."""
    if app is None:
        return {}
    found = load_named(app, "app", "myapp.rules:registry")
    if _is_factory(found):
        with their_code(app, "app"):
            found = found()
    if _is_guards(app, found):
        return {"guards": found if isinstance(found, list | tuple) else [found]}
    _refuse_mistyped(app, found)
    settings = _settings_of(found)
    # A `Memory` has a token too, and taking only that would drop its rules in silence.
    if not settings or isinstance(found, Memory):
        raise ValidationError(
            "app", f"{app} must be a PredicateRegistry or detectors, or hold only {', '.join(_SETTINGS)}"
        )
    return settings


def _is_factory(found: Any) -> bool:
    """Tell a factory from a detector, which cannot be called without a state."""
    try:
        inspect.signature(found).bind()
    except (TypeError, ValueError):
        return False
    return True


def _is_guards(app: str, found: Any) -> bool:
    """Tell guards from detectors by their name or maker. Taken for detectors, they would stop nothing."""
    if not isinstance(found, list | tuple):
        return getattr(found, "__module__", None) == "statefuse.guards"
    return app.endswith(":guards") or any(_is_guards("", each) for each in found)


def _refuse_mistyped(app: str, found: Any) -> None:
    """Refuse a mapping's unknown key, and an object's attribute that is nearly the name of a setting."""
    is_mapping = isinstance(found, Mapping)
    names = map(str, found) if is_mapping else (name for name in dir(found) if not name.startswith("_"))
    for name in names:
        close = get_close_matches(name, _SETTINGS, 1, 0.6 if is_mapping else 0.9)
        if name not in _SETTINGS and (is_mapping or (close and not hasattr(found, close[0]))):
            remedy = f"did you mean {close[0]}?" if close else f"use {', '.join(_SETTINGS)}"
            raise ValidationError("app", f"{app} has {name!r}, which is not a setting; {remedy}")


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
