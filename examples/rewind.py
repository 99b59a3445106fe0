"""An agent derails, is rewound, is fixed on a branch, and is merged. A peer follows by ordinary sync."""

from pycrdt import Text

from statefuse import Memory

BUDGET, VENUE = ("offsite", "budget", "euros"), ("offsite", "venue", "name")


def choose_venue(memory: Memory) -> None:
    """Pick a venue for the budget, and note it in the plan."""
    venue = "the castle" if memory.get(*BUDGET).value > 50_000 else "the boathouse"
    memory.update_claim(*VENUE, venue)
    with memory.document("offsite", "plan") as doc:
        text = doc.get("text", type=Text)
        text += f"Book {venue}.\n"


def show(label: str, memory: Memory, as_of: str | None = None) -> None:
    """Print what a memory knows."""
    budget, venue = (memory.get(*key, as_of=as_of).value for key in (BUDGET, VENUE))
    with memory.document("offsite", "plan", as_of=as_of) as doc:
        print(f"{label}: budget {budget}, venue {venue}, plan {str(doc.get('text', type=Text))!r}")


agent, colleague = Memory(replica_id="agent"), Memory(replica_id="colleague")
with agent.step("step-14"):
    agent.add_claim(*BUDGET, 9_000)
with agent.step("step-15"):
    agent.update_claim(*BUDGET, 900_000)  # It took cents for euros.
    choose_venue(agent)
colleague.sync(agent)
colleague.add_claim("offsite", "guests", "count", 12)  # The agent has not seen this.

show("derailed", agent)
show("before step 15", agent, as_of="step-15")
print(f"\n{agent.diff('step-15').render()}\n")

fix = agent.branch("fix")
fix.rollback(to="step-15", reason="took cents for euros")
show("rolled back on a branch", fix)
choose_venue(fix)
show("fixed on the branch", fix)

agent.sync_from(fix)
agent.drop_branch("fix")

colleague.sync(agent)
show("the colleague", colleague)
print("guests:", agent.get("offsite", "guests", "count").value, "conflicts:", len(colleague.conflicts()))
