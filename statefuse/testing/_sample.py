"""A small log that has a row for each case of the contract, and the means to write to it.

position  kind            topic   notable for
       1  source
       2  evidence                cites 1
       3  claim           DATE    cites 2, has KEY_HASH, ended by 5
       4  claim           LONE    nothing else touches it
       5  claim           DATE    replaces 3, cites 2
       6  claim           LINKED  ended by 7
       7  retraction              retracts and quotes 6
       8  retraction      DATE    of a value
       9  predicate_rule  RULE
      10  claim           SHARED  the oldest id, in a batch with 11, signed
      11  claim           SHARED  has KEY_HASH
      12  receipt                 of an unknown kind, saw ABSENT
"""

from collections.abc import Iterable
from typing import Any

from statefuse.log import Commit, Outline, Row, plan
from statefuse.ops import (
    ID_BYTES,
    SALT_BYTES,
    Entry,
    Role,
    build_op,
    hash_idempotency_key,
    key_topic,
    rule_topic,
    time_bytes,
)
from statefuse.ops.kinds import Body, ClaimBody, EvidenceBody, PredicateRuleBody, RetractionBody, SourceBody
from statefuse.stores import OpStore

TIME = 1_750_000_000_000_000
ABSENT = b"\x01" * ID_BYTES
KEY_HASH = hash_idempotency_key("key")

# Their order by code point is neither that of a language nor that of UTF-16.
_SUBJECTS = "Zoo", "apple", "\uff5e", "\U0001f680"
DATE, LONE, LINKED, SHARED = (key_topic("n", subject, "p") for subject in _SUBJECTS)
RULE = rule_topic("n", "p")


def entry(
    tick: int, kind: str, body: Body, *links: tuple[Role, bytes], batch: bytes = b"", **header: Any
) -> Entry:
    """Build an op that is `tick` microseconds past `TIME`."""
    namespace = None if kind in ("source", "evidence") else "n"
    pairs = tuple((role.value, target) for role, target in links)
    return build_op(kind, namespace, "sample", TIME + tick, batch, bytes(SALT_BYTES), body, pairs, **header)


def append(store: OpStore, *entries: Entry) -> list[Row]:
    """Commit ops, and return the rows that the store was given."""
    with store.transaction():
        store.write(commit := plan(store, entries, TIME))
    return commit.rows


def write(store: OpStore, **changes: Any) -> None:
    """Commit changes other than new rows."""
    with store.transaction():
        store.write(Commit(**changes))


def write_sample(store: OpStore) -> dict[int, Row]:
    """Write the sample to an empty store, and return the rows that it should then hold."""
    date, lone, linked, shared = (ClaimBody(subject, "p", "a\0\U0001f680") for subject in _SUBJECTS)
    source = entry(1, "source", SourceBody("tool"))
    evidence = entry(2, "evidence", EvidenceBody("mail://1"), (Role.CITES, source.id))
    old = entry(3, "claim", date, (Role.CITES, evidence.id), idempotency=KEY_HASH)
    retracted = entry(6, "claim", linked)
    batch = time_bytes(TIME - 2) + bytes(8)
    pair = (
        entry(-2, "claim", shared, batch=batch),
        entry(-1, "claim", shared, batch=batch, idempotency=KEY_HASH),
    )
    pair[0].batch_size = pair[1].batch_size = 2
    pair[0].signature = b"\0signature\xff"

    rows = append(store, source, evidence, old, entry(4, "claim", lone))
    rows += append(store, entry(5, "claim", date, (Role.REPLACES, old.id), (Role.CITES, evidence.id)))
    rows += append(
        store,
        retracted,
        entry(7, "retraction", RetractionBody(), (Role.RETRACTS, retracted.id), (Role.QUOTES, retracted.id)),
        entry(8, "retraction", RetractionBody("", date.subject, "p", "never")),
        entry(9, "predicate_rule", PredicateRuleBody("p")),
    )
    rows += append(store, *pair)
    rows += append(store, entry(12, "receipt", Body(), (Role.SAW, ABSENT)))
    rows[2] = rows[2]._replace(ended_at=5)
    return dict(enumerate(rows, 1))


def outline_of(row: Row) -> Outline:
    """Return what `outline` should give for a row."""
    return Outline(row.position, row.id, row.topic, row.header, len(row.header) + len(row.body or b""))


def places(rows: Iterable[Row | Outline]) -> list[int]:
    """Return the positions of rows that come in no particular order."""
    return sorted(row.position for row in rows)
