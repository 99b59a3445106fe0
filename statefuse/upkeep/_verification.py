"""Checking a whole store against what its ops say it should hold."""

from collections.abc import Iterator
from itertools import islice

import msgspec

from statefuse.errors import CorruptionError, DataError, StateFuseError
from statefuse.log import (
    EMPTY_DIGEST,
    NEVER,
    Backend,
    Head,
    Row,
    extend_digest,
    held_members,
    is_plain,
    quarantined_batches,
    row_chunks,
    silencings,
)
from statefuse.ops import Entry
from statefuse.ops import verify as verify_op
from statefuse.reads import ConflictIndex, Reader
from statefuse.trust import check_signature
from statefuse.values import Progress

_MAX_PROBLEMS = 100


class VerificationReport(msgspec.Struct, frozen=True):
    """What verification found. `problems` describes the first hundred. `warnings` leave it `ok`."""

    ok: bool
    ops: int
    problems: list[str]
    warnings: list[str] = []


def verify(store: Backend, reader: Reader, progress: Progress | None) -> VerificationReport:
    """Check a store, changing nothing. Writes may go on meanwhile."""
    while True:
        head, problems, settled = Head(0, 0), [], True
        try:
            head = store.head()
            problems += store.inspect()
            for problem in islice(_log_problems(store, head.position, progress), _MAX_PROBLEMS):
                problems.append(problem)
            problems = problems or _checkpoint_problems(store, reader)
            for _ in quarantined_batches(store):
                pass  # Reading it is the check.
            settled = store.head().generation == head.generation
        except DataError as error:
            problems.append(str(error))
        except TypeError:  # SQLite lets a damaged column come back as any type.
            problems.append("a row has a field of the wrong type")
        if settled or not problems:  # Or else an erasure came in between.
            return VerificationReport(
                not problems, head.position, problems[:_MAX_PROBLEMS], [] if problems else store.warnings()
            )


def _log_problems(store: Backend, head: int, progress: Progress | None) -> Iterator[str]:
    digest, position, links, intact = EMPTY_DIGEST, 0, 0, True
    batches: dict[
        tuple[bytes, str], list[int]
    ] = {}  # The sizes on the ops of each batch that is not yet whole.
    for rows in row_chunks(store, 0, head):
        checked = []
        for row in rows:
            if row.position != position + 1:
                yield f"ops {position + 1} to {row.position - 1} are missing"
            elif row.digest != extend_digest(digest, row.id):
                yield f"{_name(row)} does not continue the running hash"
            digest, position = row.digest, row.position
            try:
                checked.append((row, entry := _checked(row)))
            except (StateFuseError, TypeError) as error:
                intact = False
                yield f"{_name(row)} is damaged: {error}"
                continue
            if entry.header.batch and entry.header.namespace is not None:
                sizes = batches.setdefault(batch := (entry.header.batch, entry.header.namespace), [])
                sizes.append(row.batch_size)
                if len(sizes) >= sizes[0] and len(sizes) == max(sizes):
                    del batches[batch]
            if entry.header.links:
                links += sum(
                    hash((target, row.kind, position)) for target in {t for _, t in entry.header.links}
                )
        try:
            yield from _silencing_problems(store, checked, head)
        except CorruptionError:
            intact = False  # A damaged op links to these. It is reported in its own place.
        if progress:
            progress(position, head)
    for batch, sizes in batches.items() if intact else ():
        if len(set(sizes)) > 1 and max(sizes) > len(held_members(store, *batch)):
            yield f"the ops of batch {batch[0].hex()} disagree on its size"
    if position != head:
        yield f"ops {position + 1} to {head} are missing"
    elif intact and links != sum(hash(link) for link in store.links() if link[2] <= head):
        yield "the index of links does not match the ops"


def _name(row: Row) -> str:
    return f"op {row.position} ({row.id.hex() if isinstance(row.id, bytes) else 'no id'})"


def _checked(row: Row) -> Entry:
    entry = verify_op(row.id, row.header, row.body, row.batch_size, row.signature)
    check_signature(entry)
    expected = entry.header.kind, entry.topic, is_plain(entry), entry.header.idempotency
    if (row.kind, row.topic, row.plain, row.idempotency) != expected:
        raise CorruptionError("it is indexed wrongly")
    entry.position = row.position
    return entry


def _silencing_problems(store: Backend, checked: list[tuple[Row, Entry]], head: int) -> Iterator[str]:
    ended: dict[bytes, int] = {}
    erased: dict[bytes, int] = {}
    for op, target, erasing in silencings(store, [entry for _, entry in checked]):
        first = erased if erasing else ended
        first[target.id] = min(max(op.position, target.position), first.get(target.id, NEVER))
    for row, _ in checked:
        if min(row.ended_at, head + 1) != min(ended.get(row.id, NEVER), head + 1):
            yield f"{_name(row)} is not marked as replaced or retracted where its links say"
        if row.body is None and row.id not in ended and row.id not in erased:
            yield f"{_name(row)} has lost its body"
        if row.body is not None and erased.get(row.id, NEVER) <= head:
            yield f"{_name(row)} is erased and still has its body"


def _checkpoint_problems(store: Backend, reader: Reader) -> list[str]:
    # One that fails its own checksums is not a problem, as the next read rebuilds it.
    if (saved := reader.checkpoint.load() if reader.checkpoint else None) is None:
        return []
    rebuilt = ConflictIndex(store, reader.rulebook, None).build(saved[0].position)
    return [] if saved == (rebuilt.totals, rebuilt.rows) else ["the checkpoint differs from a rebuild"]
