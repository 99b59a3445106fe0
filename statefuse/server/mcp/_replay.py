"""A server that answers from the record, and runs nothing."""

import asyncio
from typing import Any, TypeVar

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel

from statefuse.errors import UsageError
from statefuse.server.mcp._playback import Playback
from statefuse.server.mcp._protocol import serve_stdio, tool_error
from statefuse.server.mcp._record import SERVER, TOOLS, Json, object_in

Model = TypeVar("Model", bound=BaseModel)
Answer = types.CallToolResult | types.InputRequiredResult


def replay(playback: Playback) -> None:
    """Serve a record until the client closes our input."""
    asyncio.run(serve_stdio(_server_of(playback), NotificationOptions(tools_changed=True)))


def _server_of(playback: Playback) -> "Server[Any]":
    changes = InMemorySubscriptionBus()

    async def list_tools(_: object, request: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        cursor = request.cursor if request else None
        if (page := playback.description(TOOLS, cursor)) is None and cursor is None:
            return types.ListToolsResult(tools=[])  # The recorded client never asked, so saw none either.
        given = page and {"tools": page.get("tools"), "nextCursor": page.get("next_cursor")}
        if (result := _read(types.ListToolsResult, given)) is None:
            raise MCPError(types.INVALID_PARAMS, "statefuse has no usable record of this page of tools")
        return result

    async def call_tool(context: "ServerRequestContext[Any]", request: types.CallToolRequestParams) -> Answer:
        call = {"tool": request.name, "arguments": request.arguments or {}}
        try:
            data, has_changed = playback.take(
                call | {"input_responses": (context.params or {}).get("inputResponses")}
            )
            if has_changed and context.protocol_version in MODERN_PROTOCOL_VERSIONS:
                await changes.publish(ToolsListChanged())
            elif has_changed:
                await context.session.send_tool_list_changed()
            return _answer_in(data)
        except UsageError as error:
            return tool_error(f"statefuse cannot replay this call: {error}. Nothing was run.")

    about = playback.description(SERVER) or {}
    who = _read(types.Implementation, about.get("server")) or types.Implementation(name="replay", version="")
    return Server(
        who.name,
        version=who.version,
        title=who.title,
        description=who.description,
        website_url=who.website_url,
        icons=who.icons,
        instructions=text if isinstance(text := about.get("instructions"), str) else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_subscriptions_listen=ListenHandler(changes),
    )


def _answer_in(data: Json) -> Answer:
    if "not_kept" in data:
        raise UsageError(f"its result was not kept, as {data['not_kept']!s:.200}")
    if error := _read(types.ErrorData, data.get("protocol_error")):
        raise MCPError(error.code, error.message, error.data)
    if "result" not in data:
        raise UsageError(f"it has no result, as {data.get('error')!s:.200}")
    asks_back = object_in(data, "result").get("resultType") == "input_required"
    shape: type[Answer] = types.InputRequiredResult if asks_back else types.CallToolResult
    if (answer := _read(shape, data["result"])) is None:
        raise UsageError("what was recorded is not a tool's result")
    return answer


def _read(shape: type[Model], given: object) -> Model | None:
    """The record may be a peer's, and hold anything."""
    try:
        return shape.model_validate(given, by_name=False)
    except ValueError:
        return None
