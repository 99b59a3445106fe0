"""Stores: the contract, the ones that ship, and what it takes to write another."""

from statefuse.stores._contract import OpStore
from statefuse.stores._jsonl import JsonlStore
from statefuse.stores._memory import InMemoryStore
from statefuse.stores._postgres import PostgresStore
from statefuse.stores._rows import NEVER, Commit, Head, Outline, Row
from statefuse.stores._sqlite import SQLiteStore

__all__ = [
    "NEVER",
    "Commit",
    "Head",
    "InMemoryStore",
    "JsonlStore",
    "OpStore",
    "Outline",
    "PostgresStore",
    "Row",
    "SQLiteStore",
]
