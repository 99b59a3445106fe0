"""Two agents change one value while apart. After they merge, both hold both, until one decides."""

from statefuse import Memory

SEAT = "travel", "trip-7", "seat"
MEAL = "travel", "trip-7", "meal"


def show(moment: str, *agents: Memory) -> None:
    print(moment)
    for agent in agents:
        seat, meal = agent.get(*SEAT), agent.get(*MEAL)
        print(f"  {agent.replica_id}: seat {seat.status.value} {sorted(seat.values)}, meal {meal.value}")


def main() -> None:
    phone, laptop = Memory(replica_id="phone"), Memory(replica_id="laptop")
    phone.add_claim(*SEAT, "middle")
    phone.sync(laptop)
    show("At first", phone, laptop)

    phone.update_claim(*SEAT, "aisle")
    laptop.update_claim(*SEAT, "window")
    laptop.add_claim(*MEAL, "vegetarian")
    show("Apart", phone, laptop)

    # Both replaced "middle", so that is gone. Neither saw the other's value, so those two conflict.
    (conflict,) = phone.sync(laptop).new_conflicts
    show("Merged", phone, laptop)

    window = next(claim for claim in conflict.candidates if claim.value == "window")
    phone.resolve(conflict, select=window, reason="asked the traveller")
    phone.sync(laptop)
    show("Resolved", phone, laptop)

    print("Same digest:", phone.status().digest == laptop.status().digest)


if __name__ == "__main__":
    main()
