"""What the API's tests share."""

from contextlib import contextmanager

import pytest

from statefuse import Memory, ValidationError

KEY = ("shop", "door", "colour")
NAMED_KEY = dict(zip(("namespace", "subject", "predicate"), KEY, strict=True))


@contextmanager
def refused(memory, field):
    """Expect a `ValidationError` that names `field`, and nothing written."""
    before = memory.store.head().position
    with pytest.raises(ValidationError) as caught:
        yield caught
    assert caught.value.field == field
    assert str(caught.value).startswith(f"{field}: ")
    assert memory.store.head().position == before


def copy_of(memory):
    """Return a peer that has pulled everything, and so has checked every op."""
    peer = Memory()
    assert peer.sync_from(memory).quarantined == 0
    assert peer.status().digest == memory.status().digest
    return peer


def nested(depth):
    value = 0
    for level in range(depth):
        value = [value] if level % 2 else {"in": value}
    return value
