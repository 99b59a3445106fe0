"""Importing the present state of an outside source: only what differs from its last import is written."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from statefuse._collections import chunks
from statefuse.formats._errors import MassRetractionError
from statefuse.formats._loading import Citer, WriteChunk, body_of, has_earlier_version, key_of
from statefuse.formats._parsing import ParsedClaim
from statefuse.formats._report import MAX_CHANGES, RecordChange
from statefuse.formats._snapshot_state import (
    PAGE_OPS,
    SLOT,
    STATEMENT,
    FingerprintKey,
    SnapshotState,
    anchor_body,
    anchor_hash,
    ids_in,
)
from statefuse.formats._staging import Stage, StagedClaim
from statefuse.log import Snapshot
from statefuse.materialize import identities
from statefuse.ops import HASH_BYTES, ID_BYTES, Entry, Link, Role, key_topic, topic_key
from statefuse.ops.kinds import CLAIM, RETRACTION, SOURCE, RetractionBody
from statefuse.writes import Draft, link, put_claim


class _Write(NamedTuple):
    """A claim to write: the ids of those that it replaces, and whether it states what they did."""

    replaces: bytes = b""
    restates: bool = False


_ADD = _Write()


class SnapshotImport:
    """One run of a snapshot. Only the records that match no claim are staged."""

    def __init__(self, log: Snapshot, stage: Stage, namespace: str | None, name: str) -> None:
        self._log, self._stage, self._namespace, self._name = log, stage, namespace, name
        self._state = SnapshotState(log, namespace, name)
        usable = [each for each in self._state.anchors if each.key]
        self._keys = [each.key for each in usable if each.key] or [FingerprintKey()]
        self._anchor = usable[0].id if usable else None
        self._held = sum(map(len, self._state.live.values())) // ID_BYTES
        self._seen: set[bytes] = set()
        self._copies: Counter[bytes] = Counter()
        self._marks: list[bytes] = []  # For each staged record, its fingerprints by each key, end to end.
        self._writes: list[_Write | None] = []
        self._missing: list[bytes] = []
        self._unchanged = 0
        self._changes: list[RecordChange] = []
        self._citer = Citer(self._find_source)
        self._pages: dict[str, tuple[Draft, bytes, int]] = {}

    def take(self, claim: ParsedClaim, pointer: str) -> None:
        """Note the next record of the input."""
        marks = [key.fingerprint(claim, 0) for key in self._keys]
        if (first := marks[0]) in self._seen:
            self._copies[first] += 1
            marks = [key.fingerprint(claim, self._copies[first]) for key in self._keys]
        self._seen.add(first)
        if any([self._state.live.pop(mark, None) for mark in marks]):  # noqa: C419  # It must pop them all.
            self._unchanged += 1
        else:
            self._stage.add(claim, pointer)
            self._marks.append(b"".join(marks))

    def plan(self, *, force: bool, dry_run: bool) -> list[str]:
        """Pair the records that are left with the claims that are left, and return warnings."""
        self._seen.clear()
        self._pair()
        self._missing = sorted(each for ids in self._state.live.values() for each in ids_in(ids))
        self.total = len(self._writes) - self._writes.count(None) + len(self._missing)
        warnings = []
        if 2 * len(self._missing) > self._held and not force:
            problem = (
                f"the input lacks {len(self._missing):,} of the {self._held:,} claims of the snapshot "
                f"{self._name!r}; if it is whole, add --force to retract them"
            )
            if not dry_run:
                raise MassRetractionError(problem)
            warnings.append(problem)
        if not self._state.anchors and has_earlier_version(self._log, self._stage):
            warnings.append(
                f"this was imported before, but not as {self._name!r}; those claims stay as they are"
            )
        if dry_run:
            self._changes = list(islice(self._described(), MAX_CHANGES))
        return warnings

    def _pair(self) -> None:
        state = self._state
        barred = state.erased | {mark[STATEMENT] for mark in state.ended}
        # A record whose details alone changed takes its own claim, before any other record can.
        alike = _queues(state.live, slice(0, STATEMENT.stop))
        for marks in map(_split, self._marks):
            if own := self._claim_for(marks, alike, slice(0, STATEMENT.stop)):
                self._writes.append(_Write(own, True))
            else:
                self._writes.append(_ADD if barred.isdisjoint(mark[STATEMENT] for mark in marks) else None)
        pairs = zip(self._marks, self._writes, strict=True)
        stated = {mark[STATEMENT] for marks, write in pairs if not write for mark in _split(marks)}
        # Once the source has moved on from what was taken back here, that is no longer barred.
        left = state.live | {mark: ids for mark, ids in state.ended.items() if mark[STATEMENT] not in stated}
        slots = _queues(left, SLOT)
        for number, marks in enumerate(map(_split, self._marks) if slots else ()):
            if self._writes[number] is _ADD and (earlier := self._claim_for(marks, slots, SLOT)):
                self._writes[number] = _Write(earlier)

    def _claim_for(self, marks: list[bytes], queues: dict[bytes, list[bytes]], part: slice) -> bytes:
        """Take the next claims whose fingerprint has a part of a record's, under each key."""
        found = [queue.pop() for mark in marks if (queue := queues.get(mark[part]))]
        return b"".join(self._state.live.pop(each, b"") or self._state.ended[each] for each in found)

    def _described(self) -> Iterator[RecordChange]:
        for staged, write in zip(self._stage, self._writes, strict=True):
            if write:
                earlier = [each for each in self._log.entries(ids_in(write.replaces)) if each.body]
                action = "replace" if write.replaces else "add"
                previous = earlier[0].content().value if earlier else None
                yield RecordChange(action, key_of(staged.claim), staged.claim.value, previous)  # type: ignore[arg-type]
        for claim in self._missing_claims():
            yield RecordChange("retract", topic_key(claim.topic or ""), None, claim.content().value)

    def _missing_claims(self) -> Iterator[Entry]:
        for ids in chunks(self._missing):
            yield from sorted(
                (each for each in self._log.entries(ids) if each.body), key=lambda each: each.id
            )

    def steps(self) -> Iterator[WriteChunk]:
        """Yield the writes, with the retractions last: a run that is cut short has then lost nothing."""
        for staged, write in zip(self._stage, self._writes, strict=True):
            if write:
                ops = self._citer.ops_for(staged.claim) + (not self._anchor)
                yield WriteChunk(ops, staged.size + len(write.replaces), partial(self._write, staged, write))
        for claim in self._missing_claims():
            yield WriteChunk(2, 2000, partial(self._retract, claim))

    def outcome(self) -> dict[str, Any]:
        """Return the fields of the report."""
        return {
            "claims": self.total - len(self._missing),
            "already_imported": self._unchanged,
            "replaced": sum(1 for write in self._writes if write and write.replaces),
            "retracted": len(self._missing),
            "held_back": self._writes.count(None),
            "snapshot_id": self._anchor and self._anchor.hex(),
            "changes": self._changes,
        }

    def _write(self, staged: StagedClaim, write: _Write, draft: Draft) -> None:
        claim, topic = staged.claim, key_topic(*key_of(staged.claim))
        earlier = self._log.entries(ids_in(write.replaces)) if write.replaces else []
        earlier = [
            each for each in earlier if each.topic in (topic, None)
        ]  # Slots are short, and may collide.
        # Cited by all evidence, the source reaches replicas that follow only some namespaces.
        links = self._citer.cite(draft, staged, ((Role.CITES.value, self._anchor_in(draft)),))
        if write.restates:
            links += tuple((Role.RESTORES.value, each) for each in self._standing_for(earlier))
        links += self._page_link(draft, claim.namespace)
        mark = self._marks[staged.ordinal][:HASH_BYTES]
        self._add_to_page(
            draft, claim.namespace, put_claim(draft, claim.namespace, body_of(claim), earlier, links, mark)
        )

    def _standing_for(self, earlier: list[Entry]) -> list[bytes]:
        """Return the claims whose decisions a restatement inherits. Older ones that none names drop off."""
        older = {each for claim in earlier for each in identities(claim)[1:]}
        naming = (each for each in self._log.linking(older) if each.header.kind != CLAIM)
        named = {target for each in naming for _, target in each.header.links}
        return sorted({claim.id for claim in earlier} | (older & named))

    def _retract(self, claim: Entry, draft: Draft) -> None:
        namespace, subject, _ = topic_key(claim.topic or "")
        body = RetractionBody(f"gone from the snapshot {self._name}", about=subject)
        links = link(Role.RETRACTS, [claim]) + link(Role.QUOTES, [claim]) + self._page_link(draft, namespace)
        self._add_to_page(draft, namespace, draft.add(RETRACTION, namespace, body, links))

    def _anchor_in(self, draft: Draft) -> bytes:
        if not self._anchor:
            body, key_hash = anchor_body(self._name, self._keys[0]), anchor_hash(self._namespace, self._name)
            self._anchor = bytes.fromhex(draft.add(SOURCE, None, body, (), key_hash))
        return self._anchor

    def _page_link(self, draft: Draft, namespace: str) -> tuple[Link]:
        """Link the first op of the open page. A page is in one batch and namespace, so it arrives whole."""
        batch, first, ops = self._pages.get(namespace, (None, b"", 0))
        if batch is not draft or ops == PAGE_OPS:
            self._pages.pop(namespace, None)
            first = self._anchor_in(draft)
        return ((Role.SAW.value, first),)

    def _add_to_page(self, draft: Draft, namespace: str, op_id: str) -> None:
        _, first, ops = self._pages.get(namespace) or (draft, bytes.fromhex(op_id), 0)
        self._pages[namespace] = draft, first, ops + 1

    def _find_source(self, _: Draft, name: str) -> tuple[bytes, bytes | None]:
        rows = self._log.store.with_idempotency(key_hash := self._keys[0].hash(name))
        return key_hash, next((row.id for row in rows if row.body is not None), None)


def _split(marks: bytes) -> list[bytes]:
    return [marks[at : at + HASH_BYTES] for at in range(0, len(marks), HASH_BYTES)]


def _queues(claims: dict[bytes, bytes], part: slice) -> dict[bytes, list[bytes]]:
    """Group fingerprints by a part, so that `pop` gives the first."""
    queues: dict[bytes, list[bytes]] = {}
    for mark in reversed(claims):
        queues.setdefault(mark[part], []).append(mark)
    return queues
