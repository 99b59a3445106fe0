"""Every error that statefuse raises.

`UsageError` is the caller's mistake, `DataError` is the fault of a peer or a file, and
`StoreError` is the storage underneath refusing to work.
"""


class StateFuseError(Exception):
    """The root of all statefuse errors."""


class UsageError(StateFuseError):
    """The caller asked for something that cannot be done. Nothing was written."""


class ValidationError(UsageError, ValueError):
    """An argument is not acceptable. `field` names it and `problem` says why."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field = field
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


class NotFoundError(ValidationError):
    """An id names nothing that this replica holds, or nothing that the caller may know of."""


class OpCollisionError(UsageError):
    """An op id or an idempotency key is already held with other content."""


class ConflictError(UsageError):
    """One value was asked for, or would be overwritten, where several stand."""


class DetectorError(UsageError):
    """A conflict detector raised, or returned something other than conflicts."""


class CompactedError(UsageError):
    """A read of the past needs claims whose content a compaction has dropped."""


class ReplayError(UsageError):
    """A receipt's text cannot be made again. `op_ids` are the ops that are erased or missing."""

    def __init__(self, message: str, op_ids: list[str]) -> None:
        super().__init__(message, op_ids)
        self.op_ids = op_ids

    def __str__(self) -> str:
        return str(self.args[0])


class AccessError(UsageError):
    """A server refused the token, or the token lacks a right."""


class DataError(StateFuseError):
    """A peer or a file holds something that cannot be used."""


class CorruptionError(DataError):
    """Stored bytes are not the ones that were written."""


class FormatError(DataError):
    """The input is not in the format expected, or is in a newer version of it."""


class SyncError(DataError):
    """A peer did not follow the sync protocol."""


class TooLargeError(SyncError):
    """A frame is past a size limit, or inflates past one."""


class PeerUnavailableError(SyncError):
    """A server could not be reached, or stayed busy, through all retries."""


class StoreError(StateFuseError):
    """The store could not do the work, for example on a full disk. Nothing was half written."""


class StoreNotFoundError(StoreError):
    """There is no store at the path."""


class StoreLockedError(StoreError):
    """Another writer holds the store."""


class StoreReadOnlyError(StoreError):
    """This user may read the store's file, and may not write to it or to its folder."""


class AdapterError(StateFuseError):
    """An external index could not be searched. Its own error is the cause."""


class ModelError(StateFuseError):
    """A model, an embedder or an extractor failed, or its answer cannot be used. Nothing was written."""


class EncryptionError(StateFuseError):
    """The key or passphrase is wrong, missing, or given for something that is not encrypted."""
