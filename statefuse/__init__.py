"""Shared memory for AI agents that never loses a write and never picks a winner in silence."""

from statefuse._version import __version__
from statefuse.async_memory import AsyncMemory, AsyncState
from statefuse.documents._editing import DocumentInfo
from statefuse.errors import (
    AccessError,
    CompactedError,
    ConflictError,
    CorruptionError,
    DataError,
    DetectorError,
    EncryptionError,
    FormatError,
    ModelError,
    OpCollisionError,
    PeerUnavailableError,
    ReplayError,
    StateFuseError,
    StoreError,
    StoreLockedError,
    StoreNotFoundError,
    StoreReadOnlyError,
    SyncError,
    TooLargeError,
    UsageError,
    ValidationError,
)
from statefuse.history._branching import BranchInfo
from statefuse.history._diff import AnswerChange, Diff, DocumentChange
from statefuse.history._log import LogEntry
from statefuse.history._points import Tag
from statefuse.live._background import BackgroundSync
from statefuse.live._subscription import Subscription
from statefuse.materialize._detectors import make_conflict
from statefuse.materialize._results import Answer, AnswerStatus, Conflict, ConflictClass, ConflictStatus
from statefuse.materialize._rules import PredicateRegistry
from statefuse.memory import Memory
from statefuse.ops._header import Outcome
from statefuse.ops._keys import ClaimKey
from statefuse.ops._op import Op
from statefuse.ops._records import (
    Claim,
    Derivation,
    DocumentUpdate,
    Erasure,
    Evidence,
    Extraction,
    Labelling,
    PredicateRule,
    Receipt,
    Resolution,
    Retraction,
    RunEvent,
    Source,
)
from statefuse.ops._times import ValidityInterval
from statefuse.reads._feed import Change
from statefuse.reads._peers import PeerStatus
from statefuse.reads._state import State
from statefuse.reads._status import QuarantinedOp, Status
from statefuse.stores import InMemoryStore, JsonlStore, OpStore, PostgresStore, SQLiteStore
from statefuse.sync._http import Remote
from statefuse.trust._signing import SigningKey
from statefuse.upkeep._compaction import CompactionReport
from statefuse.upkeep._doctor import Finding, doctor
from statefuse.upkeep._erasure import ErasureReport
from statefuse.upkeep._repair import RepairReport, repair
from statefuse.upkeep._revocation import UndoReport
from statefuse.upkeep._verification import VerificationReport
from statefuse.writes._syncing import SyncReport

__all__ = [
    "AccessError",
    "Answer",
    "AnswerChange",
    "AnswerStatus",
    "AsyncMemory",
    "AsyncState",
    "BackgroundSync",
    "BranchInfo",
    "Change",
    "Claim",
    "ClaimKey",
    "CompactedError",
    "CompactionReport",
    "Conflict",
    "ConflictClass",
    "ConflictError",
    "ConflictStatus",
    "CorruptionError",
    "DataError",
    "Derivation",
    "DetectorError",
    "Diff",
    "DocumentChange",
    "DocumentInfo",
    "DocumentUpdate",
    "EncryptionError",
    "Erasure",
    "ErasureReport",
    "Evidence",
    "Extraction",
    "Finding",
    "FormatError",
    "InMemoryStore",
    "JsonlStore",
    "Labelling",
    "LogEntry",
    "Memory",
    "ModelError",
    "Op",
    "OpCollisionError",
    "OpStore",
    "Outcome",
    "PeerStatus",
    "PeerUnavailableError",
    "PostgresStore",
    "PredicateRegistry",
    "PredicateRule",
    "QuarantinedOp",
    "Receipt",
    "Remote",
    "RepairReport",
    "ReplayError",
    "Resolution",
    "Retraction",
    "RunEvent",
    "SQLiteStore",
    "SigningKey",
    "Source",
    "State",
    "StateFuseError",
    "Status",
    "StoreError",
    "StoreLockedError",
    "StoreNotFoundError",
    "StoreReadOnlyError",
    "Subscription",
    "SyncError",
    "SyncReport",
    "Tag",
    "TooLargeError",
    "UndoReport",
    "UsageError",
    "ValidationError",
    "ValidityInterval",
    "VerificationReport",
    "__version__",
    "doctor",
    "make_conflict",
    "repair",
]
