"""Calls that fail or end early, answers of odd shapes, and a store that cannot take the event."""

import asyncio
import contextlib
import gc
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from integrations.clients.callers import (
    APIS,
    KEY,
    MESSAGES,
    PROMPT,
    ask,
    client_for,
    drained,
    each_api,
    each_form,
    each_mode,
    run,
    send,
    settled,
)
from integrations.clients.dialects import ANSWER
from statefuse import AsyncMemory, Memory
from statefuse.runs import Runs, instrument
from statefuse.session._session import session_of


def the_call(stream):
    """Return the data of the one event, which a finaliser's thread may still be writing."""
    deadline = time.monotonic() + 60
    while not stream.seq and time.monotonic() < deadline:
        time.sleep(0.005)
    (event,) = stream.events()
    return event.data


def without_usage(stream):
    data = the_call(stream)
    assert [name for name in data if name.endswith("_tokens")] == []
    assert stream.usage().total.calls_without_usage == 1
    return data


async def first_of(chunks):
    return await anext(chunks) if hasattr(chunks, "__anext__") else next(chunks)


@each_form
@each_mode
@each_api
def test_a_refusal_is_recorded_without_its_text(api, is_async, streaming, endpoint, stream):
    client = instrument(client_for(api, endpoint.url, is_async), stream)
    with pytest.raises(Exception, match=KEY) as raised:
        run(client, ask(api, client, "refusing", is_async=is_async, streaming=streaming))
    data = without_usage(stream)
    assert (data["model"], data["error"]) == ("refusing", f"{raised.type.__name__} (HTTP 401)")
    assert PROMPT not in str(data)


@each_api
def test_with_content_an_error_has_its_text_but_not_the_key(api, endpoint, stream):
    client = instrument(client_for(api, endpoint.url), stream, content=True)
    with pytest.raises(Exception, match=KEY):
        send(api, client, "refusing")
    data = the_call(stream)
    assert "[withheld] may not ask" in data["error"] and PROMPT in str(data["request"])
    assert KEY not in str(data)


def test_headers_and_the_credentials_of_hosted_tools_are_not_stored(endpoint, stream):
    chat, claude = (instrument(client_for(api, endpoint.url), stream, content=True) for api in APIS[1:3])
    hosted = {"type": "mcp", "server_label": "crm", "authorization": "hush-1", "headers": {"X-Id": "hush-2"}}
    function = {
        "type": "function",
        "name": "get",
        "parameters": {"properties": {"headers": {"type": "object"}}},
    }
    chat.responses.create(model="m", input=PROMPT, tools=[hosted, function], extra_headers={"X-Id": "hush-3"})
    server = {"type": "url", "name": "crm", "url": endpoint.url, "authorization_token": "hush-4"}
    claude.beta.messages.create(model="m", messages=MESSAGES, max_tokens=9, mcp_servers=[server])
    assert str(endpoint.requests).count("hush") == 4
    first, second = (event.data for event in stream.events())
    assert "hush" not in str([first, second]) and first["request"]["tools"][1] == function


@each_api
def test_a_timeout_is_recorded(api, endpoint, stream):
    client = instrument(client_for(api, endpoint.url, timeout=50 if api == "google" else 0.05), stream)
    with pytest.raises(Exception, match=r"(?i)timed out") as raised:
        send(api, client, "slow")
    assert without_usage(stream)["error"] == raised.type.__name__
    assert the_call(stream)["latency_ms"] >= 50


@each_mode
def test_a_stream_that_reports_no_usage_has_no_counts(is_async, endpoint, stream):
    client = instrument(client_for("chat", endpoint.url, is_async), stream)
    run(client, drained(client.chat.completions.create(model="m", messages=MESSAGES, stream=True)))
    assert "stream_options" not in endpoint.requests[0][2]
    assert {"error", "incomplete"}.isdisjoint(without_usage(stream))


@pytest.mark.parametrize("fault", ["broken", "erring"])
@each_mode
@each_api
def test_a_stream_that_breaks(api, is_async, fault, endpoint, stream):
    raised = []
    for client in (client_for(api, endpoint.url, is_async) for _ in range(2)):
        with pytest.raises(Exception) as caught:
            run(
                client,
                ask(
                    api,
                    instrument(client, stream) if raised else client,
                    fault,
                    is_async=is_async,
                    streaming=True,
                ),
            )
        raised.append(caught.type)
    data = without_usage(stream)
    assert raised[0] is raised[1]
    assert data["error"] and data["incomplete"] and "too much" not in data["error"]


@pytest.mark.parametrize("ending", ["closed", "dropped", "collected"])
@each_mode
@each_api
def test_a_stream_that_is_left_early(api, is_async, ending, endpoint, stream):
    client = instrument(client_for(api, endpoint.url, is_async), stream)

    async def work():
        held = [await settled(send(api, client, "stalling", is_async=is_async, streaming=True))]
        await first_of(held[0])
        if ending == "closed":
            await settled((getattr(held[0], "aclose", None) or held[0].close)())
        elif ending == "collected":
            held.append(held)
        del held
        if ending != "closed":
            gc.collect()
        for _ in range(12_000):
            if stream.seq:
                return
            await asyncio.sleep(0.005)
        pytest.fail("nothing was recorded")

    run(client, work())
    data = without_usage(stream)
    assert data["incomplete"] and data["model"] == "stalling-001" and "error" not in data


@each_mode
@pytest.mark.parametrize("api", APIS[:3])  # Google's sends nothing until it is read.
def test_a_stream_that_is_never_read(api, is_async, endpoint, stream):
    client = instrument(client_for(api, endpoint.url, is_async), stream)

    async def work():
        await settled(send(api, client, "stalling", is_async=is_async, streaming=True))
        gc.collect()

    run(client, work())
    assert without_usage(stream)["incomplete"]


@pytest.mark.parametrize(("model", "streaming"), [("slow", False), ("slow", True), ("stalling", True)])
@each_api
def test_a_cancelled_call(api, model, streaming, endpoint, stream):
    client = instrument(client_for(api, endpoint.url, True), stream)

    async def work():
        task = asyncio.create_task(ask(api, client, model, is_async=True, streaming=streaming))
        while not endpoint.requests:
            await asyncio.sleep(0.005)
        await asyncio.sleep(0.05)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    run(client, work())
    assert without_usage(stream)["error"] == "CancelledError"


def test_a_stream_that_is_collected_during_a_write_waits_for_it(endpoint, memory, stream):
    client = instrument(client_for("chat", endpoint.url), stream)
    held = [send("chat", client, "stalling", streaming=True)]
    next(held[0])
    held.append(held)
    with pytest.raises(ZeroDivisionError), memory.store.transaction():
        del held
        gc.collect()
        assert stream.seq == 0
        raise ZeroDivisionError
    assert the_call(stream)["incomplete"]


def test_streams_that_are_open_at_exit_are_recorded(endpoint, tmp_path):
    script = f"""
import asyncio
from integrations.clients.callers import client_for, send
from statefuse import Memory
from statefuse.runs import Runs, instrument
stream = Runs(Memory.open({str(tmp_path / "exit.db")!r})).stream("a", "b", "c")
apis = "chat", "anthropic", "google"
clients = {{api: instrument(client_for(api, {endpoint.url!r}), stream) for api in apis}}
held = [send(api, client, "stalling", streaming=True) for api, client in clients.items()]
[next(chunks) for chunks in held]
other = instrument(client_for("chat", {endpoint.url!r}, True), stream)
held.append(asyncio.new_event_loop().run_until_complete(send("chat", other, "stalling", streaming=True)))
"""
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=root, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0 and "statefuse" not in done.stderr, done.stderr
    with Memory.open(tmp_path / "exit.db") as memory:
        assert Runs(memory).usage().total.calls_without_usage == 4


ODD = [
    [],
    "text",
    7,
    {"usage": "none", "choices": 3, "model": 4},
    {"usage": {"prompt_tokens": -1, "input_tokens": "9"}},
]


@pytest.mark.parametrize("body", ODD, ids=str)
@pytest.mark.parametrize("api", ["chat", "anthropic"])
def test_an_answer_of_an_odd_shape_has_no_counts(api, body, endpoint, stream):
    endpoint.canned = body
    client = instrument(client_for(api, endpoint.url), stream, content=True)
    assert send(api, client.with_raw_response, "canned").status_code == 200
    assert (without_usage(stream)["model"], the_call(stream)["response"]) == ("canned", body)


COMPACTED = [{"type": kind, "input_tokens": 50, "output_tokens": 5} for kind in ("compaction", "message")]


@pytest.mark.parametrize(
    ("api", "usage", "counts"),
    [
        ("chat", {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 30}, (9, 21, 0)),
        (
            "chat",
            {"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 10}},
            (9, 2, 0),
        ),
        ("anthropic", {"input_tokens": 50, "output_tokens": 5, "iterations": COMPACTED}, (100, 10, 0)),
    ],
    ids=["reasoning only in the total", "more cached than sent", "compaction"],
)
def test_counts_that_need_care(api, usage, counts, endpoint, stream):
    endpoint.canned = {"usage": usage}
    send(api, instrument(client_for(api, endpoint.url), stream), "canned")
    total = stream.usage().total
    assert (total.input_tokens, total.output_tokens, total.cached_input_tokens) == counts


@each_form
@each_mode
@each_api
def test_a_closed_store_does_not_lose_the_answer(api, is_async, streaming, endpoint, memory, stream, caplog):
    client = instrument(client_for(api, endpoint.url, is_async), stream, content=True)
    memory.close()
    assert "Ghent" in str(run(client, ask(api, client, is_async=is_async, streaming=streaming)))
    (logged,) = [record for record in caplog.records if record.name == "statefuse"]
    assert "m-001 could not be recorded" in logged.message


@pytest.mark.parametrize("fault", ["too large", "not JSON"])
def test_content_that_cannot_be_stored_is_left_out(fault, endpoint, stream, caplog):
    usage = {"prompt_tokens": 9, "completion_tokens": 2}
    odd = "x" * 17_000_000 if fault == "too large" else float("nan")
    endpoint.canned = {"choices": [{"message": {"content": ANSWER}}], "usage": usage, "odd": odd}
    client = instrument(client_for("chat", endpoint.url), stream, content=True)
    assert send("chat", client, "canned").choices[0].message.content == ANSWER
    data = the_call(stream)
    assert data["content_omitted"] and data["input_tokens"] == 9 and "request" not in data
    assert "recorded without its content" in caplog.text


@each_form
@each_api
def test_the_event_loop_goes_on_while_the_store_is_busy(api, streaming, endpoint, memory, stream):
    client = instrument(client_for(api, endpoint.url, True), stream)
    writing, freed, waits = threading.Event(), threading.Event(), []

    def slow_disk():
        writing.set()
        waits.append(freed.wait(60))

    async def work():
        task = asyncio.create_task(ask(api, client, is_async=True, streaming=streaming))
        while not writing.is_set():
            await asyncio.sleep(0.001)
        freed.set()
        await task

    session_of(memory).writer.listeners.append(slow_disk)
    run(client, work())
    assert waits == [True] and stream.seq == 1


@pytest.mark.parametrize("fails", [False, True], ids=["commits", "fails"])
@pytest.mark.parametrize("appends", [False, True], ids=["of claims", "of this stream"])
@each_mode
def test_a_call_in_a_batch_is_kept_and_forks_nothing(is_async, appends, fails, endpoint, memory, stream):
    client = instrument(client_for("chat", endpoint.url, is_async), stream)

    async def block():
        memory.add_claim("support", "order-881", "status", "late")
        if appends:
            stream.append("message", {"content": PROMPT})
        for model in "first", "second":
            await ask("chat", client, model)
        stream.append("state", {"phase": "answered"})
        if fails:
            raise ZeroDivisionError

    async def work():
        with contextlib.suppress(ZeroDivisionError):
            if is_async:
                async with AsyncMemory(memory).batch():
                    await block()
            else:
                with memory.batch():
                    await block()

    run(client, work())
    assert list(stream.usage().by_model) == ["first-001", "second-001"]
    names = [event.data.get("model", event.kind) for event in stream.events()]
    calls = ["first-001", "second-001"]
    assert names == (calls if fails else ["message", "state", *calls] if appends else [*calls, "state"])
