"""Scoring texts against a query's vector. No vector goes into the log, as replicas may embed differently."""

from collections.abc import Collection, Sequence
from threading import Lock
from typing import Any

from statefuse._collections import chunks
from statefuse._extras import needing
from statefuse.errors import ValidationError
from statefuse.language import Model

with needing("crewai"):
    import numpy
    from crewai.rag.embeddings.factory import build_embedder

# A token has at least one byte, so no text that a peer wrote is too long for a model that takes 8,192.
_MAX_BYTES = 8_000
_AT_ONCE = 32


class Vectors:
    """The vectors of the texts that were searched, kept in this process."""

    def __init__(self, embedder: Any) -> None:
        if not callable(embedder) and not isinstance(embedder, dict):
            raise ValidationError(
                "embedder", 'must be a function, or settings such as {"provider": "openai"}'
            )
        self._model = Model(build_embedder(embedder) if isinstance(embedder, dict) else embedder)
        self._known: dict[str, Any] = {}
        self._lock = Lock()  # CrewAI searches from several threads at once, and each would pay to embed.

    def scores(
        self, query: Sequence[float], texts: Collection[str], live: Collection[str]
    ) -> dict[str, float]:
        """Score the texts that are not blank, and forget the vectors of all but those that are `live`."""
        wanted = [text for text in texts if text.strip()]
        with self._lock:
            known = self._known = {text: self._known[text] for text in live if text in self._known}
            new = [text for text in wanted if text not in known]
            for part in chunks(new, _AT_ONCE):
                cut = [text.strip().encode()[:_MAX_BYTES].decode(errors="ignore") for text in part]
                known.update(zip(part, numpy.array(self._model.embed(cut), numpy.float32), strict=True))
        if not wanted:
            return {}
        vectors = numpy.stack([known[text] for text in wanted])
        if len(query) != vectors.shape[1]:
            problem = f"gives {vectors.shape[1]} numbers and the query has {len(query)}"
            raise ValidationError("embedder", f"{problem}; give StateFuseStorage and Memory the same one")
        unit = numpy.array(query, numpy.float32)
        unit /= numpy.linalg.norm(unit) or 1
        # The scale of CrewAI's own storage, so that its thresholds mean the same.
        scores = 1 / (1 + ((vectors - unit) ** 2).sum(axis=1))
        return dict(zip(wanted, scores.tolist(), strict=True))
