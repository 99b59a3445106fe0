"""One way to call each API, plain or streaming and sync or async, so that a test can run on all."""

import asyncio
from inspect import isawaitable

import anthropic
import openai
import pytest
from google import genai

KEY = "sk-test-0123456789abcdef"
PROMPT = "Where is order 881?"
MESSAGES = [{"role": "user", "content": PROMPT}]
APIS = "chat", "responses", "anthropic", "google"

each_api = pytest.mark.parametrize("api", APIS)
each_mode = pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
each_form = pytest.mark.parametrize("streaming", [False, True], ids=["plain", "streaming"])


def client_for(api, url, is_async=False, **options):
    if api == "google":
        return genai.Client(api_key=KEY, http_options={"base_url": url, **options})
    kinds = (anthropic.Anthropic, anthropic.AsyncAnthropic)
    kind = (kinds if api == "anthropic" else (openai.OpenAI, openai.AsyncOpenAI))[is_async]
    return kind(base_url=url, api_key=KEY, **{"max_retries": 0, **options})


def send(api, client, model="m", *, is_async=False, streaming=False, prompt=PROMPT):
    """Return what the SDK returns."""
    messages = [{"role": "user", "content": prompt}]
    if api == "google":
        models = (client.aio if is_async else client).models
        method = models.generate_content_stream if streaming else models.generate_content
        return method(model=model, contents=prompt)
    if api == "anthropic":
        return client.messages.create(model=model, messages=messages, max_tokens=9, stream=streaming)
    if api == "responses":
        return client.responses.create(model=model, input=prompt, stream=streaming)
    usage = {"stream_options": {"include_usage": True}} if streaming else {}
    return client.chat.completions.create(model=model, messages=messages, stream=streaming, **usage)


async def settled(result):
    return await result if isawaitable(result) else result


async def drained(chunks):
    chunks = await settled(chunks)
    return [chunk async for chunk in chunks] if hasattr(chunks, "__aiter__") else list(chunks)


async def inside(manager, use):
    if hasattr(manager, "__aenter__"):
        async with manager as entered:
            return await settled(use(entered))
    with manager as entered:
        return await settled(use(entered))


async def ask(api, client, model="m", *, streaming=False, **how):
    """Return the answer, or all of its chunks."""
    return await (drained if streaming else settled)(send(api, client, model, streaming=streaming, **how))


def run(client, work):
    """Run a coroutine, and close the client on its loop."""

    async def closing():
        try:
            return await work
        finally:
            await settled(getattr(getattr(client, "aio", None), "aclose", client.close)())

    return asyncio.run(closing())
