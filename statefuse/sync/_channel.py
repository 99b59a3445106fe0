"""The receiver's line to a sender."""

import os
from collections.abc import Callable
from typing import TypeVar

from statefuse.errors import SyncError
from statefuse.sync._messages import TAG_BYTES, Message, Stale, from_frame, tag_of, to_frame

Reply = TypeVar("Reply", bound=Message)

# Sends a request frame and returns the reply frame.
Transport = Callable[[bytes], bytes]


class StaleCursorError(SyncError):
    """The peer's log is not the one that the request was about."""


class Channel:
    """Requests and replies over a transport, with the bytes counted. `peer` names the other end."""

    def __init__(self, transport: Transport, peer: str) -> None:
        self._transport = transport
        self.peer = peer
        self.bytes_sent = self.bytes_received = 0

    def ask(self, request: Message, expected: type[Reply]) -> Reply:
        """Send a request and return its reply."""
        frame = to_frame(request, tag := os.urandom(TAG_BYTES))
        self.bytes_sent += len(frame)
        frame = self._transport(frame)
        self.bytes_received += len(frame)
        reply = from_frame(frame)
        if tag_of(frame) != tag:
            raise SyncError(f"{self.peer} sent the reply to another request")
        if isinstance(reply, Stale):
            raise StaleCursorError(f"{self.peer} keeps changing into another log; try again")
        if not isinstance(reply, expected):
            raise SyncError(f"{self.peer} sent {type(reply).__name__} in place of {expected.__name__}")
        return reply
