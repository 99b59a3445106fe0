import json
from contextlib import asynccontextmanager

import mcp

from statefuse.server import create_mcp_server

KEY = {"subject": "launch", "predicate": "deadline"}


class Agent:
    """A real client. It checks each result against the tool's schema."""

    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def refused(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text

    async def pages(self, tool, **arguments):
        pages = [await self(tool, **arguments)]
        while "next_offset" in pages[-1]:
            pages.append(await self(tool, **arguments, offset=pages[-1]["next_offset"]))
        return pages


@asynccontextmanager
async def connected(target, **options):
    async with mcp.Client(target, **options) as client:
        yield Agent(client)


def agent_on(memory, **options):
    return connected(create_mcp_server(memory, **{"namespaces": ["n"]} | options))
