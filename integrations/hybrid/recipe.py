"""Search by meaning with the local model: python -m integrations.hybrid.recipe"""

from statefuse import Memory
from statefuse.recall import LocalEmbedder, Recall

memory = Memory(replica_id="assistant")
memory.add_claim("home", "user", "allergy", "peanuts")
memory.add_claim("home", "user", "car", "a blue estate")

recall = Recall(memory, embedder=LocalEmbedder())
print(recall.context("Which foods are dangerous?", namespace="home", max_tokens=60).text)
