"""Weaveflow on statefuse: its `Memory` as claims, and a pipeline's hops as events and derivations."""

from statefuse.integrations.weaveflow._memory import StateFuseMemory
from statefuse.integrations.weaveflow._recording import record

__all__ = ["StateFuseMemory", "record"]
