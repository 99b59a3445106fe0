"""Which clients record, and where."""

import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from integrations.clients.callers import APIS, client_for, send
from statefuse import UsageError, ValidationError
from statefuse.runs import Runs, instrument

each_api = pytest.mark.parametrize("api", APIS[1:])
each_copying_api = pytest.mark.parametrize("api", APIS[1:3])


@pytest.fixture
def other(memory):
    return Runs(memory).stream("support", "triage", "ticket-8")


@each_api
def test_other_clients_are_not_recorded(api, endpoint, stream):
    earlier = client_for(api, endpoint.url)
    instrument(client_for(api, endpoint.url), stream)
    later = client_for(api, endpoint.url)
    send(api, earlier), send(api, later)
    assert (len(endpoint.requests), stream.seq) == (2, 0)


@each_api
def test_instrumenting_again_redirects(api, endpoint, stream, other):
    client = instrument(instrument(client_for(api, endpoint.url), stream), stream, content=True)
    send(api, client)
    open_stream = send(api, client, streaming=True)
    next(open_stream)
    send(api, instrument(client, other))
    list(open_stream)
    assert ["text" in event.data for event in stream.events()] == [True, True]
    assert ["text" in event.data for event in other.events()] == [False]


@each_copying_api
def test_a_client_that_was_used_before_is_recorded(api, endpoint, stream):
    send(api, (raw := (client := client_for(api, endpoint.url)).with_raw_response))
    instrument(client, stream)
    send(api, raw)
    assert stream.seq == 1


@each_copying_api
@pytest.mark.parametrize(
    "duplicate", [copy.copy, lambda client: client.with_options()], ids=["copy", "with_options"]
)
def test_a_copy_goes_its_own_way(api, duplicate, endpoint, stream, other):
    client = instrument(client_for(api, endpoint.url), stream)
    twin = duplicate(client)
    twin.api_key = "another"
    send(api, twin)
    assert "another" in str(endpoint.requests[0][1]) and type(twin) is type(client)
    send(api, instrument(twin, other))
    send(api, client)
    assert (stream.seq, other.seq) == (2, 1)


@each_api
def test_threads_share_a_client(api, endpoint, stream):
    client = instrument(client_for(api, endpoint.url), stream)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: list(send(api, client, f"m{number}", streaming=True)), range(24)))
    assert len(stream.events()) == len(stream.usage().by_model) == 24
    assert stream.usage().total.input_tokens == endpoint.totals["input_tokens"]


def test_what_is_refused(endpoint, memory, stream):
    client = client_for("chat", endpoint.url)
    for unknown in None, "gpt", openai, openai.OpenAI, client.chat, type("OpenAI", (), {})():
        with pytest.raises(ValidationError, match="client: must be a client such as"):
            instrument(unknown, stream)
    with pytest.raises(ValidationError, match="stream: must be a Stream"):
        instrument(client, memory)
    with pytest.raises(ValidationError, match="content: must be True or False"):
        instrument(client, stream, content="no")
    with pytest.raises(UsageError, match="cannot be written to"):
        instrument(client, Runs(memory, as_of=0).stream("a", "b", "c"))
    send("chat", client)
    assert stream.seq == 0


def test_importing_loads_no_sdk():
    script = "import sys; from statefuse.runs import instrument; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert {"openai", "anthropic", "google.genai", "httpx", "httpx2", "asyncio"}.isdisjoint(loaded.split())
