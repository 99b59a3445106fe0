"""Printing for programs: the library's records as JSON, and the few that only commands have."""

import codecs
import sys
from datetime import datetime
from typing import Any, Literal

import msgspec

from statefuse.formats import OpEntry, plain
from statefuse.materialize import Conflict
from statefuse.ops.kinds import Evidence, Receipt, Resolution, Source
from statefuse.reads import Change
from statefuse.upkeep import CompactionReport
from statefuse.wording import escaped_json


class ResolutionEntry(OpEntry, frozen=True):
    """A resolution's op, with the id that its conflict has now, if there still is one."""

    record: Resolution | None
    conflict_id: str | None


class ConflictDetail(Conflict, frozen=True, kw_only=True):
    """A conflict with the evidence that its candidates cite, and the sources of that."""

    evidence: list[Evidence]
    sources: list[Source]


class InitReport(msgspec.Struct, frozen=True):
    """What `init` did. `created` is false if the store was there already."""

    store: str
    replica_id: str
    created: bool


class ExportReport(msgspec.Struct, frozen=True):
    """What `export` wrote to a file."""

    file: str
    claims: int


class ReviewFile(msgspec.Struct, frozen=True):
    """What `review export` or `report` wrote."""

    file: str
    conflicts: int


class BackupReport(msgspec.Struct, frozen=True):
    """What `backup` copied."""

    file: str
    ops: int


class BundleReport(msgspec.Struct, frozen=True):
    """What `bundle create` wrote."""

    file: str
    ops: int
    encrypted: bool


class KeyReport(msgspec.Struct, frozen=True):
    """Where `keygen` put a private key, and what a trust file names it by."""

    file: str
    public_key: str


class TrustReport(msgspec.Struct, frozen=True):
    """A store's trust file, how many ops setting it admitted, and how many the quarantine still holds."""

    file: str | None
    admitted: int
    remaining: int


class WatchEvent(msgspec.Struct, frozen=True):
    """A line of `sync --watch`: a change to the store, or news of a peer."""

    event: Literal["start", "change", "error", "recovery"]
    peer: str | None = None
    error: str | None = None
    change: Change | None = None


class LogRow(msgspec.Struct, frozen=True):
    """A line of `log`."""

    position: int
    arrived_at: datetime
    tags: list[str]
    op: OpEntry


class DocumentContent(msgspec.Struct, frozen=True):
    """What `doc` shows of a document: each root that is not empty."""

    namespace: str
    name: str
    content: dict[str, Any]


class Replay(msgspec.Struct, frozen=True):
    """A receipt, and the text of its pack made again."""

    receipt: Receipt
    text: str


class LabelReport(msgspec.Struct, frozen=True):
    """How many ops `labels` changed, and the labels that each op now has."""

    changed: int
    labels: dict[str, list[str]]


class DismissReport(msgspec.Struct, frozen=True):
    """The ops that `suspects --dismiss` wrote."""

    op_ids: list[str]


class QuarantineReport(msgspec.Struct, frozen=True):
    """How many ops `quarantine` admitted or dropped, and how many it still holds."""

    admitted: int
    dropped: int
    remaining: int


class CompactionDetail(CompactionReport, frozen=True, kw_only=True):
    """A compaction, with the store's size in bytes before and after it, if the store is a file."""

    size_before: int | None
    size_after: int | None


def with_fields(record: msgspec.Struct, **more: object) -> dict[str, object]:
    """Return a record with some more fields, for `show_json`."""
    return {name: plain(each) for name, each in (msgspec.structs.asdict(record) | more).items()}


def show_json(result: object, *, one_line: bool = False) -> None:
    """Print records as JSON. A key is an object, and an op is an `OpEntry`."""
    text = msgspec.json.format(msgspec.json.encode(plain(result)), indent=0 if one_line else 2).decode()
    is_utf8 = codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"
    print(escaped_json(text, ascii_only=not is_utf8))
