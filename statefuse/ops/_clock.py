"""The hybrid logical clock. Time orders displays; it never decides a winner."""

import time
from collections.abc import Callable
from datetime import datetime

from statefuse.errors import ValidationError
from statefuse.values import LATEST, MAX_BATCH_OPS, to_micros

# An op stamped further ahead than this is kept, but the local clock does not follow it.
MAX_DRIFT = 60 * 1_000_000


class Clock:
    """Wall time in microseconds that steps past the times it has seen."""

    def __init__(self, wall: Callable[[], datetime] | None = None) -> None:
        if wall is not None and not callable(wall):
            raise ValidationError("clock", "must be a function that returns a datetime")
        self._wall = wall
        self._last = -1

    def now(self) -> int:
        """Return the wall time."""
        if self._wall is None:
            return time.time_ns() // 1000
        return to_micros(self._wall(), "clock")

    def observe(self, seen: int) -> None:
        """Make later ticks come after `seen`."""
        self._last = max(self._last, seen)

    def tick(self, now: int) -> int:
        """Return the time for a batch that begins at wall time `now`."""
        tick = max(now, self._last + 1)
        if tick > LATEST - MAX_BATCH_OPS:
            raise ValidationError("clock", "is at the end of the year 9999")
        self._last = tick
        return tick
