"""CrewAI's memory, as claims."""

from statefuse.integrations.crewai._storage import StateFuseStorage

__all__ = ["StateFuseStorage"]
