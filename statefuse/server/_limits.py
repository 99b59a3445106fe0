"""How much one client may ask of a server."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields
from time import monotonic

from statefuse.errors import ValidationError

MIB = 1024 * 1024
REMEMBERED_CLIENTS = 10_000


@dataclass(frozen=True)
class Limits:
    """A server's limits. Each process counts for itself.

    Attributes:
        rate: Requests a second for each token.
        failure_rate: Failed authentications a second for each client address.
        max_frame_bytes: The size of a sync request. The default holds the largest batch.
        max_json_bytes: The size of a JSON request. The default holds the largest op.
        max_streams: Event streams that are open at once.
        max_connections: Connections that are open at once. Only `statefuse serve` can hold to it.
    """

    rate: float = 2_000
    failure_rate: float = 10
    max_frame_bytes: int = 96 * MIB
    max_json_bytes: int = 17 * MIB
    max_streams: int = 5_000
    max_connections: int = 20_000

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, int | float) or not 0 < value < 2**62:
                raise ValidationError(field.name, "must be a number above 0")


class Buckets:
    """A rate for each client, who may save up five seconds of it."""

    def __init__(self, rate: float, now: Callable[[], float] = monotonic) -> None:
        self._rate = rate
        self._capacity = max(1.0, 5 * rate)
        self._now = now
        self._levels: OrderedDict[Hashable, tuple[float, float]] = OrderedDict()

    def delay(self, client: Hashable) -> float:
        """Return the seconds until a client may go on, or 0."""
        return max(0.0, 1 - self._level(client)) / self._rate

    def spend(self, client: Hashable) -> None:
        """Count one request."""
        self._levels[client] = max(0.0, self._level(client) - 1), self._now()
        self._levels.move_to_end(client)
        if len(self._levels) > REMEMBERED_CLIENTS:
            self._levels.popitem(last=False)

    def _level(self, client: Hashable) -> float:
        if client not in self._levels:
            return self._capacity
        level, then = self._levels[client]
        return min(self._capacity, level + (self._now() - then) * self._rate)
