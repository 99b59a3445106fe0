"""The order of a key's history, and finding things by a short id."""

from statefuse import Memory
from tests.api.kit import KEY, copy_of, refused
from tests.fold.kit import erase, in_year


def history(memory):
    return [op.op_id for op in memory.history(*KEY)]


def test_history_lists_every_op_on_the_key_oldest_first(memory):
    elsewhere = memory.add_claim("shop", "wall", "colour", "red")
    written = [red := memory.add_claim(*KEY, "red"), green := memory.add_claim(*KEY, "green")]
    written += [
        memory.add_derivation("copy", [elsewhere], [red]),
        memory.resolve(memory.conflicts()[0], select=red),
        memory.retract_claim(green),
        memory.update_claim(*KEY, "blue"),
        retraction := memory.retract_value(*KEY, "pink"),
        memory.retract_claim(retraction),
    ]
    memory.retract_claim(elsewhere)

    assert history(memory) == history(copy_of(memory)) == written


def test_an_op_follows_what_it_links_to_whatever_the_clocks_said(memory):
    future, past = Memory(clock=in_year(2099)), Memory(clock=in_year(2001))
    first = future.add_claim(*KEY, "red")
    past.sync_from(future)
    second = past.update_claim(*KEY, "green")
    memory.sync_from(past)

    assert second < first
    assert history(memory) == [first, second]


def test_an_erased_claim_keeps_its_place_without_its_content(memory):
    written = [memory.update_claim(*KEY, value) for value in ("red", "green", "blue")]
    erasure = erase(memory, written[1])

    assert history(memory) == [*written, erasure]
    assert memory.op(written[1]).record is None


def test_ids_keep_their_order_when_the_clock_stands_still_or_goes_back():
    year = 2026
    memory = Memory(clock=lambda: in_year(year)())
    written = [memory.add_claim(*KEY, "red") for _ in range(5)]
    year = 2020
    written += [memory.add_claim(*KEY, "red") for _ in range(5)]

    assert history(memory) == sorted(set(written)) == written


def test_an_op_is_found_by_a_unique_start_or_end_of_its_id(memory):
    first, second = memory.add_claim(*KEY, "red"), memory.add_claim(*KEY, "green")

    for short in second, second[:20], second[-10:], second[-10:].upper():
        assert memory.op(short).op_id == second
    for bad in first[:4], first[-3:], "f" * 20, "ab" * 28, "colour", "", None:
        with refused(memory, "op_id"):
            memory.op(bad)


def test_a_conflict_is_found_and_resolved_by_a_short_id(memory):
    red = memory.add_claim(*KEY, "red")
    memory.add_claim(*KEY, "green")
    (conflict,) = memory.conflicts()

    assert memory.conflict(conflict.conflict_id[-8:]) == conflict
    memory.resolve(conflict.conflict_id[:8], select=red)
    assert memory.get(*KEY).value == "red"


def test_the_id_of_a_conflict_that_has_since_grown_is_refused(memory):
    red = memory.add_claim(*KEY, "red")
    memory.add_claim(*KEY, "green")
    (conflict,) = memory.conflicts()
    memory.add_claim(*KEY, "blue")

    with refused(memory, "conflict"):
        memory.resolve(conflict.conflict_id, select=red)
