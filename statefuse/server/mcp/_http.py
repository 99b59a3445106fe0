"""MCP on the HTTP server. It keeps no sessions, so each request has just the rights of its own token."""

import re

from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from statefuse._extras import require
from statefuse.errors import UsageError
from statefuse.server._guard import CALLER
from statefuse.server._problems import Refusal

_LOOPBACK = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")


class McpEndpoint:
    """The ASGI application behind `/mcp`."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        _check_origin(Headers(scope=scope))
        caller = scope[CALLER]
        try:
            sessions = await caller.log.run(require, "mcp.server.streamable_http_manager", "mcp")
        except UsageError:
            raise Refusal(501, "no_mcp", "this server lacks MCP", "install its extra `mcp`") from None
        from statefuse.server.mcp._protocol import server_for

        manager = sessions.StreamableHTTPSessionManager(
            server_for(lambda: caller), json_response=True, stateless=True
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)


def _check_origin(headers: Headers) -> None:
    """Refuse other sites' pages. After DNS rebinding one has our host's name, but no certificate for it."""
    origin = headers.get("origin")
    if origin is not None and origin != f"https://{headers.get('host')}" and not _LOOPBACK.fullmatch(origin):
        raise Refusal(403, "forbidden", "a web page of that origin may not use MCP", "use an MCP client")
