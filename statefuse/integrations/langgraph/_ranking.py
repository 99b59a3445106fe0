"""Ranking items by how near their texts are to a query. Vectors are this process's own, and never synced."""

from array import array
from collections.abc import Callable, Sequence
from hashlib import sha256
from operator import mul
from typing import Any, TypeVar

from statefuse.language import Model

T = TypeVar("T")

# Calls a method of LangChain's `Embeddings`, by its name.
Embed = Callable[[str, Any], Any]

_MAX_VECTORS = 50_000


class Ranker:
    """It embeds each text once."""

    def __init__(self) -> None:
        self._vectors: dict[bytes, Sequence[float]] = {}

    def rank(
        self, query: str, items: list[tuple[list[str], T]], embed: Embed
    ) -> list[tuple[float | None, T]]:
        """Return the items with their scores, best first. One with no text has no score, and comes last."""
        if len(self._vectors) > _MAX_VECTORS:
            self._vectors = {}
        known = self._vectors
        hashes = {text: sha256(text.encode()).digest() for texts, _ in items for text in texts}
        if new := [text for text in hashes if hashes[text] not in known]:
            vectors = Model(lambda texts: embed("embed_documents", texts)).embed(new)
            known |= {hashes[text]: array("f", each) for text, each in zip(new, vectors, strict=True)}
        (asked,) = Model(lambda texts: [embed("embed_query", texts[0])]).embed([query])
        scores = {text: sum(map(mul, asked, known[each])) for text, each in hashes.items()}
        scored = [(max(map(scores.__getitem__, texts), default=None), item) for texts, item in items]
        return sorted(scored, key=lambda each: (each[0] is None, -(each[0] or 0)))
