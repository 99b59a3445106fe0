"""Search a memory through Mem0, with no key: python -m integrations.mem0.recipe"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from integrations.embeddings import DIMENSIONS, serving
from statefuse import Memory
from statefuse.integrations import Mem0Adapter, ProjectionService, SearchRequest


def local_config(folder: Path, embeddings_url: str) -> dict:
    """Return a Mem0 configuration that keeps all in one folder. Mem0 wants an LLM, which is never called."""
    endpoint = {"provider": "openai", "config": {"openai_base_url": embeddings_url, "api_key": "unused"}}
    qdrant = {"path": str(folder / "qdrant"), "embedding_model_dims": DIMENSIONS}
    return {
        "vector_store": {"provider": "qdrant", "config": qdrant},
        "embedder": endpoint,
        "llm": endpoint,
        "history_db_path": str(folder / "history.db"),
    }


def open_mem0(folder: Path, embeddings_url: str):
    """Return a Mem0 memory that sends no telemetry."""
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder)}
    from mem0 import Memory as Mem0Memory  # It reads those when it is imported.

    return Mem0Memory.from_config(local_config(folder, embeddings_url))


def main() -> None:
    with TemporaryDirectory() as folder, serving() as url, Memory() as memory:
        mem0 = open_mem0(Path(folder), url)
        adapter = Mem0Adapter(mem0)
        service = ProjectionService(memory, adapter)

        memory.add_claim("project", "launch", "deadline", "2026-04-10")
        memory.add_claim("project", "office", "city", "Ghent")
        print("Created:", service.synchronize("project").created)

        # Mem0 has not heard of this rival, but the hit leads to it.
        memory.add_claim("project", "launch", "deadline", "2026-05-01")
        print(service.search(SearchRequest("when do we ship?", "project", limit=1)).render())

        service.synchronize("project")
        found = mem0.search("when do we ship?", filters={"user_id": adapter.scope("project")}, top_k=1)
        print("Mem0's own search:", found["results"][0]["memory"])

        memory.erase(namespace="project")
        print("Deleted:", service.synchronize("project").deleted)
        service.close()
        mem0.vector_store.client.close()


if __name__ == "__main__":
    main()
