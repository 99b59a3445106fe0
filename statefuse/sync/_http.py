"""The transport to a statefuse server."""

import os
import random
import socket
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import msgspec

from statefuse.errors import AccessError, PeerUnavailableError, SyncError, TooLargeError, ValidationError
from statefuse.ops import DECODE_ERRORS
from statefuse.sync._messages import MAX_FRAME_BYTES

if TYPE_CHECKING:
    from http.client import HTTPConnection, HTTPResponse

_BUSY = 408, 429, 502, 503, 504
_NOT_TLS = "WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"
_LONGEST_PAUSE = 10
_ERROR_BYTES = 4096


@dataclass(frozen=True)
class Remote:
    """A server, for when its URL alone does not say enough.

    Attributes:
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


class HttpTransport:
    """One connection, kept alive. It uses no redirect or proxy, so the token goes to one place."""

    def __init__(self, remote: Remote) -> None:
        token = os.environ.get("STATEFUSE_TOKEN") if remote.token is None else remote.token
        if not token:
            raise AccessError(f"{remote.url} needs a token; pass one, or set STATEFUSE_TOKEN")
        if not isinstance(token, str) or not (token.strip().isascii() and token.strip().isprintable()):
            raise ValidationError("token", "must be printable ASCII")
        self._remote = remote
        self._parts = urlsplit(remote.url)
        self._headers = {"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/msgpack"}
        self._connection = self._new_connection()
        self._socket: socket.socket | None = None
        self._stopped = Event()
        self.location = remote.url.rstrip("/")

    def _new_connection(self) -> "HTTPConnection":
        import ssl  # These two are slow to import.
        from http.client import HTTPConnection, HTTPSConnection

        if self._parts.scheme == "http":
            return HTTPConnection(self._parts.netloc, timeout=self._remote.timeout)
        try:
            context = ssl.create_default_context(cafile=self._remote.ca_file)
        except OSError as error:
            raise ValidationError(
                "ca_file", f"cannot read {self._remote.ca_file}: {error.strerror}"
            ) from None
        return HTTPSConnection(self._parts.netloc, timeout=self._remote.timeout, context=context)

    def __call__(self, frame: bytes) -> bytes:
        """Send a frame and return the reply. Every request is safe to repeat."""
        from http.client import HTTPException
        from ssl import SSLCertVerificationError

        attempt = 0
        while True:
            pause = 0.2 * 2 ** min(attempt, 10) * random.uniform(0.5, 1)
            reused = self._connection.sock is not None
            try:
                response = self._request("POST", "/v1/sync", frame)
                if response.status == 200:
                    return self._body(response)
                cause = self._explain(response)
                with suppress(ValueError):
                    pause = max(pause, float(response.getheader("Retry-After", "")))
            except SSLCertVerificationError as error:
                raise SyncError(
                    f"{self.location}: {error.verify_message}; name its authority with ca_file (--ca-file)"
                ) from None
            except (OSError, HTTPException, UnicodeError) as error:
                if getattr(error, "reason", None) in _NOT_TLS:
                    raise SyncError(f"{self.location} does not speak TLS; is it http://?") from None
                cause = str(error) or type(error).__name__
                self._connection.close()
                if reused and isinstance(error, ConnectionError) and not self._stopped.is_set():
                    continue  # The server had closed the idle connection.
            attempt += 1
            if attempt > self._remote.retries or self._stopped.wait(min(pause, _LONGEST_PAUSE)):
                raise PeerUnavailableError(
                    f"{self.location} is not answering ({cause}); check the URL, or wait"
                )

    def changes(self) -> Iterator[None]:
        """Yield when the tail opens and whenever the server's log grows, until the connection ends."""
        from http.client import HTTPException

        try:
            response = self._request("GET", "/v1/events?detail=false", None)
            if response.status != 200:
                raise PeerUnavailableError(self._explain(response))
            yield
            while line := response.readline(_ERROR_BYTES):
                if line.startswith(b"data:"):
                    yield
        except (OSError, HTTPException, ValueError) as error:
            raise PeerUnavailableError(f"{self.location}: {error}") from None
        finally:
            self._connection.close()

    def _request(self, method: str, path: str, body: bytes | None) -> "HTTPResponse":
        if self._connection.sock is None and not self._stopped.is_set():
            self._connection.connect()
            self._socket = self._connection.sock
        if self._stopped.is_set():
            raise ConnectionAbortedError("stopped")
        with suppress(BrokenPipeError, ConnectionResetError):  # A refusal can come before the body is sent.
            self._connection.request(method, self._parts.path.rstrip("/") + path, body, self._headers)
        return self._connection.getresponse()

    def _body(self, response: "HTTPResponse") -> bytes:
        if (response.length or 0) > MAX_FRAME_BYTES:
            self._connection.close()
            raise TooLargeError(f"{self.location} sent a frame larger than 128 MiB")
        return response.read() if response.length is not None else response.read(MAX_FRAME_BYTES + 1)

    def _explain(self, response: "HTTPResponse") -> str:
        """Return what a busy server said, and raise for any other refusal."""
        problem = _Problem()
        with suppress(*DECODE_ERRORS):
            problem = msgspec.json.decode(response.read(_ERROR_BYTES), type=_Problem)
        self._connection.close()
        said = "; ".join(filter(None, [problem.message, problem.remedy])) or "is it a statefuse server?"
        if response.status in _BUSY:
            return f"{response.status}: {said}"
        kind = {401: AccessError, 403: AccessError, 413: TooLargeError}.get(response.status, SyncError)
        raise kind(f"{self.location} answered {response.status}: {said}")

    def stop(self) -> None:
        """Make a call in another thread end now, and all later ones fail."""
        self._stopped.set()
        if self._socket is not None:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Let go of the connection."""
        self._connection.close()
