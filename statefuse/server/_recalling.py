"""How a server searches, screens and extracts."""

from typing import NamedTuple

from statefuse.access import Policy, policy_of
from statefuse.language import Embedder, Model
from statefuse.log import Snapshot
from statefuse.memory import Memory
from statefuse.recall import Extractor, Recall, extractor_of
from statefuse.server._within import visible_log
from statefuse.trust import Scope


class Recalling(NamedTuple):
    """The settings that all of a server's logs share."""

    policy: Policy | None
    embedder: Embedder | None
    extractor: Extractor


def recalling_of(policy: object, embedder: Embedder | None, extractor: object) -> Recalling:
    """Check the settings, so that a mistake shows before the first request."""
    if embedder is not None:
        Model(embedder)
    return Recalling(policy_of(policy), embedder, extractor_of(extractor))


class ScopedRecall(Recall):
    """A search that knows nothing of other namespaces: neither their receipts, nor their claims' fate."""

    def __init__(self, memory: Memory, recalling: Recalling, caller: str, namespaces: Scope) -> None:
        super().__init__(memory, embedder=recalling.embedder, policy=recalling.policy, caller=caller)
        self._namespaces = namespaces

    def _log(self, position: int | None = None) -> Snapshot:
        return visible_log(self._memory.store, self._namespaces, position)
