"""Handing memory to another agent over A2A, as a bundle in an artifact."""

from statefuse.integrations.a2a._merging import merge_artifact
from statefuse.integrations.a2a._offering import bundle_artifact, memory_skill
from statefuse.integrations.a2a._parts import MEDIA_TYPE

__all__ = ["MEDIA_TYPE", "bundle_artifact", "memory_skill", "merge_artifact"]
