"""What every request passes through: no data is reached without a token, and every error is JSON."""

from asyncio import CancelledError
from collections.abc import Collection

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from statefuse.server._hub import Hub
from statefuse.server._problems import Refusal, refusal_of

OPEN_PATHS = "/healthz", "/readyz"
REGION_HEADER = "Statefuse-Region"
CALLER = "statefuse.caller"


class Guard:
    """ASGI middleware. It reads no body, and leaves the `Caller` in the scope."""

    def __init__(self, app: ASGIApp, hub: Hub, open_paths: Collection[str]) -> None:
        self._app = app
        self._hub = hub
        self._open_paths = open_paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        has_started = False

        async def noting(message: Message) -> None:
            nonlocal has_started
            has_started = True
            await send(message)

        try:
            if scope["path"].removeprefix(scope.get("root_path", "")) not in self._open_paths:
                headers = Headers(scope=scope)
                scheme, _, token = headers.get("authorization", "").partition(" ")
                address = (scope.get("client") or [""])[0]
                token = token.strip() if scheme.lower() == "bearer" else ""
                scope[CALLER] = await self._hub.admit(token, address, headers.get(REGION_HEADER))
            await self._app(scope, receive, noting)
        except ClientDisconnect:
            pass
        except CancelledError:  # A shutdown has waited long enough. Uvicorn's own 500 would not be retried.
            if not has_started:
                stopping = Refusal(503, "unavailable", "the server is stopping", "try again later")
                await stopping.response()(scope, receive, send)
            raise
        except Exception as error:
            refusal = refusal_of(error)
            if not has_started:
                await refusal.response()(scope, receive, send)
