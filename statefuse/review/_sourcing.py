"""Finding a source by name, and retracting its claims."""

from collections.abc import Iterator

import msgspec

from statefuse._collections import grouped
from statefuse.errors import ValidationError
from statefuse.log import Snapshot, by_weight, header_of, windows
from statefuse.materialize import by_id
from statefuse.memory import Memory
from statefuse.ops import Entry, Role, record_of
from statefuse.ops.kinds import CLAIM, EVIDENCE, SOURCE, Source, claim_of
from statefuse.reads import Origins, SourceKey, key_of
from statefuse.session import session_of
from statefuse.values import Progress, clean_text
from statefuse.wording import ID_DIGITS

_BATCH_BYTES = 32 * 1024 * 1024


class SourceRetraction(msgspec.Struct, frozen=True):
    """The ids of the claims that were retracted, or would be, and of those `kept` for their other sources."""

    retracted: list[str]
    kept: list[str]


def retract_source(
    memory: Memory,
    source: SourceKey | str,
    *,
    reason: str = "",
    shared: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> SourceRetraction:
    """Retract the active claims of a source that proved wrong. What they led to becomes unsupported.

    Args:
        source: As for `impact`.
        shared: Also retract the claims that another source supports.
    """
    why, log = clean_text(reason, "reason"), session_of(memory).view().log
    roots = ops_of_source(log, source)
    cited = _citing(
        log, _citing(log, [each for each in roots if each.header.kind == SOURCE], EVIDENCE), CLAIM
    )
    claims = [
        claim_of(e) for e in sorted(cited + roots, key=by_id) if e.header.kind == CLAIM and e.live and e.topic
    ]
    origins, own = Origins(log, claims), {entry.id.hex() for entry in roots}
    report = SourceRetraction([], [])
    for claim in claims:
        others = any(each.source_id not in own for each in origins.evidence(claim) if each.source_id)
        is_kept = others and not shared and claim.claim_id not in own
        (report.kept if is_kept else report.retracted).append(claim.claim_id)
    done = 0
    for some in (
        () if dry_run else by_weight(((each, 500 + 4 * len(why)) for each in report.retracted), _BATCH_BYTES)
    ):
        with memory.batch():
            for claim_id in some:
                memory.retract_claim(claim_id, reason=why)
                if progress:
                    progress(done := done + 1, len(report.retracted))
    return report


def ops_of_source(log: Snapshot, source: object) -> list[Entry]:
    """Return a source's records, or for a replica its claims that have no source. It reads the whole log."""
    if not isinstance(source, SourceKey | str):
        raise ValidationError("source", "must be a SourceKey, or the name or the id of a source")
    records = [
        (each, record) for each in _of_kind(log, SOURCE) if isinstance(record := record_of(each), Source)
    ]
    by_key = grouped(records, lambda pair: key_of(pair[1]))
    if isinstance(source, SourceKey):
        keys = [source] if source in by_key else []
    elif len(source) >= ID_DIGITS and (
        one := [e for e, record in records if record.source_id.endswith(source)]
    ):
        return one
    else:
        keys = [key for key in by_key if source == key.name] or [
            key for key in by_key if key.is_called(source)
        ]
    if len(keys) > 1:
        raise ValidationError(
            "source", f"{source!r} could be {', '.join(map(str, keys[:5]))}; give one of those"
        )
    found = [entry for entry, _ in by_key[keys[0]]] if keys else _unsourced(log, source)
    if not found:
        raise ValidationError(
            "source", f"there is no source {str(source)!r:.80}; `statefuse sources` lists some"
        )
    return found


def _unsourced(log: Snapshot, source: SourceKey | str) -> list[Entry]:
    replica_id = str(source).removeprefix("replica//")
    written = [(entry, claim_of(entry)) for entry in _of_kind(log, CLAIM, replica_id) if entry.topic]
    origins = Origins(log, [claim for _, claim in written])
    return [e for e, claim in written if origins.sources(claim) == [SourceKey("replica", None, replica_id)]]


def _of_kind(log: Snapshot, kind: str, author: str | None = None) -> Iterator[Entry]:
    for after, upto in windows(0, log.position):
        headers = ((each.id, header_of(log.store, each)) for each in log.store.outline(after, upto))
        ids = [
            op_id for op_id, header in headers if header.kind == kind and author in (None, header.replica_id)
        ]
        yield from sorted(log.entries(ids), key=by_id)


def _citing(log: Snapshot, cited: list[Entry], kind: str) -> list[Entry]:
    ids = {entry.id for entry in cited}
    return [each for each in log.linking(ids, [kind]) if not ids.isdisjoint(each.header.targets(Role.CITES))]
