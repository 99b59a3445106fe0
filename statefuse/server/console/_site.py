"""The console's routes and files."""

from functools import cache
from importlib.resources import files

from fastapi import Request, Response

from statefuse.server._routes import Route
from statefuse.server.console import _browsing, _deciding, _inbox, _past, _runs, _sources, _suspects

CALLS = (
    Route("GET", "/console/api/overview", "read", _inbox.overview),
    Route("GET", "/console/api/inbox", "read", _inbox.inbox),
    Route("GET", "/console/api/case", "read", _inbox.case),
    Route("GET", "/console/api/advice", "read", _inbox.advice),
    Route("GET", "/console/api/suspects", "read", _suspects.suspects),
    Route("GET", "/console/api/suspect", "read", _suspects.suspect),
    Route("GET", "/console/api/preview", "read", _deciding.preview),
    Route("GET", "/console/api/last", "read", _deciding.last),
    Route("GET", "/console/api/names", "read", _browsing.names),
    Route("GET", "/console/api/search", "read", _browsing.search),
    Route("GET", "/console/api/subject", "read", _browsing.subject),
    Route("GET", "/console/api/history", "read", _browsing.history),
    Route("GET", "/console/api/graph", "read", _browsing.graph),
    Route("GET", "/console/api/op", "read", _browsing.op),
    Route("GET", "/console/api/sources", "read", _sources.sources),
    Route("GET", "/console/api/source", "read", _sources.source),
    Route("GET", "/console/api/retraction", "read", _sources.preview_retraction),
    Route("GET", "/console/api/timeline", "read", _past.timeline),
    Route("GET", "/console/api/past", "read", _past.past),
    Route("GET", "/console/api/diff", "read", _past.diff),
    Route("GET", "/console/api/runs", "read", _runs.runs),
    Route("GET", "/console/api/run", "read", _runs.run),
    Route("GET", "/console/api/event", "read", _runs.event),
    Route("POST", "/console/api/decide", "resolve", _deciding.decide),
    Route("POST", "/console/api/accept", "resolve", _deciding.accept),
    Route("POST", "/console/api/undo", "resolve", _deciding.take_back_decision),
    Route("POST", "/console/api/judge", "resolve", _suspects.judge),
    Route("POST", "/console/api/retract", "write", _deciding.retract),
    Route("POST", "/console/api/edit", "write", _deciding.edit),
    Route("POST", "/console/api/retract-source", "write", _sources.retract_source),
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
    static = files(__package__) / "static"
    return {
        f"/console/{folder}{each.name.removesuffix('index.html')}": (each.read_bytes(), _TYPES[ending])
        for folder in ("", "vendor/")
        for each in (static / folder if folder else static).iterdir()
        if (ending := each.name.rpartition(".")[2]) in _TYPES
    }


async def serve_asset(request: Request) -> Response:
    """Send one of the files."""
    content, kind = assets()[request.scope["path"].removeprefix(request.scope.get("root_path", ""))]
    return Response(content, media_type=kind, headers=_HEADERS)


async def lead_to_console(request: Request) -> Response:
    """Redirect by a relative path, which also works behind a proxy's prefix."""
    return Response(status_code=307, headers={"Location": "console/"})
