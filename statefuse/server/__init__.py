"""The HTTP server and its tokens, and MCP. `create_app` and `create_mcp_server` each need an extra."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from statefuse._extras import require
from statefuse.memory import Memory
from statefuse.ops.kinds import RunEvent
from statefuse.server._limits import MIB as MIB
from statefuse.server._limits import Limits
from statefuse.server._tenants import Tenant
from statefuse.server._tenants import load_tenants as load_tenants
from statefuse.server._tokens import IssuedToken, TokenInfo, issue_token, list_tokens, revoke_token
from statefuse.server.mcp._sdk import require_mcp
from statefuse.stores import StorePath
from statefuse.trust import SigningKey

if TYPE_CHECKING:
    from fastapi import FastAPI
    from mcp.server.lowlevel import Server

    from statefuse.access import PolicySource
    from statefuse.language import Embedder
    from statefuse.recall import Extractor
    from statefuse.runs import Stream
    from statefuse.server._running import HttpServer

__all__ = [
    "IssuedToken",
    "Limits",
    "Tenant",
    "TokenInfo",
    "create_app",
    "create_mcp_server",
    "issue_token",
    "list_tokens",
    "revoke_token",
    "run_mcp_proxy",
]


def create_app(
    served: Memory | Mapping[str, Tenant],
    *,
    token: str | None = None,
    region: str | None = None,
    signing_key: SigningKey | StorePath | None = None,
    limits: Limits | None = None,
    policy: "PolicySource" = None,
    embedder: "Embedder | None" = None,
    extractor: "Extractor | str" = "patterns",
    prices: StorePath | None = None,
    cors_origins: Iterable[str] = (),
) -> "FastAPI":
    """Return the ASGI application that serves one memory, or tenants by name.

    Args:
        served: A `Memory`, or a `Tenant` for each name.
        token: The root token, which has every right. Without one, only issued tokens are accepted.
        region: Where this server runs. Tenants of another region are refused.
        signing_key: Signs the ops that the JSON API writes, and receipts.
        limits: On rates and sizes.
        policy: Applies to each token by its identity, and to the root token as `root`.
        embedder, extractor: For search and for ingest.
        prices: The path of a YAML file of prices, by which the console costs runs. It is read once.
        cors_origins: The origins, like `https://app.example.com`, whose web pages may call it.
    """
    for module in "fastapi", "uvicorn", "httptools", "prometheus_client":
        require(module, "server")
    from statefuse.server._app import build_app
    from statefuse.server._hub import Hub
    from statefuse.server._recalling import recalling_of

    recalling = recalling_of(policy, embedder, extractor)
    hub = Hub(served, token, region, signing_key, limits or Limits(), recalling, prices)
    return build_app(hub, cors_origins)


def create_mcp_server(
    memory: Memory,
    *,
    namespaces: Iterable[str] | None = None,
    allow_resolve: bool = False,
    policy: "PolicySource" = None,
    embedder: "Embedder | None" = None,
) -> "Server[object]":
    """Return an MCP server whose tools read and write a memory under its replica id.

    Args:
        namespaces: Where the tools work; by default everywhere.
        allow_resolve: Let the agent decide conflicts.
        embedder: Makes recall search by meaning too, as for `Recall`.
    """
    require_mcp()
    from statefuse.server._recalling import recalling_of
    from statefuse.server.mcp._protocol import own_server

    return own_server(memory, namespaces, allow_resolve, recalling_of(policy, embedder, "patterns"))


def run_mcp_proxy(
    stream: "Stream",
    command: Sequence[str] = (),
    *,
    replay: bool = False,
    step: int | str | RunEvent | None = None,
) -> None:
    """Stand in for an MCP server on standard input and output, until the client leaves.

    Args:
        stream: Where each tool call is recorded, before its answer is passed on.
        command: The server's program and arguments. It gets this process's environment.
        replay: Answer from the stream. Nothing is started or written.
        step: Replay only up to this step. An event also names a line of a forked stream.

    Raises:
        PeerUnavailableError: The server failed, or ended before the client.
        StoreError: Some calls could not be recorded.
    """
    from statefuse.server.mcp._proxy import run_proxy

    run_proxy(stream, command, replay, step)


async def serve_on_stdio(server: "Server[object]") -> None:
    """Run an MCP server on standard input and output, for the command line."""
    from statefuse.server.mcp._protocol import serve_stdio

    await serve_stdio(server)


def http_server(
    app: "FastAPI", host: str, port: int, certificate: str | None, key: str | None
) -> "HttpServer":
    """Bind an application to an address, for the command line. Uvicorn is loaded only now."""
    from statefuse.server._running import HttpServer

    return HttpServer(app, host, port, certificate, key)
