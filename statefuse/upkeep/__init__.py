"""Looking after a store: erasure, compaction, verification, repair and backup."""

from statefuse.upkeep._backup import backup
from statefuse.upkeep._compaction import CompactionReport, compact
from statefuse.upkeep._doctor import Finding, doctor
from statefuse.upkeep._erasure import ErasureReport
from statefuse.upkeep._quarantine import drop_quarantined
from statefuse.upkeep._repair import RepairReport, repair
from statefuse.upkeep._retention import past_retention
from statefuse.upkeep._revocation import UndoReport, signed_by, undo_signed_by
from statefuse.upkeep._scoped_erasure import erase_as
from statefuse.upkeep._selection import Selection, selection_of
from statefuse.upkeep._verification import VerificationReport, verify

__all__ = [
    "CompactionReport",
    "ErasureReport",
    "Finding",
    "RepairReport",
    "Selection",
    "UndoReport",
    "VerificationReport",
    "backup",
    "compact",
    "doctor",
    "drop_quarantined",
    "erase_as",
    "past_retention",
    "repair",
    "selection_of",
    "signed_by",
    "undo_signed_by",
    "verify",
]
