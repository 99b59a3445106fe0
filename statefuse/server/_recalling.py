"""How a server searches, screens and extracts."""

from typing import NamedTuple

from statefuse.access import Policy, policy_of
from statefuse.language import Embedder, Model
from statefuse.recall import Extractor, extractor_of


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
