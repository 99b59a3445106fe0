"""Committing the choices on a worksheet."""

from hashlib import sha256
from typing import Any

import msgspec

from statefuse.formats import FilePath, check_encoding, check_progress, clean_path
from statefuse.memory import Memory
from statefuse.ops.kinds import Resolution
from statefuse.review._applying import ApplyReport, PendingResolution, Skipped, commit, version_of
from statefuse.review._cells import read_id
from statefuse.review._choices import UnclearError, keywords_of
from statefuse.review._marks import Mark, read_marks
from statefuse.session import session_of
from statefuse.values import Progress, clean_optional_text

APPLIED_BEFORE = "it was applied before"

# The field of a resolution's metadata by which its marks are known again.
_WORKSHEET = "worksheet"
_GONE = "has changed since the export, or is not in this store"


class Mistake(Skipped, frozen=True):
    """A row that can still be applied once it is corrected."""


def apply_worksheet(
    memory: Memory,
    path: FilePath,
    *,
    actor_id: str | None = None,
    dry_run: bool = False,
    encoding: str | None = None,
    progress: Progress | None = None,
) -> ApplyReport:
    """Commit the choices on a worksheet from `export_worksheet`, as a person's reviews.

    A choice is skipped, and reported with its row, if it is unclear, if its conflict has changed since the
    export, or if it was applied before.

    Args:
        path: The CSV file, as a spreadsheet saved it.
        actor_id: Who decided.
        encoding: By default it is detected.

    Raises:
        FormatError: The file is not a worksheet, or is of a newer format. Nothing was written.
        UsageError: The file is missing or cannot be read.
    """
    session_of(memory)
    check_encoding(encoding)
    check_progress(progress)
    actor_id = clean_optional_text(actor_id, "actor_id")
    skipped: list[Skipped] = []
    marked: dict[tuple[str, str], list[Mark]] = {}
    for mark in read_marks(clean_path(path, "path", memory), encoding):
        if row_id := read_id(mark.id):
            marked.setdefault(row_id[:2], []).append(mark)
        else:
            problem = "its id is missing or damaged; fill in a row that was exported"
            skipped.append(Mistake("", mark.key, problem, mark.row))

    conflicts = session_of(memory).view().conflicts_by_id({conflict_id for conflict_id, _ in marked})
    decisions = []
    for (conflict_id, version), marks in marked.items():
        conflict = conflicts.get(conflict_id)
        key = conflict.key if conflict else marks[0].key
        row = next((mark for mark in marks if mark.choice or mark.new_value), marks[0]).row
        receipt, fingerprint = f"worksheet:{conflict_id}:{version}", _fingerprint(marks)
        if conflict and version_of(conflict) == version:
            try:
                keywords: dict[str, Any] = keywords_of(memory, marks, conflict)
            except UnclearError as error:
                skipped.append(Mistake(conflict_id, key, str(error), error.row))
                continue
            keywords |= {
                "actor_id": actor_id,
                "idempotency_key": receipt,
                "metadata": {_WORKSHEET: fingerprint},
            }
            decisions.append(PendingResolution(conflict_id, version, key, keywords, row))
        elif _was_applied(memory, receipt, fingerprint):
            skipped.append(Skipped(conflict_id, key, APPLIED_BEFORE, row))
        else:
            now = f"was decided since the export, and is now {conflict.status}" if conflict else _GONE
            skipped.append(Skipped(conflict_id, key, f"the conflict {now}", row))

    report = commit(memory, decisions, dry_run, progress)
    skipped += (Mistake(*msgspec.structs.astuple(refused)) for refused in report.skipped)
    return msgspec.structs.replace(report, skipped=sorted(skipped, key=lambda each: each.row or 0))


def _fingerprint(marks: list[Mark]) -> str:
    chosen = {
        (mark.id.lower(), mark.choice, mark.new_value) for mark in marks if mark.choice or mark.new_value
    }
    return sha256(msgspec.json.encode(sorted(chosen))).hexdigest()[:16]


def _was_applied(memory: Memory, receipt: str, fingerprint: str) -> bool:
    written = memory.written(receipt)
    record = memory.op(written).record if written else None
    return isinstance(record, Resolution) and record.metadata.get(_WORKSHEET) == fingerprint
