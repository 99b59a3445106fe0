"""A real MCP server for the proxy to start. It notes its process id in the file that UPSTREAM_PIDS names."""

import os
import sys

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from statefuse.server.mcp._protocol import serve_stdio

NAMES = ["count", "picture", "fail", "refuse", "hold", "release", "unlock", "whoami", "huge", "die"]
COUNTED = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
changes, state = InMemorySubscriptionBus(), {"n": 0}


def text(words, **more):
    return types.CallToolResult(content=[types.TextContent(text=words)], **more)


async def list_tools(_, request):
    start = int(request.cursor or 0)
    tools = [
        types.Tool(
            name=name,
            description=f"Does {name}.",
            input_schema={"type": "object", "properties": {"z": {"type": "string"}, "a": {}}},
            output_schema=COUNTED if name == "count" else None,
            annotations=types.ToolAnnotations(read_only_hint=name != "count"),
        )
        for name in NAMES[start : start + 6]
    ]
    return types.ListToolsResult(tools=tools, next_cursor=None if start else "6")


async def call_tool(context, request):
    match request.name:
        case "count":
            state["n"] += 1
            return text("counted", structured_content={"n": state["n"]})
        case "picture":
            return types.CallToolResult(content=[types.ImageContent(data="iVBORw0K", mime_type="image/png")])
        case "fail":
            return text("no such order", is_error=True)
        case "hold":
            state["gate"] = anyio.Event()
            await context.session.report_progress(1, 2, "holding")
            await state["gate"].wait()
        case "release":
            state["gate"].set()
        case "unlock":
            NAMES.append("unlocked")
            await changes.publish(ToolsListChanged())
            if context.protocol_version < "2026":
                await context.session.send_tool_list_changed()
        case "whoami":
            return text(f"{sys.argv[1:] == os.environ['UPSTREAM_EXPECTS'].split()}")
        case "huge":
            return text("x" * 17 * 2**20)
        case "die":
            os._exit(3)
        case _:
            raise MCPError(-32602, "not today", {"retry": False})
    return text("done")


async def list_prompts(*_):
    return types.ListPromptsResult(prompts=[types.Prompt(name="greet")])


if __name__ == "__main__":
    with open(os.environ["UPSTREAM_PIDS"], "a") as pids:
        print(os.getpid(), file=pids)
    server = Server(
        "orders",
        version="7",
        instructions="Count first.",
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_prompts=list_prompts,
        on_subscriptions_listen=ListenHandler(changes),
    )
    anyio.run(serve_stdio, server, NotificationOptions(tools_changed=True))
