"""Asking about many keys at once: by subject, predicate or value, and which names there are."""

from statefuse.query._facade import QueryCalls, read_typed
from statefuse.query._finding import NameCount, near_keys

__all__ = ["NameCount", "QueryCalls", "near_keys", "read_typed"]
