"""Running the application with uvicorn."""

import socket
import ssl
from contextlib import AbstractContextManager

import uvicorn
from fastapi import FastAPI

from statefuse.errors import UsageError, ValidationError
from statefuse.server._signals import on_stop_signals

_GRACE_SECONDS = 2


class HttpServer(uvicorn.Server):
    """A server that listens as soon as it is made, at `url`. `run` serves until a signal or `should_exit`."""

    def __init__(self, app: FastAPI, host: str, port: int, cert: str | None, key: str | None) -> None:
        _check_certificate(cert, key)
        config = uvicorn.Config(
            app,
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
        with self._listener:
            super().run([self._listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._hub.end_streams()
        await super().shutdown(sockets)

    def stopping_on_signals(self) -> AbstractContextManager[None]:
        """Make Ctrl-C and SIGTERM a normal end. Uvicorn raises them again, before a store could be closed."""
        return on_stop_signals(lambda: setattr(self, "should_exit", True))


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
