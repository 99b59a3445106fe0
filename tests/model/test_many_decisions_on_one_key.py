"""One replica, one key, overlapping places. A decision on a conflict read earlier is a concurrent one."""

from collections import Counter

import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st

from statefuse.writes import _retiring
from tests.model import checks
from tests.model.cluster import Cluster
from tests.model.draws import ALWAYS, CONTEXTS, INTERVALS, KEYS, decide, decisions, numbers, pick

KEY = KEYS[0]

claims = st.tuples(
    st.sampled_from(["red", "green", "blue"]),
    st.sampled_from([{}, {}, *CONTEXTS]),
    st.sampled_from([ALWAYS] * 4 + INTERVALS),
)
deciding = st.tuples(st.just("decide"), st.tuples(numbers, decisions))
steps = st.one_of(
    deciding,
    st.tuples(st.just("decide on the latest"), decisions),
    st.tuples(st.just("retract"), numbers),
    st.tuples(st.just("add"), claims),
)


@pytest.fixture(autouse=True, scope="module")
def claims_retire_early():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_retiring, "REJECTIONS", 2)
        yield


@settings(max_examples=settings().max_examples * 2)
@given(st.lists(claims, min_size=3, max_size=5), deciding, st.lists(steps, min_size=2, max_size=7))
def test_every_read_follows_the_model(first, opening, later):
    cluster = Cluster(["memory"], None, Counter())
    (replica,) = cluster.replicas
    for claim in first:
        replica.add(KEY, *claim)
    for verb, detail in [opening, *later]:
        replica.read_conflicts()
        read, active = replica.conflicts_read, replica.model().active
        if verb == "add":
            replica.add(KEY, *detail)
        elif verb == "retract" and active:
            replica.retract(pick(active, detail))
        elif verb == "decide" and read:
            decide(replica, pick(read, detail[0]), detail[1])
        elif verb == "decide on the latest" and read:
            decide(replica, read[-1], detail)
    note("\n".join(map(repr, cluster.facts.values())))

    checks.check_conflicts(replica.memory, replica.model(), [KEY], cluster.reached)
    checks.check_answers(replica.memory, replica.model(), [KEY], checks.READS, cluster.reached)
    for conflict in replica.memory.conflicts():
        checks.check_one_call_settles(replica.memory, conflict)
