"""Projects claims into Letta and searches them.

    python -m integrations.letta.recipe [LETTA_URL EMBEDDINGS_URL]

Without arguments it starts a Letta server and an embedding model of its own, and needs no key.
"""

import sys

from letta_client import Letta

from integrations.embeddings import serving
from integrations.letta.servers import embedding_config, running
from statefuse import Memory
from statefuse.integrations import LettaAdapter, ProjectionService, SearchRequest


def main(letta_url: str, embeddings_url: str) -> None:
    client = Letta(base_url=letta_url)
    adapter = LettaAdapter(client, embedding=embedding_config(embeddings_url))
    with Memory() as memory, ProjectionService(memory, adapter) as service:
        memory.add_claim("recipe", "launch", "deadline", "2026-04-10")
        memory.add_claim("recipe", "office", "city", "Ghent")
        print(service.synchronize("recipe"))

        # The items are ordinary passages, so Letta's own search finds them.
        (archive,) = client.archives.list(name=adapter.scope("recipe"))
        (hit,) = client.passages.search(archive_id=archive.id, query="When do we ship?", limit=1)
        print("Letta finds:", hit.passage.text)

        # Letta has not been told of this rival, yet a search through the service shows the dispute.
        memory.add_claim("recipe", "launch", "deadline", "2026-05-01")
        print(service.search(SearchRequest("When do we ship?", "recipe", limit=1)).render())


if __name__ == "__main__":
    if sys.argv[1:]:
        main(*sys.argv[1:])
    else:
        with serving() as embeddings_url, running() as server:
            main(server.url, embeddings_url)
