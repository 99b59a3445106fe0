"""Project a memory into Graphiti, and search it both ways. It needs no key; see README.md."""

import asyncio
import os
from tempfile import TemporaryDirectory

from integrations.embeddings import serving
from integrations.graphiti.server import connect, falkordb
from statefuse import Memory
from statefuse.integrations import AsyncGraphitiAdapter, AsyncProjectionService, SearchRequest


async def main(port: int, embeddings_url: str) -> None:
    graphiti = connect(port, embeddings_url)
    adapter = AsyncGraphitiAdapter(graphiti)
    memory = Memory()
    memory.add_claim("project", "launch", "deadline", "2026-04-10")
    memory.add_claim("project", "office", "city", "Ghent")

    async with AsyncProjectionService(memory, adapter) as service:
        print("created:", (await service.synchronize("project")).created)
        edges = await graphiti.search("when is the release due?", group_ids=[adapter.scope("project")])
        print("Graphiti finds:", edges[0].fact)

        # Graphiti has not been told of this rival, yet the search shows the dispute.
        memory.add_claim("project", "launch", "deadline", "2026-05-01")
        context = await service.search(SearchRequest("when is the release due?", "project", limit=1))
        print(context.render())
    await graphiti.close()


if __name__ == "__main__":
    os.environ["GRAPHITI_TELEMETRY_ENABLED"] = "false"
    with TemporaryDirectory() as folder, falkordb(folder) as port, serving() as url:
        asyncio.run(main(port, url))
