"""A network that loses, repeats and reorders replies, and stores that crash in the middle of their work."""

from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from statefuse.session._session import session_of
from statefuse.sync._access import RIGHTS, Access
from statefuse.sync._messages import from_frame, tag_of, to_frame
from statefuse.sync._sender import respond
from statefuse.sync._serving import serve
from statefuse.writes._links import ServerLink
from statefuse.writes._syncing import Options
from tests.durability.frames import fields_of


class Lost(ConnectionError):
    """A request or its reply never arrived."""


class Crash(BaseException):
    """The process died here. No `except Exception` may handle it."""


class Network:
    def __init__(self, random, tally):
        self._random = random
        self._tally = tally
        self._replies = defaultdict(list)
        self.late_replies = 0

    def between(self, one, other):
        """Make a sync between two replicas unreliable for the length of a block."""
        link = frozenset({one, other})
        return patch("statefuse.writes._links.respond", lambda *request: self._carry(link, *request))

    def _carry(self, link, store, frame):
        # A reply to the same type of request is the one that a receiver is most likely to fall for.
        request_type = fields_of(frame)[1]
        earlier = self._replies[link, store.location, request_type]
        earlier.append(respond(store, frame))
        (fate,) = self._random.choices(["delivered", "lost", "repeated", "reordered"], [80, 8, 6, 6])
        if fate == "delivered" or (fate != "lost" and len(earlier) == 1):
            return earlier[-1]
        self._tally[f"{fate} replies"] += 1
        if fate == "lost":
            raise Lost
        self.late_replies += 1
        return earlier[-2] if fate == "repeated" else self._random.choice(earlier[:-1])


def sync_as_a_client(device, hub, *, limited):
    """Sync a device's namespaces through the server's end of the protocol, by a limited token or a filter."""
    access = Access(
        "token", device.name, frozenset(device.follows) if limited else None, frozenset(RIGHTS), False
    )

    def transport(frame):
        reply = serve(hub.memory.store, access, from_frame(frame), session_of(hub.memory).clock.now)
        return to_frame(reply, tag_of(frame))

    transport.location, transport.token_id = hub.name, str(limited)
    session_of(device.memory).syncer.exchange(
        ServerLink(transport), Options(True, None if limited else device.follows), None
    )


_STEPS = "write", "scrub", "save_checkpoint", "_run_many", "_append", "_envelopes"


@contextmanager
def crashing(store, random):
    """Raise `Crash` just before or after one of the next few storage steps. A JSONL line is left torn."""
    countdown = random.randrange(8)

    def due():
        nonlocal countdown
        countdown -= 1
        return countdown == -1

    def guarded(name, step):
        def run(*arguments):
            if due():
                if name == "_append":
                    with Path(store.location).open("ab") as file:
                        file.write(arguments[0][: random.randrange(len(arguments[0]))])
                raise Crash
            result = step(*arguments)
            if due():
                raise Crash
            return result

        return run

    steps = {name: guarded(name, getattr(store, name)) for name in _STEPS if hasattr(store, name)}
    with patch.multiple(store, **steps):
        yield
