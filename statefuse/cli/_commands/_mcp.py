"""`mcp`: a store as tools for an agent."""

from contextlib import nullcontext
from typing import Annotated

from typer import Option

from statefuse.cli._commands._sync import CaFile, Token, by_name, peer_at
from statefuse.cli._models import EmbedderName, embedder_named
from statefuse.cli._opening import opened
from statefuse.cli._options import App, Namespaces, PolicyFile, Replica, SigningKeyFile, Store
from statefuse.server import create_mcp_server, serve_on_stdio
from statefuse.sync import Remote


def mcp(
    store: Store,
    namespaces: Namespaces = None,
    allow_resolve: Annotated[bool, Option("--allow-resolve", help="Let the agent decide conflicts.")] = False,
    peers: Annotated[
        list[str] | None,
        Option("--peer", metavar="URL", help="Stay level with a server, a store or a folder/. Repeatable."),
    ] = None,
    token: Token = None,
    ca_file: CaFile = None,
    policy: PolicyFile = None,
    embedder: EmbedderName = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
) -> None:
    """Give an agent memory over the Model Context Protocol, on standard input and output.

    Who the agent is, its namespaces and its right to resolve are set here, and by no tool call.

    Example:
      statefuse mcp a.db --replica assistant --namespace project --peer https://hub.example:8750
    """
    import asyncio

    reached = {
        name: peer_at(each, token, Remote.timeout, Remote.retries, ca_file)
        for name, each in by_name(peers or []).items()
    }
    with opened(store, app, replica_id, signing_key) as memory:
        server = create_mcp_server(
            memory,
            namespaces=namespaces or None,
            allow_resolve=allow_resolve,
            policy=policy,
            embedder=embedder_named(embedder),
        )
        with memory.background_sync(reached, namespaces=namespaces or None) if reached else nullcontext():
            asyncio.run(serve_on_stdio(server))
