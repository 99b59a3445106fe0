"""`record`, on real Weaveflow agents."""

import asyncio
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from weaveflow import DataType, LocalRunner, Parallel, Payload, Pipeline, PortSchema, WeaveflowError, agent

from statefuse import Memory, StoreError, ValidationError, review
from statefuse.integrations import NotCarriedWarning
from statefuse.integrations.weaveflow import StateFuseMemory, record
from statefuse.runs import Runs
from tests.endpoint import completion, endpoint  # noqa: F401

pytestmark = [
    pytest.mark.usefixtures("loopback_only"),
    pytest.mark.filterwarnings("error::statefuse.integrations.NotCarriedWarning"),
]

TEXT, JSON = DataType.TEXT, DataType.STRUCTURED_JSON
RUNS = "weaveflow-runs"


@pytest.fixture
def memory(tmp_path):
    with Memory.open(tmp_path / "m.db") as opened:
        yield opened


def step(name, work, input=TEXT, output=TEXT, pause=0, **options):
    @agent(name=name, input=input, output=output, **options)
    async def made(ctx):
        await asyncio.sleep(pause)
        return work(ctx.input.value)

    return made


def fail(_):
    raise RuntimeError("no \udc80 stock")


upper, shout, broken = step("upper", str.upper), step("shout", lambda text: text + "!"), step("broken", fail)


def run(pipeline, memory, value="hi"):
    return asyncio.run(record(pipeline, memory).run(value))


def only_stream(memory):
    (info,) = Runs(memory).streams()
    return Runs(memory).stream(info.namespace, info.agent, info.thread)


def errors(memory):
    return {name: totals.errors for name, totals in Runs(memory).usage().by_tool.items() if totals.errors}


def lineage(memory):
    """Return the inputs of each derived claim, all by predicate less a hop's number."""

    def name(claim_id):
        return memory.op(claim_id).record.key.predicate.lstrip("0123456789 ")

    return {
        name(output): set(map(name, op.record.input_claim_ids))
        for op in memory.ops()
        if op.kind == "derivation"
        for output in op.record.output_claim_ids
    }


def is_supported(memory, claim_id):
    return claim_id not in memory.get(*memory.op(claim_id).record.key).unsupported


def test_each_hop_is_an_event_and_a_claim_that_cites_it(memory):
    slow = step("slow", str.upper, pause=0.05)
    result = run(Pipeline([slow, shout], name="greeter"), memory, Payload.text("hi", user=7))
    stream = Runs(memory).stream(RUNS, "greeter", result.metadata["statefuse_thread"])
    events = stream.events()
    assert result.value == "HI!"
    assert [(each.kind, each.data.get("tool"), each.data.get("within")) for each in events] == [
        ("input", None, None),
        ("tool_call", "slow", 1),
        ("tool_call", "shout", 1),
        ("composite", "greeter", None),
    ]
    assert events[1].data["input"] == {"type": "text", "value": "hi", "metadata": {"user": 7}}
    assert events[1].data["output"] == {"type": "text", "value": "HI"}
    usage = stream.usage()
    assert usage.total.calls == 2 and usage.by_tool["slow"].latency_ms >= 49
    for event, predicate in zip(events, ["input", "2 slow", "3 shout", "output"], strict=True):
        (claim,) = memory.get(RUNS, event.data["run"], predicate).claims
        assert claim.value == event.data.get("output", event.data["input"])["value"]
        assert memory.evidence(claim)[0].pointer.endswith(event.event_id)
    assert result.metadata["statefuse_output"] in review.impact(memory, source="slow").claim_ids


def test_nested_hops_lead_back_to_the_input_and_fall_with_it(memory):
    same = step("same", str)
    as_code = step("lint", lambda code: [len(code)], DataType.CODE, DataType.EMBEDDING)
    fan = Parallel([same, Pipeline([shout], name="inner"), as_code], name="fan", max_concurrency=1)
    pipeline = Pipeline([upper, fan, step("wrap", "<{}>".format)])
    result = run(pipeline, memory)
    assert lineage(memory) == {
        "upper": {"input"},
        "same": {"upper"},
        "shout": {"upper"},
        "inner": {"shout"},
        "text to code": {"upper"},
        "lint": {"text to code"},
        "fan": {"same", "inner", "lint"},
        "structured_json to text": {"fan"},
        "wrap": {"structured_json to text"},
        "output": {"wrap"},
    }
    first, last = result.metadata["statefuse_input"], result.metadata["statefuse_output"]
    claims = {last, *review.why(memory, last).claim_ids}
    assert first in claims and len(claims) == 11 and all(is_supported(memory, each) for each in claims)
    memory.retract_claim(first)
    assert not any(is_supported(memory, each) for each in claims - {first})

    digest = memory.status().digest
    assert asyncio.run(pipeline.run("hi")).value == result.value
    assert memory.status().digest == digest  # The pipeline itself was not changed.


def test_an_agent_and_a_handoff_call_a_model(memory, endpoint, monkeypatch):  # noqa: F811
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    endpoint.reply = completion('Sure: {"city": "Ghent"}')

    @agent(name="asker", input=TEXT, output=TEXT, llm="openai:scripted")
    async def asker(ctx):
        return await ctx.complete(ctx.input.value)

    async def twice(recorded):
        assert (await recorded.run("Where?")).value == "Ghent"
        endpoint.reply = 400, '{"error": {"message": "no such model"}}'
        with pytest.raises(WeaveflowError, match="no such model"):
            await recorded.run("And now?")

    pick = step("pick", lambda fields: fields["city"], JSON)
    asyncio.run(twice(record(Pipeline([asker, pick], llm="openai:scripted"), memory)))
    asked, converted = (each["messages"][0]["content"] for each in endpoint.requests[:2])
    assert asked == "Where?" and converted.endswith('Sure: {"city": "Ghent"}')
    assert lineage(memory)["pick"] == {"text to structured_json"}
    assert errors(memory) == {"asker": 1}


@pytest.mark.parametrize("thread", [None, "shared"])
def test_concurrent_runs_keep_apart(memory, thread):
    fan = Parallel([step("a", str.upper, pause=0.01), shout])
    recorded = record(Pipeline([step("first", str.strip), fan]), memory, thread=thread)

    async def many():
        return await asyncio.gather(*(recorded.run(f"job {n}") for n in range(15)))

    for n, result in enumerate(asyncio.run(many())):
        assert result.value == {"a": f"JOB {n}", "shout": f"job {n}!"}
        ids = review.why(memory, result.metadata["statefuse_output"]).claim_ids
        claims = [memory.op(each).record for each in ids]
        assert len(claims) == 5 and len({each.key.subject for each in claims}) == 1
    streams = Runs(memory).streams()
    assert [(each.seq, each.forked) for each in streams] == ([(90, False)] if thread else [(6, False)] * 15)

    run(Pipeline([upper]), other := Memory(), "elsewhere")
    memory.sync(other)
    assert memory.conflicts() == [] and Runs(other).usage() == Runs(memory).usage()


def test_an_error_is_raised_as_it_was_and_counted_once(memory):
    with pytest.raises(WeaveflowError, match="Agent 'broken' raised") as raised:
        run(Pipeline([upper, Pipeline([broken], name="inner"), shout]), memory)
    assert isinstance(raised.value.__cause__, RuntimeError)
    failed = [each.data for each in only_stream(memory).events() if "error" in each.data]
    assert [each["tool"] for each in failed] == ["broken", "inner", "pipeline"]
    assert r"no \udc80 stock" in failed[0]["error"] and failed[0]["input"]["value"] == "HI"
    assert errors(memory) == {"broken": 1} and lineage(memory) == {"upper": {"input"}}


shaped = step("shaped", str, PortSchema.of(JSON, shape={"id": "int"}))


@pytest.mark.parametrize(
    ("pipeline", "culprit"),
    [
        (Parallel([upper], combine=fail, name="fan"), "fan"),
        (Pipeline([upper, shaped]), "text to structured_json"),
        (Pipeline([Parallel([upper]), shaped]), "pipeline"),
    ],
)
def test_an_error_between_agents_is_counted(memory, pipeline, culprit):
    with pytest.raises(WeaveflowError):
        run(pipeline, memory)
    assert errors(memory) == {culprit: 1}


def test_a_tolerated_failure_is_no_ground_of_the_answer(memory):
    branches = [upper, step("broken", fail, DataType.CODE)]
    assert run(Parallel(branches, tolerate_failures=True), memory).value == {"upper": "HI"}
    assert lineage(memory)["output"] == {"upper"} and errors(memory) == {"broken": 1}


def test_a_cancelled_hop_is_recorded(memory):
    async def cancel():
        started = asyncio.Event()

        @agent(name="stuck", input=TEXT, output=TEXT)
        async def stuck(ctx):
            started.set()
            await asyncio.sleep(60)

        task = asyncio.create_task(record(Pipeline([stuck]), memory).run("hi"))
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    assert [each.data.get("error") for each in only_stream(memory).events()] == [
        None,
        *["CancelledError"] * 2,
    ]
    assert errors(memory) == {"stuck": 1}


def test_what_a_hop_recalls_and_remembers_is_linked(memory):
    notes, elsewhere = StateFuseMemory(memory), StateFuseMemory(Memory())
    for key, value in {"price": 4, "visits": 0, "known": True, "unread": 1}.items():
        notes.remember(key, value)
    elsewhere.remember("tax", 1)

    def work(text):
        notes.remember("visits", notes.recall("visits") + 1)
        notes.remember("known", True)
        notes.remember("total", notes.recall("price") * len(text) + elsewhere.recall("tax"))
        elsewhere.remember("copy", notes.recall("total"))
        return "done"

    reader = step("reader", lambda _: str(notes.recent(1)[0].value))
    result = run(Pipeline([Parallel([step("work", work), upper]), reader]), memory)
    found = lineage(memory)
    assert found["work"] == found["total"] == found["visits"] == {"input", "price"}
    assert found["upper"] == {"input"} and found["known"] == found["total"]
    assert found["reader"] == {"structured_json to text", "total"}
    assert result.value == "9" and is_supported(memory, result.metadata["statefuse_output"])
    notes.remember("price", 5)
    assert not is_supported(memory, result.metadata["statefuse_output"])
    assert memory.get("weaveflow", "memory", "total").unsupported


def test_what_a_failed_hop_remembered_rests_on_its_input(memory):
    with pytest.raises(WeaveflowError):
        run(step("half", lambda text: fail(StateFuseMemory(memory).remember("note", text))), memory)
    assert lineage(memory) == {"note": {"input"}}


def test_a_payload_that_is_not_json_is_reported_and_the_run_goes_on(memory):
    async def words(_):
        for word in "a", "b":
            yield word

    steps = [
        step("scan", lambda _: b"\xff", output=DataType.DOCUMENT),
        step("long", lambda _: "x" * 17_000_000, DataType.DOCUMENT),
        step("talk", words, output=DataType.STREAM),
        step("tag", lambda text: Payload.text(text, handle=object())),
    ]
    with pytest.warns(NotCarriedWarning) as caught:
        result = run(Pipeline(steps), memory)
    said = "\n".join(str(each.message) for each in caught)
    assert "the output of scan: it has a bytes" in said and "the output of long: it is larger" in said
    assert "the output of talk" in said and "the metadata of the output of tag" in said
    assert result.value == "ab" and "handle" in result.metadata
    assert (
        result.metadata["statefuse_input"]
        in review.why(memory, result.metadata["statefuse_output"]).claim_ids
    )
    scan = memory.get(RUNS, result.metadata["statefuse_thread"], "2 scan")
    assert scan.value == {"statefuse_not_carried": "has a bytes, which is not JSON"}


def test_an_input_is_recorded_as_it_was_before_the_agent_changed_it(memory):
    run(step("pop", lambda fields: fields.pop("a"), JSON), memory, {"a": "b"})
    assert only_stream(memory).events()[1].data["input"]["value"] == {"a": "b"}


@pytest.mark.parametrize("name", ["", "a\nb/%", "\U0001f600e\u0301" * 400])
def test_any_name_will_do(memory, name):
    run(Pipeline([step(name, str.upper)] * 2, name=name), memory)
    assert only_stream(memory).usage().by_tool[name or "_FunctionAgent"].calls == 2


def test_a_recorded_pipeline_is_an_agent_like_any_other(memory):
    inner = record(pipeline := Pipeline([upper], name="inner", tags=["caps"]), memory)
    assert inner.manifest() == pipeline.manifest() and inner.agents[0].name == "upper"
    assert asyncio.run(LocalRunner().simulate([inner, shout], "hi")).output.value == "HI!"
    answer = run(Pipeline([inner, shout]), memory).metadata["statefuse_output"]
    assert "2 upper" in [
        memory.op(each).record.key.predicate for each in review.why(memory, answer).claim_ids
    ]


def test_a_store_that_fails_stops_the_run_and_leaves_whole_hops(memory, monkeypatch):
    write, commits = memory.store.write, []

    def fail_the_third(commit):
        commits.append(commit)
        write(commit)
        if len(commits) == 3:
            raise StoreError("the disk is full")

    monkeypatch.setattr(memory.store, "write", fail_the_third)
    with pytest.raises(StoreError, match="the disk is full"):
        run(Parallel([upper, shout], tolerate_failures=True, max_concurrency=1), memory)
    whole = ["run_event", "evidence", "claim"], ["run_event", "source", "evidence", "claim", "derivation"]
    assert [op.kind for op in memory.ops()] == whole[0] + whole[1]


def test_the_event_loop_goes_on_while_a_hop_is_committed(memory, monkeypatch):
    write, answered = memory.store.write, []

    async def main():
        loop = asyncio.get_running_loop()

        def ask_the_loop(commit):
            loop.call_soon_threadsafe((answer := threading.Event()).set)
            answered.append(answer.wait(60))
            write(commit)

        monkeypatch.setattr(memory.store, "write", ask_the_loop)
        await record(Pipeline([upper]), memory).run("hi")

    asyncio.run(main())
    assert answered == [True] * 3


def test_hops_are_no_part_of_the_callers_batch(memory):
    notes = StateFuseMemory(memory)
    with memory.batch(commit=False):
        run(step("note", lambda text: notes.remember("seen", text) or text), memory)
    assert notes.recall("seen") is None and lineage(memory) == {"output": {"input"}}


def test_a_run_outlives_an_erasure_of_its_start(memory):
    result = run(Pipeline([step("erase", lambda _: memory.erase(namespace=RUNS) and "gone"), shout]), memory)
    assert result.value == "gone!" and memory.verify().ok


def test_bad_arguments_are_named(memory):
    given = {"pipeline": upper, "memory": memory}
    for field, value in {"pipeline": [upper], "memory": "m.db", "namespace": "", "thread": 7}.items():
        with pytest.raises(ValidationError, match=f"^{field}: "):
            record(**given | {field: value})


def test_the_recipe_runs():
    command = [sys.executable, "-m", "integrations.weaveflow.recipe"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert "weaveflow/memory/price of tea = 4" in printed and '/input = "3 tea"' in printed
    assert printed.endswith("(unsupported)\n")
