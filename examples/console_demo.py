"""Fill a store with made-up conflicts and runs: python examples/console_demo.py demo.db

Then: statefuse ui demo.db --prices examples/console_prices.yaml
"""

import sys
from datetime import datetime, timedelta, timezone
from random import Random
from typing import Any

from pycrdt import Text

from statefuse import Memory, ValidityInterval
from statefuse.runs import Runs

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


def add_customers(memory: Memory) -> None:
    """Have three agents describe a customer, each in its own words."""
    agents = {name: memory.add_source("agent", actor_id=name) for name in ("sales", "support", "billing")}
    spring = datetime(2026, 3, 1, tzinfo=timezone.utc)

    def say(agent: str, subject: str, predicate: str, value: object, quote: str, **more: Any) -> None:
        seen = memory.add_evidence(f"{agent}://notes/{predicate}", quote, source_id=agents[agent])
        memory.add_claim("crm", subject, predicate, value, evidence_ids=[seen], **more)

    before, since = ValidityInterval(valid_until=spring), ValidityInterval(valid_from=spring)
    say("sales", "Acme Corp", "plan", "basic", "They are on basic until March.", validity=before)
    say("sales", "Acme Corp", "plan", "enterprise", "Enterprise starts in March.", validity=since)
    say("sales", "Acme Corp", "payment_terms", "Net 30", "We agreed on Net 30.")
    say("billing", "Acme Corp", "paymentTerms", "Net 60", "The invoice says Net 60.")
    say("sales", "Acme Corp", "seats", 120, "They bought 120 seats.")
    say("billing", "Acme Corp", "seats", 140, "We bill 140 seats.")
    say("sales", "Acme Corp", "city", "Porto", "We met at their office in Porto.")
    say("billing", "ACME", "currency", "EUR", "ACME pays in euros.")
    say("support", "Acme Corporation", "city", "Ghent", "They called from their head office in Ghent.")
    say("support", "Acme Corporation", "currency", "EUR", "The refund was in euros.")
    memory.alias("crm", subject="ACME", to="Acme Corp", reason="one VAT number")


def add_runs(memory: Memory) -> None:
    """Have an agent trace two shipments. One run goes on in two replicas at once, and so forks."""
    began = datetime.now(timezone.utc) - timedelta(seconds=12)

    def at(second: float, latency_ms: int = 0) -> dict:
        return {
            "started_at": (began + timedelta(seconds=second)).isoformat(),
            "latency_ms": latency_ms or None,
        }

    for number in 4112, 4113:
        run = Runs(memory).stream("logistics", "tracer", f"shipment-{number}")
        run.append("message", {"role": "user", "content": f"Where is shipment {number}?", **at(0)})
        run.append(
            "model_call", {"model": "large", "input_tokens": 1840, "output_tokens": 96, **at(0.1, 1900)}
        )
        run.append("tool_call", {"tool": "carrier_status", "arguments": {"id": number}, **at(2, 1200)})
        run.append("tool_call", {"tool": "port_schedule", "error": "timed out", **at(2, 3000)})
        run.append("tool_call", {"tool": "port_schedule", "result": "Antwerp", **at(5.2, 800)})
        run.append("model_call", {"model": "small", **at(6, 600)})
    laptop = Memory(replica_id="laptop")
    laptop.sync(memory)
    for replica, number, tokens in (memory, 4112, 310), (memory, 4113, 280), (laptop, 4113, 450):
        run = Runs(replica).stream("logistics", "tracer", f"shipment-{number}")
        usage = {"input_tokens": 2630, "output_tokens": tokens}
        run.append("model_call", {"model": "large", **usage, **at(6.7, tokens * 11)})
        run.append("message", {"role": "assistant", "content": "It is due in Antwerp."})
    memory.sync(laptop)


if __name__ == "__main__":
    with Memory.open(sys.argv[1], replica_id="dispatch") as memory:
        fill(memory)
        add_customers(memory)
        add_runs(memory)
