"""Peers that misbehave, and ways to look at what a replica holds."""

import time

import msgspec

from statefuse import InMemoryStore, Memory
from statefuse.log._planning import extend_digest
from statefuse.log._rows import EMPTY_DIGEST
from statefuse.ops.kinds._erasure import ErasureBody
from statefuse.stores import NEVER, Commit, Row
from statefuse.sync._channel import Channel
from statefuse.sync._receiver import Pull
from statefuse.sync._sender import respond
from tests.ops.forging import build


def holding(*ops):
    """Return a peer that sends `ops` as they are, in that order."""
    return plant(InMemoryStore(), *ops)


def plant(store, *ops):
    """Append ops to an in-memory log with no check at all."""
    for op in ops:
        last = store.row_at(position := store.head().position)
        digest = extend_digest(last.digest if last else EMPTY_DIGEST, op.id)
        stored = op.batch_size, op.signature, op.header, op.body
        with store.transaction():
            store.write(Commit([Row(position + 1, op.id, "?", None, NEVER, True, None, digest, 0, *stored)]))
    return store


class FlakyStore(InMemoryStore):
    """Reads rows with the fields in `faults`, by op id, until those are cleared."""

    def __init__(self):
        super().__init__()
        self.faults = {}

    def rows(self, ids):
        return [row._replace(**self.faults.get(row.id, {})) for row in super().rows(ids)]

    def outline(self, after, upto):
        return [
            each._replace(header=self.faults.get(each.id, {}).get("header", each.header))
            for each in super().outline(after, upto)
        ]


def pull_through(memory, peer, tamper):
    """Pull everything, with each reply frame passed through `tamper`."""
    channel = Channel(lambda frame: tamper(respond(peer.store, frame)), peer.store.location)
    pull = Pull(memory.store, channel, lambda: time.time_ns() // 1000, None, None)
    pull.run(None, None)
    return pull


def pages(memory, peer, **limits):
    """Pull page by page to the end, yielding each report."""
    for _ in range(1000):
        yield (report := memory.sync_from(peer, **limits))
        if not report.has_more:
            return
    raise AssertionError("the pull never ends")


def fill(memory, count, name="s", namespace="n"):
    """Write claims on `count` keys, each in a commit of its own."""
    return [memory.add_claim(namespace, f"{name}{index}", "p", index) for index in range(count)]


def filled(count):
    fill(memory := Memory(), count)
    return memory


def write_batch(memory, count, name="s"):
    with memory.batch():
        return fill(memory, count, name)


def erasure(namespace, *op_ids):
    return build("erasure", namespace, ErasureBody("asked to"), erases=op_ids)


def altered(op, **fields):
    return msgspec.structs.replace(op, **fields)


def bare(op):
    return altered(op, body=None)


def ids(memory):
    return {op.op_id for op in memory.ops()}


def holds(memory):
    return {each.op_id: each.hold for each in memory.quarantine()}
