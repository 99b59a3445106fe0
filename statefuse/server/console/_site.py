"""The console's routes and files."""

from functools import cache
from importlib.resources import files

from fastapi import Request, Response

from statefuse.server._routes import Route
from statefuse.server.console import _deciding, _inbox, _runs, _tracing

CALLS = (
    Route("GET", "/console/api/overview", "read", _inbox.overview),
    Route("GET", "/console/api/inbox", "read", _inbox.inbox),
    Route("GET", "/console/api/case", "read", _inbox.case),
    Route("GET", "/console/api/advice", "read", _inbox.advice),
    Route("GET", "/console/api/sources", "read", _inbox.sources),
    Route("GET", "/console/api/preview", "read", _deciding.preview),
    Route("GET", "/console/api/history", "read", _tracing.history),
    Route("GET", "/console/api/graph", "read", _tracing.graph),
    Route("GET", "/console/api/timeline", "read", _tracing.timeline),
    Route("GET", "/console/api/past", "read", _tracing.past),
    Route("GET", "/console/api/diff", "read", _tracing.diff),
    Route("GET", "/console/api/runs", "read", _runs.runs),
    Route("GET", "/console/api/run", "read", _runs.run),
    Route("GET", "/console/api/event", "read", _runs.event),
    Route("POST", "/console/api/decide", "resolve", _deciding.decide),
    Route("POST", "/console/api/retract", "write", _deciding.retract),
    Route("POST", "/console/api/undo", "resolve", _deciding.take_back_decision),
    Route("POST", "/console/api/accept", "resolve", _deciding.accept),
)

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
# The token is sent as a header and never as a cookie, so no other site's request carries it.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


@cache
def assets() -> dict[str, tuple[bytes, str]]:
    """Return the content and the type of each file, by its path. They hold no data, so need no token."""
    found = ((each, each.name.rpartition(".")[2]) for each in (files(__package__) / "static").iterdir())
    return {
        "/console/" + each.name.removesuffix("index.html"): (each.read_bytes(), _TYPES[ending])
        for each, ending in found
        if ending in _TYPES
    }


async def serve_asset(request: Request) -> Response:
    """Send one of the files."""
    content, kind = assets()[request.scope["path"].removeprefix(request.scope.get("root_path", ""))]
    return Response(content, media_type=kind, headers=_HEADERS)


async def lead_to_console(request: Request) -> Response:
    """Redirect by a relative path, which also works behind a proxy's prefix."""
    return Response(status_code=307, headers={"Location": "console/"})
