"""Whichever way a model is called, the stream's totals are what the endpoint reported."""

import asyncio
import subprocess
import sys
from datetime import datetime, timezone
from pathlib import Path

import anthropic
import httpx
import httpx2
import openai
import pytest
from google import genai
from pydantic import BaseModel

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
    inside,
    run,
    settled,
)
from integrations.clients.dialects import ANSWER
from statefuse import Memory
from statefuse.runs import Runs, instrument


class Place(BaseModel):
    city: str


def assert_totals_match(stream, endpoint, calls, errors=0):
    total = stream.usage().total
    assert (total.calls, total.errors, total.calls_without_usage) == (calls, errors, 0)
    assert len(endpoint.totals) == 4 and total.input_tokens > 0
    assert {name: getattr(total, name) for name in endpoint.totals} == dict(endpoint.totals)


@each_form
@each_mode
@each_api
def test_the_totals_are_what_the_endpoint_reported(api, is_async, streaming, endpoint, stream):
    client, before = client_for(api, endpoint.url, is_async), datetime.now(timezone.utc)
    assert instrument(client, stream) is client

    async def work():
        await asyncio.gather(*(ask(api, client, is_async=is_async, streaming=streaming) for _ in range(5)))
        assert_totals_match(stream, endpoint, 5)  # Durable by the time that the calls return.

    run(client, work())
    assert_totals_match(stream, endpoint, 5)
    for event in stream.events():
        data = event.data
        assert (data["model"], data["provider"]) == ("m-001", api if api in APIS[2:] else "openai")
        assert before <= datetime.fromisoformat(data["started_at"]) <= event.recorded_at
        assert 0 < data.get("first_chunk_ms", data["latency_ms"]) <= data["latency_ms"]
        assert ("first_chunk_ms" in data) == streaming
        assert {"request", "response", "text", "incomplete"}.isdisjoint(data)


@each_form
@each_mode
@each_api
def test_neither_the_request_nor_the_answer_changes(api, is_async, streaming, endpoint, stream):
    seen = []
    for recorded in (False, True):
        client = client_for(api, endpoint.url, is_async)
        if recorded:
            instrument(client, stream, content=True)
        endpoint.requests.clear()
        answer = run(client, ask(api, client, is_async=is_async, streaming=streaming))
        parts = [
            (type(p), p.model_dump(exclude={"sdk_http_response"}))
            for p in (answer if streaming else [answer])
        ]
        seen.append((type(client), endpoint.requests[0], parts))
    assert seen[0] == seen[1]
    (event,) = stream.events()
    assert (event.data["request"], event.data["text"]) == (endpoint.requests[0][2], ANSWER)
    assert isinstance(event.data["response"], list if streaming else dict)


CHAT = {"model": "m", "messages": MESSAGES}
USAGE = {"stream_options": {"include_usage": True}}
INPUT = {"model": "m", "input": PROMPT}
CLAUDE = {**CHAT, "max_tokens": 9}


async def parsed(raw):
    return await settled((await settled(raw)).parse())


async def parsed_stream(raw):
    return await drained(await parsed(raw))


OPENAI = {
    "parse": lambda c: c.chat.completions.parse(**CHAT, response_format=Place),
    "stream": lambda c: inside(c.chat.completions.stream(**CHAT, **USAGE), drained),
    "raw": lambda c: parsed(c.chat.completions.with_raw_response.create(**CHAT)),
    "raw unparsed": lambda c: c.with_raw_response.chat.completions.create(**CHAT),
    "raw stream": lambda c: parsed_stream(
        c.chat.completions.with_raw_response.create(**CHAT, **USAGE, stream=True)
    ),
    "lazy": lambda c: inside(c.chat.completions.with_streaming_response.create(**CHAT), parsed),
    "lazy lines": lambda c: inside(
        c.chat.completions.with_streaming_response.create(**CHAT, **USAGE, stream=True),
        lambda response: drained(response.iter_lines()),
    ),
    "responses.parse": lambda c: c.responses.parse(**INPUT, text_format=Place),
    "responses.stream": lambda c: inside(c.responses.stream(**INPUT), lambda s: s.get_final_response()),
    "embeddings": lambda c: c.embeddings.create(**INPUT),
    "legacy": lambda c: c.completions.create(model="m", prompt=PROMPT),
    "legacy stream": lambda c: drained(c.completions.create(model="m", prompt=PROMPT, stream=True, **USAGE)),
    "with_options": lambda c: c.with_options(timeout=5).copy().chat.completions.create(**CHAT),
}
ANTHROPIC = {
    "stream": lambda c: inside(c.messages.stream(**CLAUDE), lambda s: s.get_final_message()),
    "parse": lambda c: c.messages.parse(**CLAUDE, output_format=Place),
    "raw": lambda c: parsed(c.messages.with_raw_response.create(**CLAUDE)),
    "lazy stream": lambda c: inside(
        c.messages.with_streaming_response.create(**CLAUDE, stream=True), parsed_stream
    ),
    "beta": lambda c: c.beta.messages.create(**CLAUDE),
    "beta stream": lambda c: inside(c.beta.messages.stream(**CLAUDE), drained),
    "with_options": lambda c: c.with_options(timeout=5).messages.create(**CLAUDE),
}


def locate() -> str:
    """Find the order."""
    return "Ghent"


TOOLS = {"model": "m", "config": {"tools": [locate]}}
GOOGLE = {
    "embed": (1, lambda c: c.models.embed_content(model="m", contents=PROMPT)),
    "chat": (1, lambda c: c.chats.create(model="m").send_message(PROMPT)),
    "chat stream": (1, lambda c: drained(c.chats.create(model="m").send_message_stream(PROMPT))),
    "tools": (2, lambda c: c.models.generate_content(**TOOLS, contents=PROMPT)),
    "tools stream": (2, lambda c: drained(c.models.generate_content_stream(**TOOLS, contents=PROMPT))),
    "chat tools": (2, lambda c: c.chats.create(**TOOLS).send_message(PROMPT)),
}


@each_mode
@pytest.mark.parametrize("way", OPENAI)
@pytest.mark.parametrize("is_azure", [False, True], ids=["openai", "azure"])
def test_each_way_to_call_openai(is_azure, way, is_async, endpoint, stream):
    azure = openai.AsyncAzureOpenAI if is_async else openai.AzureOpenAI
    client = (
        azure(azure_endpoint=endpoint.url, api_key=KEY, api_version="2026-01-01")
        if is_azure
        else client_for("chat", endpoint.url, is_async)
    )
    assert run(client, settled(OPENAI[way](instrument(client, stream))))
    assert_totals_match(stream, endpoint, 1)


@each_mode
@pytest.mark.parametrize("way", ANTHROPIC)
def test_each_way_to_call_anthropic(way, is_async, endpoint, stream):
    client = instrument(client_for("anthropic", endpoint.url, is_async), stream)
    assert run(client, settled(ANTHROPIC[way](client)))
    assert_totals_match(stream, endpoint, 1)


@each_mode
@pytest.mark.parametrize("way", GOOGLE)
@pytest.mark.parametrize("vertexai", [False, True], ids=["gemini", "vertex"])
def test_each_way_to_call_google(vertexai, way, is_async, endpoint, stream):
    client = genai.Client(vertexai=vertexai, api_key=KEY, http_options={"base_url": endpoint.url})
    requests, call = GOOGLE[way]
    assert run(client, settled(call(instrument(client.aio if is_async else client, stream))))
    assert_totals_match(stream, endpoint, requests)


@each_form
@pytest.mark.parametrize("cloud", ["bedrock", "vertex"])
def test_anthropic_in_a_cloud(cloud, streaming, endpoint, stream):
    if cloud == "bedrock":
        client = anthropic.AnthropicBedrock(base_url=endpoint.url, aws_region="eu-west-1", api_key=KEY)
    else:
        client = anthropic.AnthropicVertex(
            base_url=endpoint.url, region="eu", project_id="p", access_token=KEY
        )
    instrument(client, stream)
    asyncio.run(ask("anthropic", client, streaming=streaming))
    with pytest.raises(anthropic.AuthenticationError):
        asyncio.run(ask("anthropic", client, "refusing", streaming=streaming))
    answered, refused = (event.data for event in stream.events())
    assert {name: answered[name] for name in endpoint.totals} == dict(endpoint.totals)
    assert (answered["model"], refused["model"]) == ("m-001", "refusing")


@each_form
@each_mode
def test_a_fallback_to_another_model_is_a_second_call(is_async, streaming, endpoint, stream):
    fallback = anthropic.BetaRefusalFallbackMiddleware([{"model": "willing"}])
    client = instrument(client_for("anthropic", endpoint.url, is_async), stream).with_middleware(fallback)
    with anthropic.BetaFallbackState():
        run(client, ask("anthropic", client.beta, "declining", streaming=streaming))
    assert_totals_match(stream, endpoint, len(endpoint.requests), errors=1)
    assert set(stream.usage().by_model) == {"declining-001", "willing-001"}


@each_mode
def test_an_http_client_that_the_caller_gave(is_async, endpoint, stream):
    older = client_for(
        "chat", endpoint.url, is_async, http_client=(httpx.Client, httpx.AsyncClient)[is_async]()
    )
    google = client_for("google", endpoint.url, httpx_async_client=httpx2.AsyncClient())
    for api, client in ("chat", older), ("google", google):
        run(client, ask(api, instrument(client, stream), is_async=is_async, streaming=True))
    assert_totals_match(stream, endpoint, 2)


@each_mode
@each_api
def test_a_compressed_stream(api, is_async, endpoint, stream):
    client = instrument(client_for(api, endpoint.url, is_async), stream)
    run(client, ask(api, client, "zipped", is_async=is_async, streaming=True))
    assert_totals_match(stream, endpoint, 1)


@each_api
def test_a_call_that_the_sdk_retries_is_one_call(api, endpoint, stream):
    retry = {"retry_options": {"attempts": 2, "initial_delay": 0.001, "max_delay": 0.001}}
    client = client_for(api, endpoint.url, **(retry if api == "google" else {"max_retries": 1}))
    run(client, ask(api, instrument(client, stream), "flaky"))
    assert len(endpoint.requests) == 2
    assert_totals_match(stream, endpoint, 1)


def test_an_answer_that_the_sdk_refuses_to_parse_was_still_paid_for(endpoint, stream):
    client = instrument(client_for("chat", endpoint.url), stream)
    with pytest.raises(openai.LengthFinishReasonError):
        client.chat.completions.parse(**CHAT, response_format=Place, max_tokens=1)
    assert_totals_match(stream, endpoint, 1, errors=1)


def test_counting_tokens_is_no_call(endpoint, stream):
    chat, claude, google = (instrument(client_for(api, endpoint.url), stream) for api in APIS[1:])
    chat.responses.input_tokens.count(**INPUT)
    claude.messages.count_tokens(**CHAT)
    google.models.count_tokens(model="m", contents=PROMPT)
    assert (len(endpoint.requests), stream.events()) == (3, [])


def test_calls_that_an_earlier_release_stored_still_read(tmp_path):
    (path := tmp_path / "stored.jsonl").write_bytes(Path(__file__).with_name("stored.jsonl").read_bytes())
    with Memory.open(path) as memory:
        stream = Runs(memory).stream("support", "triage", "ticket-7")
        total = stream.usage().total
        assert (total.calls, total.errors, total.input_tokens, total.output_tokens) == (3, 1, 329, 26)
        assert stream.events()[1].data["text"] == ANSWER


def test_the_recipe_runs():
    command = [sys.executable, "-m", "integrations.clients.recipe"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert "gpt-001: 163 in, 12 out" in done.stdout and "475 recorded, 475 reported" in done.stdout
