"""The transport to a statefuse server."""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Event
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit
from weakref import WeakSet

import msgspec

from statefuse._retrying import retrying
from statefuse.errors import AccessError, PeerUnavailableError, SyncError, TooLargeError, ValidationError
from statefuse.ops import DECODE_ERRORS
from statefuse.sync._filtering import joined
from statefuse.sync._messages import MAX_FRAME_BYTES
from statefuse.sync._news import PARCEL_BYTES

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse, HTTPConnectionPool

# It asks for ops on the event stream. It is a header, as a server of the first release ignores those.
OPS_HEADER = "Statefuse-Ops"

_BUSY = 408, 429, 502, 503, 504
_NOT_TLS = "WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"
_LONGEST_PAUSE = 10
_ERROR_BYTES = _HEADER_BYTES = 4096
_QUIET_SECONDS = 30  # A stream has missed its keep-alives by then.
_ISSUED = re.compile(r"(.*sf_[0-9a-f]{12})_[0-9a-f]{64}")


@dataclass(frozen=True)
class Remote:
    """A server, for when its URL alone does not say enough.

    Attributes:
        url: Such as `https://hub.example:8750`.
        token: By default the environment's `STATEFUSE_TOKEN`.
        timeout: Seconds to wait for a connection, or for the next bytes.
        retries: How often a request is repeated, with growing pauses, if the server is away or busy.
        ca_file: Certificates to trust for https, in place of the system's.
    """

    url: str
    token: str | None = field(default=None, repr=False)
    timeout: float = 60
    retries: int = 4
    ca_file: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            plain = parts.port != 0 and self.url.isascii() and self.url.isprintable() and " " not in self.url
        except (ValueError, AttributeError, TypeError):
            plain = False
        if not plain or parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValidationError("url", "must be like https://host:port")
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValidationError("url", "must have no user, password or query; pass the token apart")
        if not isinstance(self.timeout, int | float) or not 0 < self.timeout < 10**6:
            raise ValidationError("timeout", "must be a number of seconds above 0")
        if type(self.retries) is not int or self.retries < 0:
            raise ValidationError("retries", "must be a whole number of at least 0")


def is_url(peer: object) -> bool:
    """Tell whether a peer is named by an HTTP URL."""
    return isinstance(peer, str) and peer.lower().startswith(("http://", "https://"))


class _Problem(msgspec.Struct):
    message: str = ""
    remedy: str = ""


def _new_pool(url: str, ca_file: str | os.PathLike[str] | None) -> "HTTPConnectionPool":
    import ssl  # These two are slow to import.

    import urllib3

    parts, tls = urlsplit(url), {}
    if parts.scheme == "https":
        try:
            tls["ssl_context"] = ssl.create_default_context(cafile=ca_file)
        except OSError as error:
            raise ValidationError("ca_file", f"cannot read {ca_file}: {error.strerror}") from None
    try:
        return urllib3.connection_from_url(
            f"{parts.scheme}://{parts.netloc}", maxsize=64, retries=False, **tls
        )
    except urllib3.exceptions.LocationValueError:
        raise ValidationError("url", "must be like https://host:port") from None


@lru_cache(maxsize=16)
def _shared_pool(url: str, ca_file: str | None, *_: object) -> "HTTPConnectionPool":
    return _new_pool(url, ca_file)


class HttpTransport:
    """Requests to one server. It uses no redirect or proxy, so the token goes to one place.

    Connections are kept alive for the process's later syncs, unless it is `stoppable` and has its own.

    Attributes:
        token_id: The part of an issued token that is no secret.
    """

    def __init__(self, remote: Remote, *, stoppable: bool = False) -> None:
        token = os.environ.get("STATEFUSE_TOKEN") if remote.token is None else remote.token
        if not token:
            raise AccessError(f"{remote.url} needs a token; pass one, or set STATEFUSE_TOKEN")
        if not isinstance(token, str) or not (token.strip().isascii() and token.strip().isprintable()):
            raise ValidationError("token", "must be printable ASCII")
        self.location = remote.url.rstrip("/")
        self.token_id = issued[1] if (issued := _ISSUED.fullmatch(token.strip())) else ""
        self._remote = remote
        self._path = urlsplit(self.location).path
        self._headers = {"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/msgpack"}
        self._stopped = Event()
        self._retry_after = 0.0
        self._connections: WeakSet[Any] = WeakSet()
        if stoppable:
            self._pool = _new_pool(self.location, remote.ca_file)
            self._connection_class = self._pool.ConnectionCls
            self._pool.ConnectionCls = self._new_connection  # type: ignore[assignment]
        else:
            # Neither a forked child nor a changed file of certificates may use what is open.
            ca_file, changed = None if remote.ca_file is None else os.fspath(remote.ca_file), 0
            with suppress(OSError):
                changed = os.stat(ca_file).st_mtime_ns if ca_file else 0
            self._pool = _shared_pool(self.location, ca_file, changed, os.getpid())

    def _new_connection(self, **options: Any) -> object:
        self._connections.add(connection := self._connection_class(**options))
        return connection

    def __call__(self, frame: bytes) -> bytes:
        """Send a frame and return the reply. Every request is safe to repeat."""
        again = retrying(
            self._stopped,
            _LONGEST_PAUSE,
            on=PeerUnavailableError,
            retries=self._remote.retries,
            at_least=lambda: self._retry_after,
        )
        return again(self._post, frame)

    def _post(self, frame: bytes) -> bytes:
        with self._request("POST", "/v1/sync", frame, self._headers, self._remote.timeout) as response:
            if (length := response.length_remaining) is None:
                return response.read(MAX_FRAME_BYTES + 1)
            if length > MAX_FRAME_BYTES:
                raise TooLargeError(f"{self.location} sent a frame larger than 128 MiB")
            return response.read()

    def events(self, namespaces: list[str] | None) -> Iterator[tuple[str, str]]:
        """Yield `open` and then the name and data of each of the server's events, until the stream ends."""
        from sseclient import SSEClient

        names = "*" if namespaces is None else quote(joined(namespaces) or "")
        headers = self._headers | ({OPS_HEADER: names} if len(names) < _HEADER_BYTES else {})
        timeout = max(self._remote.timeout, _QUIET_SECONDS)
        with self._request("GET", "/v1/events?detail=false", None, headers, timeout) as response:
            yield "open", ""
            for event in SSEClient(self._chunks(response)).events():
                yield event.event, event.data

    def _chunks(self, response: "BaseHTTPResponse") -> Iterator[bytes]:
        size = 0
        while not self._stopped.is_set() and (chunk := response.read1(65_536)):
            size = 0 if b"\n\n" in chunk else size + len(chunk)
            if size > 4 * PARCEL_BYTES:
                raise TooLargeError(f"{self.location} sent an event that is too large")
            yield chunk

    @contextmanager
    def _request(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], timeout: float
    ) -> Iterator["BaseHTTPResponse"]:
        """Yield a response of status 200, and turn all that goes wrong into our own errors."""
        from ssl import SSLCertVerificationError

        from urllib3.exceptions import HTTPError

        self._retry_after = 0
        try:
            if self._stopped.is_set():
                raise ConnectionAbortedError("stopped")
            response = self._pool.urlopen(
                method,
                self._path + path,
                body,
                headers,
                redirect=False,
                timeout=timeout,
                preload_content=False,
                decode_content=False,
            )
            try:
                if response.status != 200:
                    raise self._refusal(response)
                yield response
            finally:
                response.close()  # One that was read to its end has given its connection back.
                response.release_conn()
        except (HTTPError, OSError, UnicodeError) as error:
            cause = error.__cause__ or error.__context__ or error
            if isinstance(cause, SSLCertVerificationError):
                raise SyncError(
                    f"{self.location}: {cause.verify_message}; name its authority with ca_file (--ca-file)"
                ) from None
            if getattr(cause, "reason", None) in _NOT_TLS:
                raise SyncError(f"{self.location} does not speak TLS; is it http://?") from None
            raise self._unavailable(str(cause) or type(cause).__name__) from None

    def _unavailable(self, cause: str) -> PeerUnavailableError:
        return PeerUnavailableError(f"{self.location} is not answering ({cause}); check the URL, or wait")

    def _refusal(self, response: "BaseHTTPResponse") -> Exception:
        problem = _Problem()
        with suppress(*DECODE_ERRORS):
            problem = msgspec.json.decode(response.read(_ERROR_BYTES), type=_Problem)
        said = "; ".join(filter(None, [problem.message, problem.remedy])) or "is it a statefuse server?"
        if response.status in _BUSY:
            with suppress(ValueError):
                self._retry_after = float(response.headers.get("Retry-After", ""))
            return self._unavailable(f"{response.status}: {said}")
        kind = {401: AccessError, 403: AccessError, 413: TooLargeError}.get(response.status, SyncError)
        return kind(f"{self.location} answered {response.status}: {said}")

    def stop(self) -> None:
        """Make calls in other threads end now and all later ones fail, if it is `stoppable`."""
        self._stopped.set()
        for connection in list(self._connections):
            with suppress(OSError, AttributeError):  # It has no socket.
                connection.sock.shutdown(socket.SHUT_RDWR)
        self._pool.close()
