"""Agno's user memories as claims, and its sessions as run streams."""

from statefuse.integrations.agno._db import StateFuseDb
from statefuse.integrations.agno._messages import StateFuseMessages

__all__ = ["StateFuseDb", "StateFuseMessages"]
