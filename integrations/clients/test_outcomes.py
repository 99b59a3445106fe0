"""Answers that cost more than their tokens say, or that are no answer though the request succeeded."""

import pytest

from integrations.clients.callers import ask, client_for, each_form, run
from statefuse.runs import Price, Runs, instrument

USAGE = {"input_tokens": 1000, "output_tokens": 100}


def recorded(api, body, streaming, endpoint, stream):
    """Have the endpoint send a body, whole or as a stream, and return the event's data."""
    chunks = [body]
    if api == "responses":
        chunks = [{"type": f"response.{each}", "response": body} for each in ("in_progress", "completed")]
    elif api == "anthropic":
        begun = {"usage": body["usage"] | {"server_tool_use": None}}
        ended = {
            "usage": body["usage"] | {"cache_creation": None},
            "delta": {"stop_reason": body["stop_reason"]},
        }
        chunks = [{"type": "message_start", "message": begun}, {"type": "message_delta", **ended}]
    endpoint.canned = chunks if streaming else body
    client = instrument(client_for(api, endpoint.url), stream)
    run(client, ask(api, client, "canned", streaming=streaming))
    (event,) = stream.events()
    return event.data


def cost(memory, **more):
    (runs := Runs(memory)).register_price(Price(input=4, output=20, cache_write=5, **more), model="*")
    return runs.usage().total.cost, runs.usage().total.calls_without_price


@each_form
def test_one_hour_caching_and_web_search_are_paid_for(streaming, endpoint, stream, memory):
    usage = USAGE | {
        "cache_creation_input_tokens": 3000,
        "cache_creation": {"ephemeral_5m_input_tokens": 1000, "ephemeral_1h_input_tokens": 2000},
        "server_tool_use": {"web_search_requests": 3, "web_fetch_requests": 1},
    }
    data = recorded("anthropic", {"usage": usage, "stop_reason": "end_turn"}, streaming, endpoint, stream)
    assert (data["cache_write_1h_tokens"], data["web_search_requests"], data.get("error")) == (2000, 3, None)
    assert cost(memory) == (0.027, 1)  # 0.004 + 0.002 + 0.005 + 0.016, and the searches have no price.
    assert cost(memory, per_web_search=0.01) == (0.057, 0)
    assert cost(memory, per_web_search=0, cache_write_1h=10) == (0.031, 0)


@each_form
def test_openai_s_web_searches_are_paid_for(streaming, endpoint, stream, memory):
    output = [
        {"type": "web_search_call", "action": {"type": each}} for each in ("search", "open_page", "search")
    ]
    recorded("responses", {"usage": USAGE, "output": output}, streaming, endpoint, stream)
    assert cost(memory, per_web_search=0.01) == (0.026, 0)


@each_form
@pytest.mark.parametrize(
    ("api", "body", "error"),
    [
        ("anthropic", {"stop_reason": "refusal"}, "refused"),
        ("anthropic", {"stop_reason": "max_tokens"}, "truncated"),
        ("anthropic", {"stop_reason": "model_context_window_exceeded"}, "truncated"),
        ("anthropic", {"stop_reason": "tool_use"}, None),
        ("chat", {"choices": [{"finish_reason": "length"}]}, "truncated"),
        ("chat", {"choices": [{"finish_reason": "content_filter"}]}, "refused"),
        ("chat", {"choices": [{"finish_reason": "stop", "delta": {"refusal": "No."}}]}, "refused"),
        ("responses", {"incomplete_details": {"reason": "max_output_tokens"}}, "truncated"),
        ("responses", {"output": [{"content": [{"type": "refusal", "refusal": "No."}]}]}, "refused"),
        ("google", {"candidates": [{"finishReason": "MAX_TOKENS"}]}, "truncated"),
        ("google", {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}, "malformed"),
        ("google", {"promptFeedback": {"blockReason": "OTHER"}}, "refused"),
    ],
)
def test_a_refused_or_truncated_reply_is_an_error_that_was_paid_for(
    api, body, error, streaming, endpoint, stream
):
    usage = {"usageMetadata": {"promptTokenCount": 1000}} if api == "google" else {"usage": USAGE}
    data = recorded(api, body | usage, streaming, endpoint, stream)
    assert (data.get("error"), data["input_tokens"]) == (error, 1000)
