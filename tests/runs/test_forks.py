from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statefuse import ConflictError, DataError, Memory, Op, ValidationError
from statefuse.runs import Runs
from tests.ops.forging import forge


def stream_on(memory, thread="t"):
    return Runs(memory).stream("n", "bot", thread)


def say(memory, *texts, **options):
    return [stream_on(memory).append("message", {"text": text}, **options) for text in texts][-1]


def texts(memory, **options):
    return "".join(each["text"] for each in stream_on(memory).state(**options)["messages"])


@pytest.fixture
def apart():
    a, b = Memory(replica_id="a"), Memory(replica_id="b")
    say(a, "1")
    b.sync(a)
    x, y = say(a, "x"), say(b, "y", "z")
    a.sync(b)
    return a, b, x, y


def test_offline_appends_are_both_kept_and_shown_as_a_fork(apart):
    a, b, x, y = apart
    for memory in a, b:
        stream = stream_on(memory)
        assert stream.heads() == [x, y]
        assert [(each.forked, each.seq) for each in Runs(memory).streams()] == [(True, 3)]
        assert [each.data["text"] for each in stream.history()] == list("1xyz")
        assert (texts(memory, as_of=x), texts(memory, as_of=y), texts(memory, as_of=1)) == ("1x", "1yz", "1")
        for read in stream.state, stream.events, lambda s=stream: s.seq, lambda s=stream: s.state(as_of=2):
            with pytest.raises(ConflictError, match=f"{x.event_id[-12:]} by a, {y.event_id[-12:]} by b"):
                read()


def test_an_append_to_a_fork_takes_no_side(apart):
    a, b, x, y = apart
    (c := Memory(replica_id="c")).sync(a)
    with pytest.raises(ConflictError, match="has forked"):
        say(c, "stale", expected_seq=3)
    assert [texts(each, as_of=say(each, "+", "+")) for each in (a, b, c)] == ["1x++", "1yz++", "1++"]
    assert texts(c, as_of=say(c, "!", after=y, expected_seq=3)) == "1yz!"
    assert x in stream_on(c).heads()


def test_resolving_goes_on_with_one_line_and_keeps_the_other(apart):
    a, b, x, y = apart
    with pytest.raises(ValidationError, match="heads"):
        stream_on(a).resolve(stream_on(a).history()[0])
    decision = stream_on(a).resolve(x, reason="why", actor_id="lead")
    assert (decision.follows, decision.closes) == (x.event_id, [y.event_id])
    assert decision.data == {"reason": "why", "actor_id": "lead"}
    a.sync(b)
    say(b, "2")
    assert (texts(b), texts(b, as_of=y)) == ("1x2", "1yz")
    stream_on(b).resolve(y)
    assert texts(b) == "1yz"
    stream_on(b).fork("u")
    with pytest.raises(ValidationError, match="has not forked"):
        stream_on(b, "u").resolve(y)


@pytest.mark.parametrize(
    ("meanwhile", "expected"),
    [
        (lambda b, x, y: stream_on(b).resolve(y), "1yz"),
        (lambda b, x, y: say(b, "+"), "1yz+"),
        (lambda b, x, y: stream_on(b).resolve(x), None),
        (lambda b, x, y: say(b, "+", after=x), None),
    ],
    ids=["resolves alike", "continues the kept line", "resolves otherwise", "continues the other line"],
)
def test_a_resolution_stands_unless_a_peer_did_otherwise_meanwhile(apart, meanwhile, expected):
    a, b, x, y = apart
    stream_on(a).resolve(y)
    meanwhile(b, x, y)
    a.sync(b)
    assert stream_on(a).heads() == stream_on(b).heads()
    assert len(stream_on(a).heads()) == (1 if expected else 2)
    if expected:
        say(a, "!")
        assert texts(a) == expected + "!" and len(stream_on(a)._tree().ends()) == 1


@pytest.mark.parametrize(("step", "lines"), [(2, 1), (1, 2)])
def test_two_replicas_that_fork_one_thread_agree_only_if_they_start_alike(step, lines):
    say(a := Memory(), "1", "2")
    (b := Memory()).sync(a)
    stream_on(a).fork("u", at=2).append("message")
    stream_on(b).fork("u", at=step)
    a.sync(b)
    assert len(stream_on(a, "u").heads()) == lines


def test_the_order_of_arrival_changes_nothing_and_a_gap_is_never_folded_around(apart):
    a, _, x, y = apart
    for order in permutations(a.ops()):
        memory = Memory()
        for op in order:
            memory.store.append(op)
            for head in stream_on(memory).heads():
                try:
                    assert "1x".startswith(found := texts(memory, as_of=head)) or "1yz".startswith(found)
                except DataError as error:
                    assert "has not arrived" in str(error)
        assert stream_on(memory).heads() == [x, y]


@given(
    st.lists(st.tuples(st.sampled_from(["append", "sync", "resolve"]), st.integers(0, 2), st.integers(0, 2)))
)
def test_replicas_agree_and_no_event_is_lost(moves):
    replicas, written = [Memory(replica_id=name) for name in "abc"], set()
    for move, who, other in moves:
        stream = stream_on(replicas[who])
        if move == "append":
            written.add(stream.append("message").event_id)
        elif move == "sync" and who != other:
            replicas[who].sync_from(replicas[other])
        elif move == "resolve" and len(heads := stream.heads()) > 1:
            stream.resolve(heads[other % len(heads)])
    for each in replicas[1:] * 2:
        replicas[0].sync(each)
    stream = stream_on(replicas[0])
    assert all(stream_on(each).heads() == stream.heads() for each in replicas)
    # Each event is on a line that is current, or that a resolution has named.
    ends = [each.event_id for each in stream.heads()] + [e for each in stream.history() for e in each.closes]
    assert written <= {each.event_id for end in ends for each in stream.events(as_of=end)}
    if len(stream.heads()) > 1:
        stream.resolve(stream.heads()[0])
    assert [each.seq for each in stream.events()] == list(range(1, stream.seq + 1))


def test_a_relay_cannot_strip_an_event_that_another_follows():
    say(a := Memory(), "1", "2")
    first, second = a.ops()
    (b := Memory()).store.append(second)
    b.store.append(Op(first.id, first.header, None))
    assert [each.hold for each in b.quarantine()] == ["missing"]
    b.sync(a)
    assert texts(b) == "12"


@pytest.mark.parametrize(
    "body",
    [b"junk", {"a": "bot", "t": "t", "n": 0, "k": "x"}, {"a": "bot", "t": "other", "n": 1, "k": "x"}],
)
def test_an_op_that_is_no_event_of_the_stream_cannot_end_it(body):
    last = say(memory := Memory(), "1")
    memory.store.append(forge(body, kind="run_event", links=[[1, bytes.fromhex(last.event_id)]]))
    say(memory, "2")
    assert texts(memory) == "12" and memory.verify().ok


def test_a_line_never_leads_into_another_namespace():
    secret = Runs(memory := Memory()).stream("private", "bot", "t").append("message", {"text": "secret"})
    body = {"a": "bot", "t": "t", "n": 2, "k": "message", "d": {"text": "own"}}
    memory.store.append(forge(body, kind="run_event", links=[[5, bytes.fromhex(secret.event_id)]]))
    assert texts(memory) == "own"


def test_a_namespace_filter_carries_just_its_streams(apart):
    Runs(a := apart[0]).stream("other", "bot", "t").append("message")
    (c := Memory()).sync_from(a, namespaces=["n"])
    assert Runs(c).streams() == Runs(a).streams(namespace="n")
