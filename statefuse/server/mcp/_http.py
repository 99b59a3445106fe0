"""MCP on the HTTP server. It keeps no sessions, so each request has just the rights of its own token."""

from starlette.types import Receive, Scope, Send

from statefuse._extras import require
from statefuse.errors import UsageError
from statefuse.server._guard import CALLER
from statefuse.server._problems import Refusal


class McpEndpoint:
    """The ASGI application behind `/mcp`."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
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
