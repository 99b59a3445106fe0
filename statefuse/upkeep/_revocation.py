"""Finding what a key wrote, and taking it back."""

from collections.abc import Iterator

import msgspec

from statefuse.materialize._fold import is_detected
from statefuse.ops._bodies import ResolutionBody
from statefuse.ops._codec import Entry
from statefuse.ops._header import CLAIM, RESOLUTION, RETRACTION, Outcome, Role
from statefuse.ops._values import clean_text
from statefuse.stores._snapshot import Snapshot, by_weight, row_chunks
from statefuse.trust._signing import clean_public_key, signer_of
from statefuse.writes._claims import retract_claim
from statefuse.writes._draft import Draft
from statefuse.writes._writer import Writer

_BATCH_BYTES = 4 * 1024 * 1024


class UndoReport(msgspec.Struct, frozen=True):
    """What was taken back of a key's ops, or with a dry run would be.

    Attributes:
        silenced: The ids of other keys' claims that it replaced, retracted or erased. That is for
            good, so they have to be claimed again.
    """

    claims_retracted: int
    value_retractions_withdrawn: int
    resolutions_reopened: int
    silenced: list[str]


def signed_by(log: Snapshot, public_key: object) -> Iterator[Entry]:
    """Yield the ops that a key signed. Their signatures were checked when they arrived."""
    key = clean_public_key(public_key, "public_key")
    for rows in row_chunks(log.store, 0, log.position):
        yield from log.decode(row for row in rows if signer_of(row.signature) == key)


def undo_signed_by(writer: Writer, public_key: object, reason: object, dry_run: bool) -> UndoReport:
    """Write the retractions and reopenings, in several batches if there are many. It is safe to repeat."""
    why, log = clean_text(reason, "reason"), writer.log()
    ops = {entry.id: entry for entry in signed_by(log, public_key)}
    standing = [each for each in ops.values() if each.live]
    claims, retractions = (
        [e for e in standing if e.header.kind == kind and e.topic] for kind in (CLAIM, RETRACTION)
    )
    resolutions = [e for e in standing if e.header.kind == RESOLUTION and e.header.outcome != Outcome.REOPEN]
    undone = (
        (each, len(each.header_bytes) + len(why) + 1_000) for each in claims + retractions + resolutions
    )
    for some in () if dry_run else by_weight(undone, _BATCH_BYTES):
        with writer.together() as draft:
            for entry in some:
                if entry.header.kind == RESOLUTION:
                    _reopen(draft, entry, why)
                else:
                    retract_claim(draft, entry.id.hex(), why, None)
    silencing = Role.REPLACES, Role.RETRACTS, Role.ERASES
    targets = {target for entry in ops.values() for role, target in entry.header.links if role in silencing}
    others = (each for each in log.entries(targets - ops.keys()) if each.header.kind == CLAIM)
    silenced = sorted(each.id.hex() for each in others if not each.live or each.body is None)
    return UndoReport(len(claims), len(retractions), len(resolutions), silenced)


def _reopen(draft: Draft, resolution: Entry, reason: str) -> None:
    header = resolution.header
    conflict_id = "" if resolution.body is None else resolution.content().conflict_id
    roles = (Role.QUOTES, Role.SAW) if is_detected(resolution) else (Role.QUOTES,)
    links = (*(link for link in header.links if link[0] in roles), (Role.REPLACES.value, resolution.id))
    draft.add(
        RESOLUTION, header.namespace, ResolutionBody(conflict_id, reason), links, None, Outcome.REOPEN.value
    )
