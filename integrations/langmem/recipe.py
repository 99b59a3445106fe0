"""Search a memory through LangMem, with no key: python -m integrations.langmem.recipe"""

import json

from langgraph.store.memory import InMemoryStore
from langmem import create_search_memory_tool

from integrations.embeddings import DIMENSIONS, embed
from statefuse import Memory
from statefuse.integrations import LangMemAdapter, ProjectionService, SearchRequest

INDEX = {"dims": DIMENSIONS, "embed": lambda texts: [embed(text).tolist() for text in texts]}


def main() -> None:
    store = InMemoryStore(index=INDEX)
    adapter = LangMemAdapter(store)
    with Memory() as memory, ProjectionService(memory, adapter) as service:
        memory.add_claim("project", "launch", "deadline", "2026-04-10")
        memory.add_claim("project", "office", "city", "Ghent")
        print("Created:", service.synchronize("project").created)

        # The store has not heard of this rival, but the hit leads to it.
        memory.add_claim("project", "launch", "deadline", "2026-05-01")
        print(service.search(SearchRequest("when do we ship?", "project", limit=1)).render())

        service.synchronize("project")
        tool = create_search_memory_tool(adapter.scope("project"), store=store)
        (hit,) = json.loads(tool.invoke({"query": "when do we ship?", "limit": 1}))
        print("LangMem's own search:", hit["value"]["content"])

        memory.erase(namespace="project")
        print("Deleted:", service.synchronize("project").deleted)


if __name__ == "__main__":
    main()
