"""Projecting memory into systems that people retrieve through, while statefuse stays the truth.

The adapters for agent frameworks are in the public packages beside this one, as each imports its framework.
They are built on `KeyedMemory`, `ChatHistory` and `MemoryTools`.
"""

from statefuse.errors import AdapterError
from statefuse.integrations._adapter import Adapter, AsyncAdapter, Item
from statefuse.integrations._async_service import AsyncProjectionService
from statefuse.integrations._chat_history import ChatHistory
from statefuse.integrations._following import BackgroundProjection
from statefuse.integrations._graphiti import AsyncGraphitiAdapter
from statefuse.integrations._keyed import Delete, Held, KeyedMemory, NotCarriedWarning, Put
from statefuse.integrations._langmem import AsyncLangMemAdapter, LangMemAdapter
from statefuse.integrations._letta import LettaAdapter
from statefuse.integrations._mem0 import AsyncMem0Adapter, Mem0Adapter
from statefuse.integrations._references import InMemoryExternalReferenceStore, SQLiteExternalReferenceStore
from statefuse.integrations._report import ProjectionFailure, ProjectionReport
from statefuse.integrations._results import SearchContext, SearchRequest
from statefuse.integrations._service import ProjectionService
from statefuse.integrations._tools import MemoryTools

__all__ = [
    "Adapter",
    "AdapterError",
    "AsyncAdapter",
    "AsyncGraphitiAdapter",
    "AsyncLangMemAdapter",
    "AsyncMem0Adapter",
    "AsyncProjectionService",
    "BackgroundProjection",
    "ChatHistory",
    "Delete",
    "Held",
    "InMemoryExternalReferenceStore",
    "Item",
    "KeyedMemory",
    "LangMemAdapter",
    "LettaAdapter",
    "Mem0Adapter",
    "MemoryTools",
    "NotCarriedWarning",
    "ProjectionFailure",
    "ProjectionReport",
    "ProjectionService",
    "Put",
    "SQLiteExternalReferenceStore",
    "SearchContext",
    "SearchRequest",
]
