"""What the random histories are made of: few keys, few values, few places."""

from hypothesis import strategies as st

KEYS = [("shop", "door", "colour"), ("shop", "wall", "colour"), ("home", "door", "colour")]
ALWAYS = (None, None)
CONTEXTS = [{"region": "eu"}, {"region": "us"}, {"tier": "free"}, {"region": "eu", "tier": "paid"}]
INTERVALS = [(None, 1), (1, None), (1, 2), (None, 2), (2, None)]

# Repeats weigh the draws towards one key, everywhere and always, where claims meet.
numbers = st.integers(0, 11)
any_key = st.sampled_from([KEYS[0]] * 4 + KEYS)
values = st.sampled_from(["red", "green", "blue"] * 3 + ["RED", 1, 1.0, True])
scopes = st.tuples(st.sampled_from([{}] * 4 + CONTEXTS), st.sampled_from([ALWAYS] * 7 + INTERVALS))
kinds = st.sampled_from(["fact", "fact", "belief", "policy"])
claims = st.tuples(values, scopes)
decisions = st.one_of(
    st.tuples(st.just("select"), st.lists(numbers, min_size=1, max_size=1)),
    st.tuples(st.just("select"), st.lists(numbers, min_size=1, max_size=4)),
    st.tuples(st.just("merge"), st.tuples(values, st.none() | scopes)),
    st.just(("preserve", None)),
    st.tuples(st.sampled_from(["abstain", "reopen"]), st.none()),
)


def pick(items, number):
    return items[number % len(items)]


def decide(replica, conflict, decision):
    outcome, detail = decision
    if replica.is_parted(conflict):
        return
    if outcome == "select":
        order = list(replica.cluster.facts.values())
        candidates = sorted(replica.candidates(conflict), key=order.index)
        replica.select(conflict, list(dict.fromkeys(pick(candidates, number) for number in detail)))
    elif outcome == "merge":
        replica.merge(conflict, *detail)
    else:
        replica.mark(conflict, outcome)
