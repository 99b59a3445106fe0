"""Writing receipts, finding them, and making their text again."""

from collections.abc import Iterable, Iterator
from hashlib import sha256

from statefuse.access import Screen
from statefuse.errors import FormatError, ReplayError, ValidationError
from statefuse.log import Snapshot, header_of, windows
from statefuse.ops import Entry, Role
from statefuse.ops.kinds import (
    CLAIM,
    ERASURE,
    EVIDENCE,
    RECEIPT,
    SOURCE,
    PackBlock,
    Receipt,
    ReceiptBody,
    receipt_of,
)
from statefuse.reads import held_entry
from statefuse.recall._rendering import LAYOUTS, LEFT_OUT, render
from statefuse.values import to_datetime
from statefuse.wording import first_few, recorded, short
from statefuse.writes import Draft, Writer


def hash_of(text: str) -> bytes:
    """Return the hash that a receipt holds."""
    return sha256(text.encode()).digest()


def _named(blocks: Iterable[PackBlock]) -> dict[bytes, str]:
    """Return the kind of each op that a pack names."""
    lines = [line for block in blocks for line in block.lines]
    return (
        {claim: CLAIM for line in lines for claim in line.claims}
        | {line.evidence: EVIDENCE for line in lines if line.evidence}
        | {line.source: SOURCE for line in lines if line.source}
    )


def store(writer: Writer, namespace: str, body: ReceiptBody) -> Receipt | None:
    """Write a receipt. It quotes what it names, so erasing that erases its query and its hash too."""
    links = tuple((Role.QUOTES.value, each) for each in _named(body.blocks))
    receipt_id = writer.run(Draft.add, RECEIPT, namespace, body, links)
    entry = held_entry(writer.log(), bytes.fromhex(receipt_id), "receipt")
    return None if entry.body is None else receipt_of(entry)


def receipts_in(log: Snapshot, namespace: str | None, caller: str | None) -> Iterator[Receipt]:
    """Yield the receipts that are not erased, latest arrival first."""
    store = log.store
    for start, end in reversed(list(windows(0, log.position))):
        if RECEIPT in store.counts(start, end):
            headers = (
                (each.id, header_of(store, each)) for each in store.outline(start, end) if not each.topic
            )
            ids = [op_id for op_id, h in headers if h.kind == RECEIPT and namespace in (None, h.namespace)]
            entries = sorted(log.entries(ids), key=lambda entry: -entry.position)
            receipts = (receipt_of(entry) for entry in entries if entry.is_readable())
            yield from (each for each in receipts if caller in (None, each.caller))


def replay(log: Snapshot, receipt: Entry, screen: Screen) -> str:
    """Return the text that a receipt is for."""
    name = f"receipt {short(receipt.id.hex())}"
    if receipt.header.kind != RECEIPT:
        raise ValidationError("receipt", f"{receipt.id.hex()} is of kind {receipt.header.kind}, not receipt")
    if receipt.body is None:
        raise _lost(log, name, [*receipt.header.targets(Role.QUOTES), receipt.id], only_erased=True)
    if not receipt.is_readable() or (body := receipt.content()).layout not in LAYOUTS:
        raise FormatError(f"{name} is malformed, or from a later version; upgrade statefuse to read it")
    named = _named(body.blocks)
    ops = {
        entry.id: entry
        for entry in log.entries(named)
        if entry.body
        and entry.header.kind == named[entry.id]
        and entry.header.namespace in (None, receipt.header.namespace)
    }
    if lost := [each for each in named if each not in ops]:
        raise _lost(log, name, lost, only_erased=False)
    if hash_of(text := render(body.blocks, ops)) != body.text_hash:
        raise ReplayError(f"{name} does not match the ops that it names, so statefuse did not make it", [])
    shown = (b for b in body.blocks if b.form != LEFT_OUT)
    read = (
        each for b in shown for line in b.lines if not line.redacted for each in (*line.claims, line.evidence)
    )
    if hidden := [each.hex() for each, verdict in screen.verdicts(filter(None, read)).items() if verdict]:
        raise ReplayError(f"{name} shows what the policy now hides from {screen.caller}", hidden)
    return text


def _lost(log: Snapshot, name: str, ids: list[bytes], *, only_erased: bool) -> ReplayError:
    held = {entry.id: entry for entry in log.entries(ids)}
    erasures = {each: op for op in log.linking(ids, [ERASURE]) for each in op.header.targets(Role.ERASES)}

    def cause(op_id: bytes) -> str:
        label = f"{held[op_id].header.kind if op_id in held else 'op'} {short(op_id.hex())}"
        if (erasure := erasures.get(op_id)) is None:
            return f"{label} {'was compacted' if op_id in held else 'has not arrived'} here"
        by = f"{erasure.header.replica_id} on {recorded(to_datetime(erasure.header.time))} UTC"
        return f"{label} was erased by {by} (erasure {short(erasure.id.hex())})"

    lost = [each for each in ids if each in erasures or not only_erased]
    causes = first_few(list(map(cause, lost))) or "its content is gone"
    return ReplayError(f"{name} cannot be replayed: {causes}", [each.hex() for each in lost])
