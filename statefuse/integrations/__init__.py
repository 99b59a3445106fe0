"""Projecting memory into systems that people retrieve through, while statefuse stays the truth."""

from statefuse.integrations._adapter import Adapter, AsyncAdapter, Item

__all__ = ["Adapter", "AsyncAdapter", "Item"]
