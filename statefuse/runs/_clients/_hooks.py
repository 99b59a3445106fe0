"""Putting hooks in front of the methods of one object. Its class is left as it is."""

from collections.abc import Callable, Mapping
from functools import partial, update_wrapper
from typing import Any

from statefuse.errors import ValidationError
from statefuse.runs._clients._call import Destination

# Each is called with the object, the method that it stands in front of, and that method's arguments.
Hooks = Mapping[str, Callable[..., Any]]

_TARGET = "_statefuse_target"


def target_of(client: Any) -> Destination:
    """Return where a hooked client records at present."""
    target: Destination = getattr(client, _TARGET)
    return target


def hook(client: Any, hooks: Hooks, target: Destination) -> None:
    """Point a client at a target. One that has its hooks gets no second set."""
    if lacking := [name for name in hooks if not hasattr(client, name)]:
        raise ValidationError(
            "client", f"is of a version of its SDK that cannot be recorded, as it has no {lacking[0]}"
        )
    is_hooked = _TARGET in vars(client)
    setattr(client, _TARGET, target)
    if not is_hooked:
        for name, around in hooks.items():
            method = getattr(client, name)
            setattr(client, name, update_wrapper(partial(around, client, method), method))
        # Or a `copy.copy`, which Anthropic's SDK makes itself, would send its calls through the original.
        client.__reduce_ex__ = lambda _: (_twin, (type(client), vars(client), hooks))


def _twin(kind: type, state: dict[str, Any], hooks: Hooks) -> Any:
    twin: Any = object.__new__(kind)
    vars(twin).update({name: value for name, value in state.items() if name not in (*hooks, _TARGET)})
    hook(twin, hooks, state[_TARGET])
    return twin
