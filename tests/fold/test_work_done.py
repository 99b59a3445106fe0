"""How work grows with size, counted in lines run and bytes held rather than timed."""

import sys
import tracemalloc
from datetime import date, timedelta

import pytest

from statefuse import Memory, ValidityInterval
from tests.fold.kit import KEY, claim_all, ids, the_conflict

# At four times the size, linear work grows 4 times and quadratic work 16 times.
SMALL, LARGE, NEAR_LINEAR = 100, 400, 6


def steps(action):
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    finally:
        sys.settrace(previous)
    return count


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def days(start, end):
    return {"validity": ValidityInterval(*(date(2020, 1, 1) + timedelta(days=day) for day in (start, end)))}


SHAPES = {
    "everywhere": lambda n: {},
    "own context": lambda n: {"context": {"user": n}},
    "two dimensions": lambda n: {"context": {"user" if n % 2 else "device": n}},
    "own interval": lambda n: days(n, n + 1),
    "chained intervals": lambda n: days(n, n + 2),
    "nested intervals": lambda n: days(-n, n),
    "own context and interval": lambda n: {"context": {"user": n}} | days(n, n + 1),
}
DECISIONS = {
    "open": None,
    "select one": lambda claims: {"select": claims[0]},
    "rank all": lambda claims: {"select": claims[::-1]},
    "preserve": lambda claims: {"outcome": "preserve"},
}


def rivals(count, shape="everywhere"):
    """Return a memory with `count` values in one conflict, of which the first applies everywhere."""
    memory = Memory()
    with memory.batch():
        for number in range(count):
            memory.add_claim(*KEY, number, **(SHAPES[shape](number) if number else {}))
    return memory


def review(memory, decide=None):
    conflict = the_conflict(memory)
    if decide:
        memory.resolve(conflict, **decide(ids(conflict.candidates)))
    assert len(memory.conflicts()) == (0 if decide else 1)
    memory.materialize().get(*KEY)


def test_five_thousand_rivals_are_one_conflict():
    memory = rivals(5_000)

    assert the_conflict(memory).values == memory.get(*KEY).values == list(range(5_000))


@pytest.mark.parametrize("decision", DECISIONS)
@pytest.mark.parametrize("shape", SHAPES)
def test_work_on_rivals_is_near_linear(shape, decision):
    def work(count):
        memory = rivals(count, shape)
        return steps(lambda: review(memory, DECISIONS[decision]))

    assert work(LARGE) / work(SMALL) < NEAR_LINEAR


@pytest.mark.parametrize("shape", SHAPES)
def test_memory_for_rivals_is_near_linear(shape):
    def peak(count):
        memory = rivals(count, shape)
        return peak_bytes(lambda: review(memory, DECISIONS["select one"]))

    assert peak(LARGE) / peak(SMALL) < NEAR_LINEAR


def test_work_on_opposite_rankings_is_near_linear():
    def work(count):
        memory = rivals(count, "own context")
        conflict = the_conflict(memory)
        general, *exceptions = ids(conflict.candidates)
        for order in exceptions, exceptions[::-1]:
            memory.resolve(conflict, select=[*order, general])
        return steps(memory.status)

    assert work(LARGE) / work(SMALL) < NEAR_LINEAR


@pytest.fixture(params=["memory", "db"])
def new_memory(request, tmp_path):
    opened = []

    def make():
        opened.append(Memory.open(tmp_path / f"{len(opened)}.db") if request.param == "db" else Memory())
        return opened[-1]

    yield make
    for memory in opened:
        memory.close()


def test_a_long_history_does_not_slow_updates_or_reads(new_memory):
    def work(count):
        memory = new_memory()
        with memory.batch():
            for number in range(count):
                memory.update_claim(*KEY, number)

        def update_and_read():
            memory.update_claim(*KEY, "last")
            assert (memory.get(*KEY).value, memory.status().claims) == ("last", 1)

        update_and_read()
        return steps(update_and_read)

    assert work(LARGE) / work(SMALL) < 1.1


def test_materialize_costs_only_the_new_ops(new_memory):
    def work(count):
        memory = new_memory()
        with memory.batch():
            for number in range(count):
                claim_all(memory, 1, 2, key=("shop", f"door-{number}", "size"))

        def write_and_count():
            memory.add_claim(*KEY, len(memory.get(*KEY).claims))
            assert len(memory.materialize().conflicts) >= count

        for _ in range(2):
            write_and_count()
        return steps(write_and_count)

    assert work(LARGE) / work(SMALL) < 1.1
