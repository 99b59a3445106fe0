"""Make the files in v1/: `python -m tests.stored.make_v1`.

They stand for what users have on disk, so never run this once format 1 is released. Clocks and
salts are fixed, so the ids change only if the op format does.
"""

import shutil
from datetime import datetime, timezone
from pathlib import Path
from random import Random
from unittest.mock import patch

from statefuse import Memory, ValidityInterval
from tests.ops.forging import CLAIM_BODY, forge
from tests.sync.peers import holding

FOLDER = Path(__file__).with_name("v1")


def clock():
    return datetime(2026, 4, 10, 12, tzinfo=timezone.utc)


def write_everything(memory):
    with memory.batch():
        source = memory.add_source(
            "user_message",
            actor_id="ana",
            system="chat",
            uri="chat://7",
            session_id="s-7",
            message_id="m-1",
            timestamp="2026-04-09T08:00:00Z",
            metadata={"via": "phone"},
        )
        evidence = memory.add_evidence(
            "chat://7/m-1", "We ship in April.", source_id=source, labels=["team"], metadata={"line": 3}
        )
        april = memory.add_claim(
            "n", "launch", "month", "April", evidence_ids=[evidence], idempotency_key="k"
        )
        memory.add_claim("n", "launch", "month", "May")
    memory.resolve(
        memory.conflicts()[0], select=april, reason="confirmed", actor_id="lead", metadata={"a": 1}
    )

    for predicate, choice in {
        "merged": {"value": 3},
        "preserved": {"outcome": "preserve"},
        "deferred": {"outcome": "abstain"},
        "reopened": {"outcome": "reopen"},
        "open": None,
    }.items():
        for value in 1, 2:
            memory.add_claim("n", "dispute", predicate, value)
        if predicate == "reopened":
            memory.resolve(*memory.get("n", "dispute", predicate).conflicts, outcome="preserve")
        if choice:
            memory.resolve(*memory.get("n", "dispute", predicate).conflicts, **choice)

    memory.add_claim(
        "shop",
        "图书馆",
        "hours",
        {"days": [1, 2.5, True, None], "note": "a\0🚀"},
        confidence=0.5,
        kind="policy",
        context={"region": "eu"},
        validity=ValidityInterval("2026-01-01", "2027-01-01"),
        labels=["public"],
        metadata={"page": 2},
    )
    memory.add_claim("n", "office", "city", "Porto")
    memory.update_claim("n", "office", "city", "Ghent")
    memory.compact()

    price = memory.add_claim("n", "order", "price", 10)
    memory.add_derivation("double", [price], [memory.add_claim("n", "order", "total", 20)], explanation="x2")
    memory.retract_claim(price, reason="typo")
    memory.retract_value("n", "seat", "side", "aisle", reason="never asked")
    memory.add_claim("n", "seat", "side", "aisle")

    memory.declare_predicate("n", "owner", multi_valued=True, compare="text")
    for owner in "Ana", "ANA", "Bo":
        memory.add_claim("n", "launch", "owner", owner)
    memory.erase(claim_ids=[memory.add_claim("n", "ana", "phone", "555")], reason="asked to")


def peer_ops():
    """What the stored cursor has passed: a covered claim, kinds with no meaning yet, and an invalid op."""
    salt = bytes(16)
    return [
        forge({"s": "seat", "p": "side", "v": "aisle"}, salt=salt, signature=b"signed"),
        *(forge(b"opaque", salt=salt, kind=kind) for kind in ("document_update", "run_event", "later_kind")),
        forge(CLAIM_BODY | {"v": float("nan")}, salt=salt),
    ]


def peer():
    store = holding(*peer_ops())
    store._log_id = bytes(16)
    return store


def main():
    shutil.rmtree(FOLDER, ignore_errors=True)
    for name in "store.db", "store.jsonl":
        with (
            patch("os.urandom", Random(1).randbytes),
            Memory.open(FOLDER / name, replica_id="a", clock=clock) as memory,
        ):
            write_everything(memory)
            memory.sync_from(peer())
            ops = list(memory.ops())
    for side_file in FOLDER.glob("store.jsonl.*"):
        side_file.unlink()

    with (FOLDER / "ops.txt").open("w", newline="\n") as file:
        print("# id header body batch_size signature", file=file)
        for op in ops:
            body, signature = ("-" if part is None else part.hex() for part in (op.body, op.signature))
            print(op.op_id, op.header.hex(), body, op.batch_size, signature, file=file)


if __name__ == "__main__":
    main()
