"""Tags, times and positions, and reading the past through them."""

from datetime import datetime, timedelta, timezone

import pytest

from statefuse import CompactedError, Memory, UsageError, ValidationError, ValidityInterval, make_conflict
from statefuse.stores import _losses

KEY = "n", "office", "city"


def test_a_tag_lasts_and_is_not_moved_by_accident(reopen):
    memory = reopen()
    memory.add_claim(*KEY, "Porto")
    tag = memory.tag("before-run")
    assert memory.tag("before-run") == tag
    memory.update_claim(*KEY, "Ghent")
    with pytest.raises(ValidationError, match="already tags position 1"):
        memory.tag("before-run")
    memory.tag("start", at=0)
    memory = reopen()
    assert [memory.get(*KEY, as_of=at).value for at in ("before-run", tag, "1", "start")] == ["Porto"] * 3 + [
        None
    ]
    memory.tag("before-run", replace=True)
    memory.drop_tag("start")
    assert [(each.name, each.position) for each in memory.tags()] == [("before-run", 2)]


def test_a_time_is_that_of_arrival_here_and_combines_with_valid_at():
    now = [noon := datetime(2026, 3, 1, 12, tzinfo=timezone.utc)]
    memory, peer = (Memory(clock=lambda: now[0]) for _ in "ab")
    peer.add_claim(*KEY, "Oslo", validity=ValidityInterval(None, "2020-01-01"))
    for city in "Porto", "Ghent":  # The clock stands still.
        memory.update_claim(*KEY, city, validity=ValidityInterval("2020-01-01"))
    now[0] += timedelta(hours=1)
    memory.sync_from(peer)
    assert [memory.get(*KEY, as_of=at).value for at in (noon, noon.date(), "2026-03-01T12:30Z")] == [
        "Ghent",
        None,
        "Ghent",
    ]
    assert [memory.get(*KEY, as_of=at, valid_at="2010-01-01").value for at in (noon, now[0])] == [
        None,
        "Oslo",
    ]
    assert [(each.position, each.arrived_at.hour) for each in memory.log(limit=2)] == [(3, 13), (2, 12)]


def test_the_log_filters_and_pages():
    memory = Memory(replica_id="a")
    for number in range(100):
        memory.add_claim("nm"[number % 2], "s", "p", number)
    assert [each.op.record.value for each in memory.log(namespace="n", as_of=51, limit=2)] == [50, 48]
    assert (len(memory.log()), len(memory.log(limit=None)), memory.log(author="b")) == (50, 100, [])


@pytest.mark.parametrize("point", [-1, 2, 1.0, True, "nope", "", "2026-13-01", [1]])
def test_a_bad_point_is_named(point):
    (memory := Memory()).add_claim(*KEY, 1)
    with pytest.raises(ValidationError, match=r"^as_of: "):
        memory.get(*KEY, as_of=point)


def test_bad_tags_are_refused():
    memory = Memory()
    for name in "12", "2026-01-01", "", None:
        with pytest.raises(ValidationError, match=r"^name: "):
            memory.tag(name)
    with pytest.raises(ValidationError, match="no tag"):
        memory.drop_tag("nope")
    with memory.batch(), pytest.raises(UsageError, match="batch"):
        memory.tag("inside")


def test_erased_content_stays_erased_in_the_past_and_through_a_rollback(reopen):
    memory = reopen()
    secret = memory.add_claim(*KEY, "secret")
    memory.tag("t")
    memory.update_claim(*KEY, "public")
    memory.erase(claim_ids=[secret])
    assert memory.get(*KEY, as_of="t").status == "unknown"
    assert not memory.materialize(as_of="t").active_claims_by_key
    assert "secret" not in memory.diff(0, "t").render() + memory.rollback("t").render()
    assert memory.get(*KEY).status == "unknown"


@pytest.mark.parametrize("end", ["replace", "retract", "replace then retract"])
def test_a_read_that_needs_a_compacted_claim_says_so_and_others_do_not(reopen, end, monkeypatch):
    monkeypatch.setattr(_losses, "_SAVE_EVERY", 1)
    memory = reopen()
    claim_id = memory.add_claim(*KEY, "Porto")
    memory.add_claim("n", "launch", "deadline", "May")
    memory.tag("t")
    claim_id = memory.update_claim(*KEY, "Ghent") if "replace" in end else claim_id
    if "retract" in end:
        memory.retract_claim(claim_id)
    assert memory.get(*KEY, as_of="t").value == "Porto"
    memory.compact()
    (peer := Memory()).sync_from(memory)
    for each in reopen(), peer:
        for read in [
            lambda m: m.get(*KEY, as_of=2),
            lambda m: m.materialize(as_of=2),
            lambda m: m.conflicts(as_of=2),
            lambda m: m.diff(2),
            lambda m: m.rollback(2),
            lambda m: m.branch("b", at=2),
        ]:
            with pytest.raises(CompactedError, match="n/office"):
                read(each)
        assert each.get("n", "launch", "deadline", as_of=2).value == "May"
        assert each.conflicts(as_of=2, namespace="other") == [] and each.status(as_of=0).ops == 0


def test_detectors_run_on_the_past_and_in_a_diff():
    def crowded(state):
        claims = [claim for each in state.active_claims_by_key.values() for claim in each]
        return [make_conflict(claims, reason="full")] if len(claims) > 1 else []

    memory = Memory(conflict_detectors=[crowded])
    first, _ = (memory.add_claim("n", name, "seat", 1) for name in "ab")
    memory.retract_claim(first)
    assert [len(memory.conflicts(as_of=at)) for at in range(4)] == [0, 0, 1, 0]
    assert memory.diff(1, 2).conflicts_opened == memory.diff(2).conflicts_closed == memory.conflicts(as_of=2)
