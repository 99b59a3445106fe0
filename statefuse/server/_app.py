"""The application: its routes, and how each takes a request off the event loop."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from functools import cache, partial
from urllib.parse import unquote

import msgspec
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.routing import Route as AsgiRoute

from statefuse.errors import StateFuseError
from statefuse.formats import plain
from statefuse.server._bodies import read_body
from statefuse.server._caller import Caller
from statefuse.server._events import EventStream
from statefuse.server._guard import CALLER, OPEN_PATHS, Guard
from statefuse.server._hub import Hub
from statefuse.server._log import ServedLog
from statefuse.server._openapi import openapi
from statefuse.server._origins import allow_origins
from statefuse.server._parsing import parse_body, parse_query
from statefuse.server._problems import Refusal, report, unavailable
from statefuse.server._routes import ROUTES, Route
from statefuse.server._scraping import scrape
from statefuse.server._shapes import NoQuery, TailQuery
from statefuse.server._tails import Kind, Tail
from statefuse.server.console._site import CALLS, assets, lead_to_console, serve_asset
from statefuse.server.mcp._http import McpEndpoint
from statefuse.sync import OPS_HEADER, names_in

_READY_SECONDS = 3
_LAST_USE_SECONDS = 60
_ENTRANCES = "/", "/console"
_UNKEPT = {"Cache-Control": "no-store"}  # An erasure could not reach a browser's cache.

Endpoint = Callable[[Request], Awaitable[Response]]


def build_app(hub: Hub, origins: Iterable[str]) -> FastAPI:
    """Return the application. Its routes are plain ones, which spares each request FastAPI's injection."""
    app = FastAPI(
        lifespan=partial(_lifespan, hub),
        docs_url=None,  # Both pages would load scripts from a CDN.
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: _no_route},
    )
    app.state.hub = hub
    app.openapi = cache(openapi)  # type: ignore[method-assign]
    app.add_middleware(Guard, hub=hub, open_paths={*OPEN_PATHS, *_ENTRANCES, *assets()}, routes=app.routes)
    allow_origins(app, origins)
    app.add_route("/v1/sync", partial(_sync, hub), ["POST"], "sync")
    app.add_route("/v1/events", _events, ["GET"])
    app.routes.append(AsgiRoute("/mcp", McpEndpoint(), methods=["POST"], name="mcp"))
    app.add_route("/metrics", partial(scrape, hub), ["GET"], "metrics")
    app.add_route("/healthz", _health, ["GET"])
    app.add_route("/readyz", partial(_readiness, hub), ["GET"], "readyz")
    for path in assets():
        app.add_route(path, serve_asset, ["GET"])
    for path in _ENTRANCES:
        app.add_route(path, lead_to_console, ["GET"])
    for route in (*ROUTES, *CALLS):
        app.add_route(route.path, _endpoint(hub, route), [route.method], route.handler.__name__)
    return app


@asynccontextmanager
async def _lifespan(hub: Hub, _: FastAPI) -> AsyncIterator[None]:
    opening = asyncio.gather(*map(_is_readable, hub.logs))  # To log at once which stores are away.
    saving = asyncio.create_task(_keep_saving_last_uses(hub))
    yield
    opening.cancel()
    saving.cancel()
    hub.end_streams()
    await hub.save_last_uses()
    await asyncio.gather(opening, *(asyncio.to_thread(log.close) for log in hub.logs), return_exceptions=True)


async def _keep_saving_last_uses(hub: Hub) -> None:
    while True:
        await asyncio.sleep(_LAST_USE_SECONDS)
        await hub.save_last_uses()


def _json(result: object) -> Response:
    body = msgspec.json.encode(_plain(result))
    return Response(body, media_type="application/json", headers=_UNKEPT)


def _plain(result: object) -> object:
    # Inside records a dict is a stored value, and needs no walk. The console's replies are dicts of records.
    if isinstance(result, dict):
        return {name: _plain(each) for name, each in result.items()}
    return list(map(_plain, result)) if isinstance(result, list) else plain(result)


def _endpoint(hub: Hub, route: Route) -> Endpoint:
    shape, _ = route.types

    async def read(request: Request) -> Response:
        caller: Caller = request.scope[CALLER]
        route.admit(caller)
        query = parse_query(request.scope["query_string"], shape)
        return await caller.log.run(lambda: _json(route.handler(caller, query)))

    async def write(request: Request) -> Response:
        caller: Caller = request.scope[CALLER]
        route.admit(caller)
        parse_query(request.scope["query_string"], NoQuery)  # `?dry_run=true` must not be ignored.
        body = await read_body(request, caller.log, hub.limits.max_json_bytes)
        response = await caller.log.run(lambda: _json(route.handler(caller, parse_body(body, shape))))
        caller.log.watcher.poke()
        return response

    return read if route.method == "GET" else write


async def _sync(hub: Hub, request: Request) -> Response:
    caller: Caller = request.scope[CALLER]
    caller.require_unrestricted("sync")
    frame = await read_body(request, caller.log, hub.limits.max_frame_bytes)
    reply = await caller.log.syncs.answer(caller.log.memory, caller.access, frame)
    return Response(reply, media_type="application/msgpack")


async def _events(request: Request) -> Response:
    caller: Caller = request.scope[CALLER]
    caller.access.require("read")
    caller.require_unrestricted("follow events")
    query = parse_query(request.scope["query_string"], TailQuery)
    if request.method == "HEAD":
        return Response(media_type="text/event-stream")
    after = request.headers.get("last-event-id") or query.after
    ops = request.headers.get(OPS_HEADER)
    kind: Kind = "ops" if ops is not None else "keys" if query.detail else "signal"
    namespaces = None if ops in (None, "*") else names_in(unquote(ops))
    # The tail takes its place before the reply starts, so all that a client does from then on is in it.
    log = caller.log
    tail = await log.run(Tail, log.memory, caller.access, caller.is_revoked, kind, namespaces, after)
    return EventStream(log.watcher, tail)


async def _health(_: Request) -> Response:
    return _json({"status": "ok"})


async def _readiness(hub: Hub, request: Request) -> Response:
    if not all(await asyncio.gather(*map(_is_readable, hub.logs))):
        raise unavailable()
    return await _health(request)


async def _is_readable(log: ServedLog) -> bool:
    try:
        await asyncio.wait_for(log.head(), _READY_SECONDS)
    except asyncio.TimeoutError:
        return False
    except StateFuseError as error:
        report(error)
        return False
    return True


async def _no_route(_: Request, error: HTTPException) -> Response:
    code = "wrong_method" if error.status_code == 405 else "no_route"
    message, remedy = "there is no route with this method and path", "/openapi.json lists the routes"
    return Refusal(error.status_code, code, message, remedy, dict(error.headers or {})).response()
