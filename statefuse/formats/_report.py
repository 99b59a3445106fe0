"""What an import did."""

from typing import Any, Literal

import msgspec

from statefuse.ops import ClaimKey

MAX_CHANGES = 1000


class RecordChange(msgspec.Struct, frozen=True):
    """One thing that an import would do. `previous` is the value that it would replace or retract."""

    action: Literal["add", "replace", "retract"]
    key: ClaimKey
    value: Any = None
    previous: Any = None


class ImportReport(msgspec.Struct, frozen=True):
    """What an import did, or with a dry run would do.

    Attributes:
        rows: The data rows, JSON objects or memories that were read.
        claims: The claims that were written.
        already_imported: The claims that an earlier import had added: in a snapshot, the unchanged ones.
        skipped_empty: The empty values, which make no claim.
        ignored_columns: The columns that are not fields of a claim, less those in `skip_columns`.
        encoding: The encoding in which text was read. For a folder, each that was met.
        warnings: What the caller should check, such as an encoding that was a guess.
        format: What was recognised, such as `mem0` or `markdown`. None for plain CSV and JSON.
        skipped: All else that was left out, counted by kind, such as an agent's `messages`.
        replaced: Those of `claims` that took the place of the snapshot's earlier claim.
        retracted: The snapshot's claims whose record is gone.
        held_back: Records that stay out, because they were retracted, overwritten or erased here.
        snapshot_id: A source that all of the snapshot cites. Erase it to forget the snapshot altogether.
        changes: In a dry run, the first 1,000 changes.
    """

    rows: int
    claims: int
    already_imported: int
    skipped_empty: int
    ignored_columns: list[str]
    encoding: str = "utf-8"
    warnings: list[str] = []
    format: str | None = None
    skipped: dict[str, int] = {}
    replaced: int = 0
    retracted: int = 0
    held_back: int = 0
    snapshot_id: str | None = None
    changes: list[RecordChange] = []
