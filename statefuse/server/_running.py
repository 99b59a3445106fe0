"""Running the application with uvicorn."""

import asyncio
import socket
import ssl
from contextlib import AbstractContextManager, suppress

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from statefuse.errors import UsageError, ValidationError
from statefuse.server._guard import PAST_THE_CAP
from statefuse.server._shutdown import on_stop_signals

_GRACE_SECONDS = 2
_HEAD_BYTES = 64 * 1024
_OPEN_FILES = 65_536
_REFUSAL_SECONDS = 5


class _Protocol(HttpToolsProtocol):
    """The parser in C, which by itself would take headers without end."""

    _unparsed = 0
    max_connections: int

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self.connections) > self.max_connections:  # It is kept just long enough to be told so.
            self.app_state = self.app_state | {PAST_THE_CAP: True}
            self.loop.call_later(_REFUSAL_SECONDS, transport.close)
        else:  # Uvicorn would keep one that never says anything for ever.
            idle = self.loop.call_later(self.timeout_keep_alive, self.timeout_keep_alive_handler)
            self.timeout_keep_alive_task = idle

    def data_received(self, data: bytes) -> None:
        self._unparsed += len(data)
        super().data_received(data)
        if self._unparsed > _HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The headers are too large.")

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)


class HttpServer(uvicorn.Server):
    """A server that listens as soon as it is made, at `url`. `run` serves until a signal or `should_exit`."""

    def __init__(self, app: FastAPI, host: str, port: int, cert: str | None, key: str | None) -> None:
        _check_certificate(cert, key)
        config = uvicorn.Config(
            app,
            http=type("Protocol", (_Protocol,), {"max_connections": app.state.hub.limits.max_connections}),
            ws="none",
            lifespan="on",
            log_config=None,
            log_level="critical",
            access_log=False,  # A query holds subjects, which an erasure could not reach in a log.
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_GRACE_SECONDS,
            ssl_certfile=cert,
            ssl_keyfile=key,
        )
        super().__init__(config)
        self._hub = app.state.hub
        self._listener = _listen(host, port)
        place = f"[{host}]" if ":" in host else host
        self.url = f"{'https' if cert else 'http'}://{place}:{self._listener.getsockname()[1]}"

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        _allow_many_connections()
        with self._listener:
            super().run([self._listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._hub.end_streams()
        await super().shutdown(sockets)

    def stopping_on_signals(self) -> AbstractContextManager[None]:
        """Make Ctrl-C and SIGTERM a normal end. Uvicorn raises them again, before a store could be closed."""
        return on_stop_signals(lambda: setattr(self, "should_exit", True))


def _allow_many_connections() -> None:
    """A live peer holds two, and a process usually starts with room for 1,024."""
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit.
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < _OPEN_FILES:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(hard, _OPEN_FILES) if hard > 0 else _OPEN_FILES, hard)
            )


def _check_certificate(cert: str | None, key: str | None) -> None:
    if cert is None:
        if key is not None:
            raise ValidationError("key", "needs --cert too")
        return
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
    except (OSError, ValueError) as error:
        cause = "they do not load" if isinstance(error, ssl.SSLError) else getattr(error, "strerror", error)
        raise ValidationError(
            "cert", f"{cause}; give a PEM certificate, and with --key its PEM key without a password"
        ) from None


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UsageError(f"cannot listen on {host} port {port}: {cause}; choose another") from None
    # Asyncio sets TCP_NODELAY only where the protocol is named. Without it each reply waits 40 ms.
    return socket.socket(family, kind, protocol, listener.detach())
