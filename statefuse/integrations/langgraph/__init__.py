"""LangGraph on statefuse: a store of claims, and a checkpointer whose threads are run streams."""

from statefuse._extras import needing

with needing("langgraph"):
    from statefuse.integrations.langgraph._checkpointer import StateFuseCheckpointer
    from statefuse.integrations.langgraph._messages import StateFuseMessages
    from statefuse.integrations.langgraph._store import StateFuseStore

__all__ = ["StateFuseCheckpointer", "StateFuseMessages", "StateFuseStore"]
