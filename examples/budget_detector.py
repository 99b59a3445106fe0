"""A detector for a conflict that no single key shows: costs that together exceed a budget.

Run this file, or give the detector to the command line from the repository's folder:

    statefuse add plan.db offsite budget limit 1000
    statefuse add plan.db offsite venue cost 700
    statefuse add plan.db offsite catering cost 450
    statefuse conflicts plan.db --app examples.budget_detector:over_budget
"""

from collections.abc import Iterator
from decimal import Decimal, InvalidOperation

from statefuse import Claim, Conflict, Memory, State, make_conflict


def amount_of(state: State, key: tuple[str, str, str]) -> tuple[Decimal, list[Claim]] | None:
    """Return a key's one number and the claims that state it, or None if it has no such thing."""
    answer = state.get(*key)
    if answer.status not in ("agreed", "resolved"):  # A disputed amount is a conflict already.
        return None
    try:
        amount = Decimal(str(answer.value))  # The command line and imports give text.
    except InvalidOperation:
        return None
    stating = [claim for claim in answer.claims if claim.value == answer.value]
    return (amount, stating) if amount.is_finite() else None


def over_budget(state: State) -> Iterator[Conflict]:
    """Report each namespace whose `cost` claims add up to more than its `budget`'s `limit`."""
    costs: dict[str, list[tuple[Decimal, list[Claim]]]] = {}
    for key in state.active_claims_by_key:
        if key.predicate == "cost" and (cost := amount_of(state, key)):
            costs.setdefault(key.namespace, []).append(cost)
    for namespace, items in costs.items():
        budget = amount_of(state, (namespace, "budget", "limit"))
        total = sum(amount for amount, _ in items)
        if budget and total > budget[0]:
            yield make_conflict(
                [claim for _, claims in (budget, *items) for claim in claims],
                subclass="budget",
                reason=f"costs of {total} exceed the limit of {budget[0]}",
            )


def show(moment: str, memory: Memory) -> None:
    conflicts = memory.conflicts()
    print(f"{moment}: {'over' if conflicts else 'within'} budget")
    for conflict in conflicts:
        print(f"  {conflict.conflict_class.value} conflict: {conflict.reason}")
        for claim in conflict.candidates:
            print(f"    {claim.key} = {claim.value} ({claim.replica_id})")


def main() -> None:
    rooms = Memory(replica_id="rooms", conflict_detectors=[over_budget])
    food = Memory(replica_id="food", conflict_detectors=[over_budget])
    rooms.add_claim("offsite", "budget", "limit", 1000)
    rooms.sync(food)

    rooms.add_claim("offsite", "venue", "cost", 700)
    food.add_claim("offsite", "catering", "cost", 450)
    show("rooms alone", rooms)
    show("food alone", food)

    rooms.sync(food)
    show("merged", rooms)

    food.update_claim("offsite", "catering", "cost", 280)
    rooms.sync(food)
    show("with cheaper catering", rooms)


if __name__ == "__main__":
    main()
