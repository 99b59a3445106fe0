"""Finding ops: by id, by what cites them, and by key."""

import heapq
import re
from collections.abc import Iterator

from statefuse.errors import NotFoundError, ValidationError
from statefuse.log import Backend, Snapshot
from statefuse.materialize import Rules, conditions
from statefuse.ops import ID_BYTES, Entry, Role, parse_id, record_of, topic_key
from statefuse.ops.kinds import ALIAS, CLAIM, RETRACTION, Evidence, kind_of
from statefuse.values import glimpse

_SHORT_ID = re.compile("[0-9a-f]{4,}")
_LAST_ID = b"\xff" * (ID_BYTES + 1)


def clean_short_id(text: object, field: str) -> str:
    """Check an id, or the start or end of one."""
    if not isinstance(text, str) or not _SHORT_ID.fullmatch(short := text.strip().lower()):
        raise ValidationError(field, f"{glimpse(text, 70)} is not an id, or at least 4 characters of one")
    return short


def expand_id(store: Backend, text: object) -> bytes:
    """Return the id that `text` is, or is the unique start or end of."""
    short = clean_short_id(text, "op_id")
    if len(short) >= 2 * ID_BYTES:
        return parse_id(short, "op_id")
    matches = [each for each in _all_ids(store) if each.startswith(short) or each.endswith(short)]
    if len(matches) != 1:
        raise ValidationError(
            "op_id", f"{short} matches {len(matches)} ops; " + ("give more of it" if matches else "check it")
        )
    return bytes.fromhex(matches[0])


def _all_ids(store: Backend) -> Iterator[str]:
    low = b""
    while ids := store.ids(low, _LAST_ID, 20_000):
        yield from map(bytes.hex, ids)
        low = ids[-1] + b"\0"


def held_entry(log: Snapshot, op_id: bytes, field: str) -> Entry:
    """Return the op with an id."""
    for entry in log.entries([op_id]):
        return entry
    raise no_such_op(field, op_id)


def no_such_op(field: str, op_id: bytes) -> NotFoundError:
    """Return the one error for an op that is absent, and for one that is not the caller's to see."""
    return NotFoundError(field, f"this replica holds no op {op_id.hex()}")


def evidence_of(log: Snapshot, claim: Entry) -> list[Evidence]:
    """Return the evidence that a claim cites, less any that is erased or has not arrived."""
    if claim.header.kind != CLAIM:
        raise ValidationError("claim", f"{claim.id.hex()} is of kind {claim.header.kind}, not claim")
    cited = claim.header.targets(Role.CITES)
    records = {entry.id: record_of(entry) for entry in log.entries(cited)}
    return [record for record in map(records.get, cited) if isinstance(record, Evidence)]


def history_of(log: Snapshot, rules: Rules, topic: str) -> list[Entry]:
    """Return a key's claims under all its names, what was said of those names, and all that links to them."""
    namespace = topic_key(topic).namespace
    frontier = log.ever(rules.spellings(topic))
    spellings = sorted({entry.topic or "" for entry in frontier})
    found = {alias.id: alias for alias in rules.names(namespace).joining([rules.home(topic), *spellings])}
    while frontier:
        found |= {entry.id: entry for entry in frontier}
        own = [entry for entry in frontier if entry.header.kind in (CLAIM, RETRACTION)]
        # An op that lost its body has no topic any more, and is found only through its links.
        ended = {
            t for entry in own for role, t in entry.header.links if role in (Role.REPLACES, Role.RETRACTS)
        }
        nearby = log.entries(ended - found.keys()) + log.linking(
            [e.id for e in frontier if kind_of(e.header.kind).retracted_by]
        )
        frontier = [
            e
            for e in nearby
            if e.id not in found
            and e.topic is None
            and e.header.namespace == namespace
            and kind_of(e.header.kind).in_history
        ]
    under = log.entries({each for entry in found.values() for each in conditions(entry)})
    if pairs := {op.topic for op in (*found.values(), *under) if op.topic and op.header.kind == ALIAS}:
        found |= {op.id: op for op in log.ever(pairs)}
    return _causal_order(found)


def _causal_order(entries: dict[bytes, Entry]) -> list[Entry]:
    """Order by time, except that an op follows those it links to, whatever its author's clock said."""
    waits_for = {
        op_id: {t for _, t in entry.header.links} & entries.keys() for op_id, entry in entries.items()
    }
    followers: dict[bytes, list[bytes]] = {}
    for op_id, targets in waits_for.items():
        for target in targets:
            followers.setdefault(target, []).append(op_id)
    ready = sorted(op_id for op_id, targets in waits_for.items() if not targets)
    ordered = []
    while ready:
        ordered.append(entries[done := heapq.heappop(ready)])
        for op_id in followers.get(done, ()):
            waits_for[op_id].remove(done)
            if not waits_for[op_id]:
                heapq.heappush(ready, op_id)
    return ordered
