"""What each provider is sent, and the forms in which models answer."""

import json

import pytest

from statefuse import ModelError
from statefuse._chat import Chat, record
from tests.endpoint import completion, endpoint

__all__ = ["endpoint"]

SCHEMA = record(maximum={"type": "array", "maxItems": 3, "items": {"type": "integer", "minimum": 1}})
ANSWER = {"said": "a ``` b </think> c"}
TEXT = json.dumps(ANSWER)


def ask(endpoint, provider="local", reply=None):
    endpoint.reply = reply or completion(ANSWER)
    return Chat(f"{provider}:m", endpoint.url, "own-key", 60).ask("Judge.", {}, SCHEMA, 99)


def message(**fields):
    return 200, json.dumps({"choices": [{"message": fields, "finish_reason": "stop"}]})


def test_what_the_environment_sets_for_openai_goes_to_no_other_provider(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer private\nX-Gateway: private")
    for name in "ORG_ID", "PROJECT_ID", "API_KEY", "ADMIN_KEY":
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    ask(endpoint, "mistral")
    ask(endpoint, "openai")
    other, own = (each["headers"] for each in endpoint.requests)
    assert "private" not in str(other) and other["Authorization"] == "Bearer own-key"
    assert own["OpenAI-Organization"] == own["OpenAI-Project"] == "private"


@pytest.mark.parametrize(
    ("provider", "limit"),
    [("mistral", "max_tokens"), ("ollama", "max_tokens"), ("openai", "max_completion_tokens")],
)
def test_the_limit_has_the_name_that_the_provider_knows(endpoint, provider, limit):
    ask(endpoint, provider)
    assert {name: value for name, value in endpoint.requests[0].items() if "tokens" in name} == {limit: 99}


def test_the_prompt_asks_for_json_and_anthropic_is_sent_no_bounds(endpoint):
    ask(endpoint, "anthropic")
    ask(endpoint, "openai")
    schemas = [each["response_format"]["json_schema"]["schema"] for each in endpoint.requests]
    assert schemas == [record(maximum={"type": "array", "items": {"type": "integer"}}), SCHEMA]
    assert all(json.dumps(SCHEMA) in each["messages"][0]["content"] for each in endpoint.requests)


@pytest.mark.parametrize(
    "reply",
    [
        completion(TEXT),
        completion(f"<think>Perhaps ```{{}}```?</think>\n{TEXT}"),
        completion(f"Hm.\n</think>\n\n```\n{TEXT}\n```"),
        completion(f"Here it is:\r\n```json\r\n{TEXT}\r\n```\r\nAnything else?"),
        message(content=[{"type": "thinking", "thinking": []}, {"type": "text", "text": TEXT}]),
    ],
    ids=["plain", "thinking", "thinking without its start", "fenced", "in parts"],
)
def test_json_is_read_from_a_fence_and_after_thinking(endpoint, reply):
    assert ask(endpoint, reply=reply) == ANSWER


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (message(content=None, refusal="No."), "refused"),
        (completion("", "content_filter"), "refused"),
        (completion(None, "length"), "cut off at 99 tokens"),
        (completion("Well", "model_length"), "cut off"),
        (completion('```json\n{"said": "a'), "cut off"),
        (completion("<think>A draft: ```{}```"), "cut off"),
        (completion("```{}``` or ```[]```"), "did not answer in JSON"),
        (completion("It is B7."), "did not answer in JSON"),
    ],
)
def test_a_refused_or_cut_off_answer_is_named(endpoint, reply, cause):
    with pytest.raises(ModelError, match=cause):
        ask(endpoint, reply=reply)
