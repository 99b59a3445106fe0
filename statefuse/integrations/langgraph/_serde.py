"""Turning a graph's values into bytes and back, without running what a peer sent.

By default LangGraph imports and calls whatever a checkpoint names. Told not to, it hands back a dict in
the place of the object, which a graph would then run on. Here that is an error.
"""

from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

from langgraph.checkpoint.serde.event_hooks import register_serde_event_listener
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from statefuse.errors import CorruptionError, FormatError, ValidationError
from statefuse.integrations.langgraph._layout import Typed

_PLAIN_ENCODINGS = "null", "bytes", "bytearray", "msgpack"
_blocked: ContextVar[list[str] | None] = ContextVar("statefuse_blocked_types", default=None)


def _note_blocked(event: dict[str, str]) -> None:
    if (names := _blocked.get()) is not None and event["kind"].endswith("blocked"):
        names.append(f"{event['module']}.{event['name']}")


register_serde_event_listener(_note_blocked)


class Serde:
    """LangGraph's encoding. It builds only the types that LangGraph deems safe, and those in `allowed`."""

    def __init__(self, allowed: Iterable[tuple[str, ...]]) -> None:
        self.allowed = frozenset(allowed)
        self._codec = JsonPlusSerializer(allowed_msgpack_modules=self.allowed or None)

    def dumps_typed(self, value: Any) -> Typed:
        """Return the name of an encoding, and the bytes."""
        try:
            typed: Typed = self._codec.dumps_typed(value)
        except TypeError as error:
            raise ValidationError("state", f"cannot be stored, and is never pickled: {error}") from error
        return typed

    def loads_typed(self, typed: Typed) -> Any:
        """Return a value."""
        if typed[0] not in _PLAIN_ENCODINGS:
            raise FormatError(
                f"a checkpoint holds a value in the encoding {typed[0]!r:.40}, which is not read"
            )
        names: list[str] = []
        token = _blocked.set(names)
        try:
            value = self._codec.loads_typed(typed)
        except ValueError as error:
            raise CorruptionError(f"a checkpoint holds a value that does not decode: {error}") from error
        finally:
            _blocked.reset(token)
        if names:
            raise ValidationError(
                "allowed_types", f"lacks {names[0]!r:.200}, which a checkpoint holds; add it if it is yours"
            )
        return value
