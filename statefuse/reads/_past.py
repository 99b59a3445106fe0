"""Reading the log as it was at an earlier position, and knowing when compaction has made that impossible."""

from collections.abc import Iterator

from statefuse.errors import CompactedError
from statefuse.log import Backend, Head, Snapshot, header_of, windows
from statefuse.ops import Entry, Role, ends, topic_key
from statefuse.ops.kinds import CLAIM, ERASURE, RETRACTION
from statefuse.reads._rulebook import Rulebook
from statefuse.stores import losses_of

# As much of a key as is still known: its namespace, and perhaps its subject and predicate.
Gap = tuple[str, ...]


class Past:
    """The earlier states of one store."""

    def __init__(self, store: Backend, rulebook: Rulebook) -> None:
        self._store = store
        self._rulebook = rulebook
        self._horizon: tuple[Head | None, int] = None, 0
        self._gaps: tuple[object, set[Gap]] = None, set()

    def check(self, position: int, *key: str, held_by: int | None = None) -> None:
        """Raise unless all claims under the start of a key that were live at a position have their bodies.

        With `held_by`, claims that came up to that later position count too.
        """
        head = self._store.head()
        if (known := self._horizon)[0] != head:
            known = self._horizon = head, losses_of(self._store).horizon
        if position >= (horizon := known[1]):
            return
        key = key if self._rulebook.is_plain(position) else key[:1]  # Any other key may be joined to it.
        question = position, held_by, head.generation, horizon
        if (gaps := self._gaps)[0] != question:
            gaps = self._gaps = question, set(self._find_gaps(position, held_by or position, horizon))
        for gap in sorted(gap for gap in gaps[1] if gap[: len(key)] == key[: len(gap)])[:1]:
            raise CompactedError(
                f"position {position} needs a claim on {'/'.join(gap)} that a compaction has dropped; "
                f"the past is whole from position {horizon}, and a peer or a backup may have more of it"
            )

    def _find_gaps(self, position: int, held_by: int, horizon: int) -> Iterator[Gap]:
        store, log = self._store, Snapshot(self._store)
        for start, end in windows(position, horizon):
            headers = (header_of(store, outline) for outline in store.tangled(start, end))
            ended = {
                t for each in headers for role, t in each.links if role in (Role.REPLACES, Role.RETRACTS)
            }
            rows = (row for row in store.rows(ended) if row.kind == CLAIM and row.body is None)
            bare = log.decode(row for row in rows if row.position <= held_by and row.ended_at > position)
            erasures = log.linking({t for each in bare for t in _erased_by(each)}, [ERASURE])
            erased = {(e.header.namespace, t) for e in erasures for t in e.header.targets(Role.ERASES)}
            for claim in bare:
                if not any((claim.header.namespace, each) in erased for each in _erased_by(claim)):
                    yield _key_of(log, claim)


def _erased_by(claim: Entry) -> list[bytes]:
    return [claim.id, *claim.header.targets(Role.QUOTES)]


def _key_of(log: Snapshot, claim: Entry) -> Gap:
    """A claim's key went with its body, so ask the ops that ended it."""
    namespace = claim.header.namespace or ""
    frontier, seen = [claim], {claim.id}
    while frontier:
        for op in enders(log, frontier.pop()):
            if op.topic is not None:
                return tuple(topic_key(op.topic))
            if op.header.kind == RETRACTION and op.body is not None and (subject := op.content().about):
                return namespace, subject
            if op.header.kind == CLAIM and op.id not in seen:
                seen.add(op.id)
                frontier.append(op)
    return (namespace,)


def enders(log: Snapshot, entry: Entry) -> list[Entry]:
    """Return the ops that replace or retract one."""
    return [
        op
        for op in log.linking([entry.id])
        if any(target == entry.id and ends(op.header, role, entry.header) for role, target in op.header.links)
    ]
