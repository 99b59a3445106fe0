"""Fill a store with made-up conflicts: python examples/console_demo.py demo.db; statefuse ui demo.db"""

import sys
from random import Random

from pycrdt import Text

from statefuse import Memory

RIGHT_SO_OFTEN = {"carrier-api": 0.95, "port-authority": 0.85, "customer-mail": 0.6, "tracker-site": 0.45}
MIRRORS = "tracker-mirror", "freight-blog"  # They repeat the tracker.
PORTS = "Rotterdam", "Antwerp", "Hamburg", "Le Havre", "Gdańsk"


def fill(memory: Memory, shipments: int = 60) -> None:
    """Have six sources report each shipment's port and day, and review the first few conflicts."""
    chance, truths = Random(4), {}
    sources = {name: memory.add_source("feed", actor_id=name) for name in [*RIGHT_SO_OFTEN, *MIRRORS]}
    for number in range(shipments):
        subject = f"shipment-{4100 + number}"
        for predicate, values in ("port", PORTS), ("arrival", [f"2026-05-{day}" for day in range(11, 16)]):
            truths[subject, predicate] = truth = chance.choice(values)
            said = {
                n: truth if chance.random() < p else chance.choice(values) for n, p in RIGHT_SO_OFTEN.items()
            }
            with memory.batch():
                for name, value in (said | dict.fromkeys(MIRRORS, said["tracker-site"])).items():
                    quote = (
                        f"Shipment {4100 + number} is due {'in' if predicate == 'port' else 'on'} {value}."
                    )
                    seen = memory.add_evidence(f"{name}://{subject}", quote, source_id=sources[name])
                    memory.add_claim("logistics", subject, predicate, value, evidence_ids=[seen])
    memory.tag("imported")
    for conflict in memory.conflicts(limit=12):
        right = [claim for claim in conflict.candidates if claim.value == truths[conflict.key[1:]]]
        memory.resolve(conflict, select=right or conflict.candidates[0], reason="checked at the dock")
    with memory.document("logistics", "handover") as doc:
        doc["text"] = Text("Twelve shipments are checked.\nThe tracker runs late.")


if __name__ == "__main__":
    with Memory.open(sys.argv[1], replica_id="dispatch") as memory:
        fill(memory)
