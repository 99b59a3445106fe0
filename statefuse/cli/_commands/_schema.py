"""`schema`: what `--json` prints, as JSON Schema."""

from typing import Annotated, Any, get_args

import msgspec
from typer import Argument, Option

import statefuse
from statefuse.cli._json import (
    BackupReport,
    BundleReport,
    CompactionDetail,
    ConflictDetail,
    DismissReport,
    DocumentContent,
    ExportReport,
    InitReport,
    KeyReport,
    LabelReport,
    LogRow,
    QuarantineReport,
    Replay,
    ResolutionEntry,
    ReviewFile,
    TrustReport,
    WatchEvent,
    show_json,
)
from statefuse.errors import ValidationError
from statefuse.formats import ImportReport, OpEntry
from statefuse.ops import ClaimKey, Op
from statefuse.ops.kinds import Record
from statefuse.policy import LabelSuggestion
from statefuse.reads import SourceKey
from statefuse.review import (
    Abstention,
    ApplyReport,
    Provenance,
    SourceReliability,
    SourceRetraction,
    Suggestion,
)
from statefuse.server import IssuedToken, TokenInfo
from statefuse.suspects import ConfirmReport, Suspect


def schema(
    record: Annotated[str | None, Argument(metavar="RECORD", help="Just this one, such as Answer.")] = None,
    as_json: Annotated[bool, Option("--json", hidden=True)] = True,
) -> None:
    """Print the JSON Schema of the records that --json prints.

    Example:
      statefuse schema
      statefuse schema Conflict
    """
    records = {each.__name__: each for each in _records()}
    if record is not None and record not in records:
        raise ValidationError("record", f"must be one of {', '.join(sorted(records))}")
    wanted = list(records.values()) if record is None else [records[record]]
    references, definitions = _components(wanted)
    root = {"anyOf": references} if record is None else references[0]
    show_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions})


def _records() -> list[type]:
    """Return every record that the library exports, and those of the commands."""
    from statefuse.integrations import ProjectionReport, SearchContext  # Slow to load.
    from statefuse.recall import ContextPack, IngestReport
    from statefuse.runs import StreamInfo, Usage

    exported = (getattr(statefuse, name) for name in statefuse.__all__)
    public = [each for each in exported if isinstance(each, type) and issubclass(each, msgspec.Struct)]
    own: list[type] = [OpEntry, ConflictDetail, InitReport, ImportReport, ExportReport]
    own += [BackupReport, CompactionDetail, QuarantineReport, ResolutionEntry]
    own += [BundleReport, KeyReport, TrustReport, WatchEvent, IssuedToken, TokenInfo]
    own += [ProjectionReport, SearchContext, LogRow, DocumentContent, Provenance, SourceRetraction]
    own += [Abstention, ApplyReport, ReviewFile, SourceReliability, Suggestion]
    own += [ConfirmReport, DismissReport, Suspect]
    own += [ContextPack, IngestReport, LabelReport, LabelSuggestion, Replay, StreamInfo, Usage]
    return [each for each in dict.fromkeys([*public, *own]) if each not in (Op, statefuse.LogEntry)]


def _components(records: list[type]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    references, definitions = msgspec.json.schema_components(records)
    if OpEntry in records:  # msgspec takes no union of records that carry no tag.
        kinds, more = msgspec.json.schema_components(get_args(Record))
        definitions |= more
        definitions["OpEntry"]["properties"]["record"] = {"anyOf": [*kinds, {"type": "null"}]}
    if "ClaimKey" in definitions:  # To msgspec it is an array, but `show_json` names its parts.
        definitions["ClaimKey"] = {
            "title": "ClaimKey",
            "description": ClaimKey.__doc__,
            "type": "object",
            "properties": {part: {"type": "string"} for part in ClaimKey._fields},
            "required": list(ClaimKey._fields),
        }
    if "SourceKey" in definitions:
        parts = dict(zip(SourceKey._fields, definitions["SourceKey"]["prefixItems"], strict=True))
        definitions["SourceKey"] = {
            "title": "SourceKey",
            "type": "object",
            "properties": parts,
            "required": [*parts],
        }
    return list(references), definitions
