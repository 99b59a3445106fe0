"""`mcp-proxy`: recording and replaying another server's tool calls."""

from typing import Annotated

from typer import Argument, Option

from statefuse.cli._opening import opened
from statefuse.cli._options import App, Replica, SigningKeyFile, Store
from statefuse.cli._parsing import read_step
from statefuse.runs import Runs
from statefuse.server import run_mcp_proxy


def mcp_proxy(
    store: Store,
    command: Annotated[
        list[str] | None, Argument(metavar="-- COMMAND", help="The MCP server to start, with its arguments.")
    ] = None,
    replay: Annotated[bool, Option("--replay", help="Answer from the record, and start nothing.")] = False,
    step: Annotated[
        str | None, Option("--step", metavar="STEP", help="Replay up to a step, or along an event's line.")
    ] = None,
    namespace: Annotated[str, Option(metavar="NAME", help="The stream's namespace.")] = "default",
    agent: Annotated[str, Option(metavar="NAME", help="The stream's agent.")] = "mcp-proxy",
    thread: Annotated[str, Option(metavar="NAME", help="The stream's thread; one a server.")] = "default",
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
) -> None:
    """Stand in for another MCP server, and record its tool calls on a run stream, or replay them.

    The words after -- are the server's own, and are not stored. It gets this environment.

    It exits with 2 if the server cannot be started, and with 1 if that fails or ends before the client,
    or a call could not be recorded.

    Example:
      statefuse mcp-proxy a.db --thread files -- python files_server.py --root docs
      statefuse mcp-proxy a.db --thread files --replay
    """
    with opened(store, app, replica_id, signing_key) as memory:
        stream = Runs(memory).stream(namespace, agent, thread)
        run_mcp_proxy(stream, command or (), replay=replay, step=read_step(stream, step))
