"""How the files in v2/ were made. They are never made again."""

from pathlib import Path

from statefuse import Memory
from statefuse.session import session_of
from statefuse.writes import dismiss

FOLDER = Path(__file__).parent / "v2"


def main():
    FOLDER.mkdir()
    with Memory.open(FOLDER / "store.jsonl", replica_id="a") as memory:
        memory.declare_namespace("crm", compare="auto")
        memory.declare_predicate("crm", "phone", compare="phone")
        memory.add_claim("crm", "acme", "terms", "Net 30")
        memory.add_claim("crm", "Acme Inc", "terms", "net-30")
        memory.add_claim("crm", "Acme Inc", "plan", "trial")
        memory.add_claim("crm", "Acme Inc", "seats", 5)
        seats = memory.add_claim("crm", "acme", "seats", 7)
        memory.alias("crm", subject="Acme Inc", to="acme", reason="one company")
        plan = memory.update_claim("crm", "acme", "plan", "pro")
        memory.resolve(memory.conflicts()[0], select=seats)
        memory.dispute([plan, memory.add_claim("crm", "acme", "tier", "free")], reason="one plan")
        memory.resolve(memory.conflicts()[0], select=plan)
        session_of(memory).write(dismiss, [plan, seats], "unrelated")
        point = memory.status().ops
        memory.alias("crm", predicate="seats", to="plan")
        memory.rollback(point)
        memory.backup(FOLDER / "store.db")


if __name__ == "__main__":
    main()
