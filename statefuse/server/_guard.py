"""What every request passes through: no data is reached without a token, and every error is JSON."""

from asyncio import CancelledError
from collections.abc import Collection, Iterable
from contextlib import nullcontext
from time import perf_counter

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from statefuse.server._hub import Hub
from statefuse.server._monitor import PROBES
from statefuse.server._problems import Refusal, busy, refusal_of

OPEN_PATHS = PROBES
REGION_HEADER = "Statefuse-Region"
CALLER = "statefuse.caller"
PAST_THE_CAP = "statefuse.past_the_cap"  # In the state of a connection that is one too many.


class Guard:
    """ASGI middleware. It reads no body, and leaves the `Caller` in the scope."""

    def __init__(
        self, app: ASGIApp, hub: Hub, open_paths: Collection[str], routes: Iterable[BaseRoute]
    ) -> None:
        self._app = app
        self._hub = hub
        self._open_paths = open_paths
        self._paths = {getattr(route, "path", None) for route in routes}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        has_started, monitor, start = False, self._hub.monitor, perf_counter()
        path = scope["path"].removeprefix(scope.get("root_path", ""))

        async def noting(message: Message) -> None:
            nonlocal has_started
            if not has_started:
                has_started = True
                route = path if path in self._paths else "other"
                monitor.answered(scope.get(CALLER), route, message["status"], perf_counter() - start)
            await send(message)

        try:
            if PAST_THE_CAP in scope.get("state", ()) and path != "/healthz":  # A full server is not dead.
                raise busy("connections")
            if path not in self._open_paths:
                headers = Headers(scope=scope)
                scheme, _, token = headers.get("authorization", "").partition(" ")
                address = (scope.get("client") or [""])[0]
                token = token.strip() if scheme.lower() == "bearer" else ""
                scope[CALLER] = await self._hub.admit(token, address, headers.get(REGION_HEADER))
            with monitor.streaming(scope[CALLER]) if path == "/v1/events" else nullcontext():
                await self._app(scope, receive, noting)
        except ClientDisconnect:
            pass
        except CancelledError:  # A shutdown has waited long enough. Uvicorn's own 500 would not be retried.
            if not has_started:
                stopping = Refusal(503, "unavailable", "the server is stopping", "try again later")
                await stopping.response()(scope, receive, noting)
            raise
        except Exception as error:
            refusal = refusal_of(error)
            if not has_started:
                await refusal.response()(scope, receive, noting)
