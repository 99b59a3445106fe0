"""Agno's user memories as claims, and its sessions as run streams."""

from statefuse.integrations.agno._db import StateFuseDb

__all__ = ["StateFuseDb"]
