"""Ask a local model about a conflict: python -m integrations.llm.recipe"""

from integrations.llm.server import MODEL, llama
from statefuse import Memory, review

memory = Memory(replica_id="desk")
for gate, quote in [("B7", "The board shows gate B7."), ("C2", "It left from C2 last week.")]:
    memory.add_claim(
        "flights", "AA-100", "gate", gate, evidence_ids=[memory.add_evidence("note://", content=quote)]
    )

with llama() as url:
    suggestions = review.suggest(memory, "llm", model=MODEL, base_url=url)
for each in suggestions:
    print(f"{each.model} suggests {each.value} at {each.confidence}: {each.reason}")
print(review.apply_suggestions(memory, suggestions).applied, "applied")
