"""`ttl`, conflicts in time, and `purge`."""

from datetime import datetime, timedelta, timezone

import pytest

from statefuse import Memory, ValidationError, ValidityInterval, review

START = datetime(2026, 1, 1, tzinfo=timezone.utc)


class Clock:
    now = START

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def memory(clock):
    return Memory(clock=clock)


@pytest.mark.parametrize("ttl", [timedelta(hours=8), 28_800, 28_800.0, "8h", "480m", "8 hours", "PT8H"])
def test_a_claim_expires_and_its_successor_does_not_clash(memory, clock, ttl):
    first = memory.add_claim("ops", "acme", "on_call", "Ida", ttl=ttl, idempotency_key="k")
    clock.now += timedelta(hours=8, microseconds=-1)
    assert memory.add_claim("ops", "acme", "on_call", "Ida", ttl=ttl, idempotency_key="k") == first
    assert memory.get("ops", "acme", "on_call").value == "Ida"
    clock.now += timedelta(microseconds=1)
    assert (memory.find("ops"), memory.namespaces()) == ([], [])

    memory.add_claim("ops", "acme", "on_call", "Bo", ttl=ttl)
    assert (memory.get("ops", "acme", "on_call").value, memory.conflicts()) == ("Bo", [])


@pytest.mark.parametrize(
    "ttl", [0, -1, True, "soon", "1 month", float("nan"), float("inf"), 10**30, timedelta.max, []]
)
def test_a_bad_ttl_is_refused(memory, ttl):
    with pytest.raises(ValidationError, match=r"^ttl"):
        memory.add_claim("n", "s", "p", 1, ttl=ttl)


def test_conflicts_filter_by_predicate_and_time(memory, clock):
    memory.add_claim("n", "s", "past", 1, ttl="1h")
    memory.add_claim("n", "s", "past", 2)
    clock.now += timedelta(days=1)
    for value in 1, 2:
        memory.add_claim("n", "s", "future", value, validity=ValidityInterval("2030-01-01", "2031-01-01"))

    def listed(**filters):
        return [each.key.predicate for each in memory.conflicts(**filters)]

    assert listed() == ["future", "past"]
    assert listed(expired=False) == listed(since=clock.now) == listed(valid_at="2030-06-01") == ["future"]
    assert listed(predicate="past") == listed(valid_at=START, limit=1) == ["past"]
    memory.alias("n", predicate="earlier", to="past")
    assert listed(predicate="earlier") == ["past"]


def test_suggest_says_why_it_abstained(memory):
    memory.add_claim("n", "s", "p", 1)
    memory.add_claim("n", "s", "p", 2)
    heard = []
    assert review.suggest(memory, "confidence", on_abstain=heard.append) == []
    assert heard == [review.Abstention(memory.conflicts()[0], "no claim has a confidence")]


def test_purge_erases_what_is_long_gone_and_keeps_present_answers(memory, clock):
    gone = [memory.add_claim("n", "s", "expired", 1, ttl="1h"), memory.add_claim("n", "s", "replaced", 1)]
    memory.update_claim("n", "s", "replaced", 2)
    memory.add_claim("other", "s", "expired", 1, ttl="1h")
    memory.add_claim("n", "s", "lately", 1, ttl="39d")
    memory.add_claim("n", "s", "split", "usual")
    gone.append(memory.update_claim("n", "s", "split", "for a while", ttl="1h"))
    winner = memory.add_claim("n", "s", "decided", 1, ttl="1h")
    memory.add_claim("n", "s", "decided", 2)
    memory.resolve(memory.conflicts()[0], select=winner)
    memory.sync(peer := Memory(clock=clock))
    clock.now += timedelta(days=40)
    before, ops = memory.find("n"), memory.status().ops

    assert (memory.purge("30d", namespace="n", dry_run=True).claims, memory.status().ops) == (3, ops)
    assert [memory.purge("30d", namespace="n").claims for _ in range(2)] == [3, 0]
    peer.sync(memory)
    for replica in memory, peer:
        assert replica.find("n") == before
        assert {op.op_id for op in replica.ops() if op.record is None} == set(gone)
