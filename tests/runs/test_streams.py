import threading

import pytest

from statefuse import ConflictError, Memory, OpCollisionError, UsageError, ValidationError
from statefuse.runs import Runs


@pytest.fixture(params=["memory", "a.db", "a.jsonl", "encrypted"])
def memory(request, tmp_path):
    if request.param == "encrypted":
        opened = Memory.open(tmp_path / "e.db", key=bytes(32), replica_id="a")
    elif request.param == "memory":
        opened = Memory(replica_id="a")
    else:
        opened = Memory.open(tmp_path / request.param, replica_id="a")
    with opened:
        yield opened
        assert opened.verify().problems == []


def chat(memory, *texts, thread="t"):
    stream = Runs(memory).stream("n", "bot", thread)
    for text in texts:
        stream.append("message", {"text": text})
    return stream


def texts(stream, **options):
    return [each["text"] for each in stream.state(**options).get("messages", [])]


def test_state_is_a_fold_that_can_be_read_at_any_step(memory):
    runs = Runs(memory)
    runs.register_reducer("spent", lambda state, event: state | {"n": state.get("n", 0) + event.data["n"]})
    stream = runs.stream("n", "bot", "t")
    assert (stream.seq, stream.state(), stream.events(), runs.streams()) == (0, {}, [], [])
    stream.append("message", {"text": "hi"})
    second = stream.append("spent", {"n": 2})
    stream.append("state", {"phase": "done"})
    stream.append("spent", {"n": 3})
    stream.append("unheard of", attachment=b"\0\xff")

    assert stream.state() == {"messages": [{"text": "hi"}], "n": 5, "phase": "done"}
    for step in 2, second, second.event_id, second.event_id[-12:]:
        assert stream.state(as_of=step) == {"messages": [{"text": "hi"}], "n": 2}
    assert stream.state(as_of=0) == {}
    assert [(each.seq, each.attachment) for each in stream.events()[-2:]] == [(4, None), (5, b"\0\xff")]
    assert memory.op(second.event_id).record == second
    assert (memory.status().claims, memory.status().unknown_ops, memory.conflicts()) == (0, 0, [])


def test_what_is_passed_in_or_read_is_a_copy(memory):
    stream, data = chat(memory), {"text": ["a"]}
    stream.append("message", data).data["text"].append("b")
    data["text"].append("c")
    stream.state()["messages"][0]["text"].append("d")
    assert texts(stream) == [["a"]]


def test_streams_with_like_names_stay_apart(memory):
    runs = Runs(memory)
    names = [("n", "a", "b c"), ("n", "a b", "c"), ("n1", "a", "b c"), ("n", "a", "b"), ("*", "%", "é/")]
    for name in names:
        runs.stream(*name).append("state", {"name": name})
    assert [tuple(runs.stream(*name).state()["name"]) for name in names] == names
    assert [(each.namespace, each.agent, each.thread) for each in runs.streams()] == sorted(names)
    assert [each.thread for each in runs.streams(namespace="n", agent="a")] == ["b", "b c"]


def test_a_stale_write_is_refused(memory):
    stream = chat(memory)
    stream.append("message", {"text": "first"}, expected_seq=0)
    with pytest.raises(ConflictError, match="at step 1, not 0"):
        stream.append("message", {"text": "stale"}, expected_seq=0)
    assert texts(stream) == ["first"]


def test_of_many_threads_that_expect_one_step_one_wins_and_plain_appends_form_one_line(memory):
    won = []

    def work():
        try:
            won.append(chat(memory).append("message", {"text": "x"}, expected_seq=0))
        except ConflictError:
            chat(memory, "y", "z")

    workers = [threading.Thread(target=work) for _ in range(8)]
    for action in threading.Thread.start, threading.Thread.join:
        for worker in workers:
            action(worker)
    assert len(won) == 1
    assert [each.seq for each in chat(memory).events()] == list(range(1, 16))


def test_a_write_that_goes_stale_while_its_batch_is_open_is_refused(memory):
    stream = chat(memory, "a")
    with pytest.raises(ConflictError, match="nothing was committed"), memory.batch():
        stream.append("message", {"text": "mine"}, expected_seq=1)
        memory.add_claim("n", "s", "p", 1)
        (other := threading.Thread(target=chat, args=(memory, "theirs"))).start()
        other.join()
    assert (texts(stream), memory.status().claims) == (["a", "theirs"], 0)


def test_a_batch_sees_its_own_events_and_commits_them_with_claims(memory):
    stream = chat(memory, "a")
    with memory.batch():
        event = stream.append("message", {"text": "b"}, expected_seq=1)
        stream.append("message", {"text": "c"}, expected_seq=2)
        memory.add_claim("n", "s", "p", 1, evidence_ids=[stream.cite(event)])
        assert texts(stream) == ["a", "b", "c"]
    with pytest.raises(ZeroDivisionError), memory.batch():
        stream.append("message", {"text": "lost"})
        raise ZeroDivisionError
    assert texts(stream) == ["a", "b", "c"]


def test_a_retry_returns_the_first_event(memory):
    stream = chat(memory)
    first = stream.append("message", {"text": "a"}, expected_seq=0, idempotency_key="k")
    assert stream.append("message", {"text": "a"}, expected_seq=0, idempotency_key="k") == first
    for other, text in (stream, "b"), (chat(memory, thread="u"), "a"):
        with pytest.raises(OpCollisionError):
            other.append("message", {"text": text}, idempotency_key="k")
    assert stream.seq == 1


def test_a_fork_shares_the_past_and_copies_nothing(memory):
    stream = chat(memory, "a", "b", "c")
    before = memory.status().ops
    forked = stream.fork("u", at=2)
    assert memory.status().ops == before + 1
    forked.append("message", {"text": "x"})
    again = forked.fork("v", agent="critic")
    again.append("message", {"text": "y"})

    assert (texts(stream), texts(forked), texts(again)) == (list("abc"), list("abx"), list("abxy"))
    assert texts(again, as_of=1) == texts(again, as_of=stream.events()[0]) == ["a"]
    assert [each.kind for each in forked.history()] == ["fork", "message"]
    with pytest.raises(ValidationError, match="exists"):
        stream.fork("u")
    with pytest.raises(ValidationError, match="matches none"):
        forked.state(as_of=stream.heads()[0])


def test_an_event_is_evidence_and_is_erased_with_its_stream(memory):
    stream = chat(memory, "ship on marker-5521")
    kept = chat(memory, "other", thread="u")
    claim_id = memory.add_claim("n", "launch", "date", "May", evidence_ids=[stream.cite(1)])
    (evidence,) = memory.evidence(claim_id)
    assert evidence.pointer == f"run:n/bot/t@{stream.heads()[0].event_id}"
    assert "marker-5521" in evidence.content
    (peer := Memory()).sync(memory)

    assert stream.erase(dry_run=True).other_ops == stream.seq == 1
    assert stream.erase(reason="asked").evidence == 1
    peer.sync(memory)
    for replica in memory, peer:
        assert not any(b"marker-5521" in (op.body or b"") for op in replica.ops())
        assert [each.thread for each in Runs(replica).streams()] == [kept.thread]
    assert texts(chat(memory, "anew")) == ["anew"]


def test_a_stream_is_not_erased_from_under_its_forks(memory):
    (stream := chat(memory, "a")).fork("u").fork("v")
    with pytest.raises(ConflictError, match="n/bot/u forked from n/bot/t"):
        stream.erase()
    assert chat(memory, thread="v").erase().other_ops == 1 and texts(stream) == ["a"]
    assert stream.erase(with_forks=True).other_ops == 2 and Runs(memory).streams() == []


def test_runs_can_be_read_as_of_a_point_of_the_log(memory):
    stream = chat(memory, "a")
    memory.tag("then")
    chat(memory, "b")
    chat(memory, "c", thread="u")
    past = Runs(memory, as_of="then")
    assert [(each.thread, each.seq) for each in past.streams()] == [("t", 1)]
    assert texts(past.stream("n", "bot", "t")) == ["a"]
    with pytest.raises(UsageError, match="cannot be written"):
        past.stream("n", "bot", "t").append("message")
    memory.rollback("then")
    memory.compact()
    assert texts(stream) == ["a", "b"]  # What happened is not taken back.


@pytest.mark.parametrize(
    ("kind", "data", "options", "named"),
    [
        ("", {}, {}, "kind"),
        ("fork", {}, {}, "reserved"),
        ("message", "hello", {}, "must be a dict"),
        ("message", {"x": float("nan")}, {}, "nan"),
        ("message", {"x": "a" * 2**24}, {}, "16 MiB"),
        ("message", {}, {"attachment": "text"}, "attachment"),
        ("message", {}, {"expected_seq": "1"}, "expected_seq"),
        ("message", {}, {"after": "abcdef"}, "after"),
        ("model_call", {}, {}, "'model'"),
        ("model_call", {"model": "m", "input_tokens": -1}, {}, "input_tokens"),
        ("model_call", {"model": "m", "input_tokens": 1, "cached_input_tokens": 2}, {}, "must include"),
        ("tool_call", {"tool": "t", "latency_ms": True}, {}, "latency_ms"),
        ("tool_call", {"tool": "t", "started_at": "noon"}, {}, "started_at"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_bad_event_is_refused_by_name(kind, data, options, named):
    with pytest.raises(ValidationError, match=named):
        chat(memory := Memory()).append(kind, data, **options)
    assert memory.status().ops == 0


@pytest.mark.parametrize("step", [-1, 2, 1.0, True, "zz"])
def test_a_step_that_is_not_there_is_refused(step):
    with pytest.raises(ValidationError, match="as_of"):
        chat(Memory(), "a").state(as_of=step)


@pytest.mark.parametrize(
    ("reducer", "said"), [(lambda s, e: s["x"], "raised KeyError"), (lambda s, e: 1, "int")]
)
def test_a_reducer_s_fault_names_the_step(reducer, said):
    runs = Runs(Memory())
    runs.register_reducer("own", reducer)
    (stream := runs.stream("n", "a", "t")).append("own")
    with pytest.raises(UsageError, match=f"step 1 .* {said}"):
        stream.state()
