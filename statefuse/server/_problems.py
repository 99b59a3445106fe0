"""Errors as clients see them. What may name a path or a database goes only to the server's log."""

import logging
from math import ceil
from time import monotonic

import msgspec
from starlette.responses import Response

from statefuse import errors

logger = logging.getLogger("statefuse")

_QUIET_SECONDS = 60
_MESSAGE_CHARACTERS = 600
_reported: dict[str, float] = {}


class Problem(msgspec.Struct, frozen=True):
    """An error. `code` is for programs, and the rest for people."""

    code: str
    message: str
    remedy: str


class Refusal(Exception):
    """Ends a request with an error."""

    def __init__(
        self, status: int, code: str, message: str, remedy: str, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.problem = Problem(code, message[:_MESSAGE_CHARACTERS], remedy)
        self.headers = headers

    def response(self) -> Response:
        """Return the error as JSON."""
        return Response(msgspec.json.encode(self.problem), self.status, self.headers, "application/json")


def not_found(field: str, what: str, remedy: str = "check the id") -> Refusal:
    """Return the one error for what is absent and for what is not the token's to see."""
    return Refusal(404, "not_found", f"{field}: there is no {what}", remedy)


def too_many(message: str, seconds: float) -> Refusal:
    """Return the error for a client past its rate."""
    return Refusal(429, "rate_limited", message, "wait, then try again", {"Retry-After": str(ceil(seconds))})


def busy(what: str) -> Refusal:
    """Return the error for a server that is at one of its caps."""
    headers = {"Retry-After": "1", "Connection": "close"}
    return Refusal(503, "busy", f"this server has all the {what} that it allows", "try again later", headers)


def unavailable() -> Refusal:
    """Return the error for a store that is away."""
    remedy = "try again later; the server's log says why"
    return Refusal(503, "unavailable", "the server cannot use its store", remedy, {"Retry-After": "1"})


def report(error: Exception | str) -> None:
    """Log what is wrong, but not again for each request."""
    message, now = str(error), monotonic()
    if now >= _reported.get(message, now):
        if len(_reported) > 1_000:
            _reported.clear()
        _reported[message] = now + _QUIET_SECONDS
        logger.warning("%s", message)


def refusal_of(error: Exception) -> Refusal:
    """Return what a client is told of an error."""
    message = str(error)
    match error:
        case Refusal():
            return error
        case errors.StoreReadOnlyError():
            return Refusal(403, "forbidden", "the store is read-only", "only reads work here")
        case errors.AccessError():
            return Refusal(403, "forbidden", message, "ask for a token with that right")
        case errors.NotFoundError():
            return Refusal(404, "not_found", message, "check the id")
        case errors.ValidationError() if error.field != "trust":  # The trust file is the server's own.
            return Refusal(400, "invalid", message, "correct the request; /openapi.json describes it")
        case errors.OpCollisionError():
            return Refusal(409, "key_reused", message, "use a new idempotency key for new content")
        case errors.ConflictError():
            return Refusal(409, "in_dispute", message, "resolve the conflict, or pass `replaces`")
        case errors.CompactedError():
            return Refusal(410, "compacted", message, "choose a later point")
        case errors.ReplayError():
            return Refusal(410, "not_replayable", message, "what is erased or hidden cannot be shown again")
        case errors.ModelError():
            report(error)
            return Refusal(502, "model_failed", "the server's model failed", "try again; nothing was written")
        case errors.TooLargeError():
            return Refusal(413, "too_large", message, "send less at a time")
        case errors.SyncError():
            return Refusal(400, "bad_frame", message, "use a statefuse client of the server's version")
        case errors.StateFuseError() if not isinstance(error, errors.DetectorError):
            report(error)
            return unavailable()
    logger.error("a request failed with %s", type(error).__name__, exc_info=error)
    return Refusal(500, "internal", "the server failed", "tell its operator; the server's log says why")
