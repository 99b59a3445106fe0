"""Reading each provider's answers. An endpoint may send JSON of any shape, and nothing here raises on it."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from statefuse.runs._kinds import EXTRAS, TOKENS, field_of

DONE = "[DONE]"

_ERROR_CODE = re.compile(r"[a-z_]{1,40}")
_LAST_EVENTS = "response.completed", "response.incomplete", "response.failed"
# The reasons to stop, in any provider's words, that leave the caller without the answer.
_BAD_ENDS = {
    "truncated": "length model_length max_tokens max_output_tokens max_messages "
    "model_context_window_exceeded reasoning_deadline_exceeded",
    "refused": "refusal content_filter safety recitation blocklist prohibited_content spii image_safety "
    "image_prohibited_content image_recitation",
    "malformed": "schema_enforcement_failed malformed_function_call malformed_response unexpected_tool_call",
}


class ModelReply(msgspec.Struct):
    """What a model said. Unless it `is_whole`, its tokens are only those so far."""

    model: str | None
    tokens: dict[str, int]
    text: str
    is_whole: bool
    stop_reasons: list[Any]
    failure: tuple[str, str] | None = None  # What may always be kept, and what counts as content.


def decoded(text: str | bytes) -> Any:
    """Return the JSON in a text, or None."""
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError):
        return None


def dig(value: Any, *path: str) -> Any:
    """Return what lies at a path of keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def name_in(*names: Any) -> str | None:
    """Return the first that is a name."""
    return next((name for name in names if isinstance(name, str) and name), None)


def read_answer(provider: str, parts: list[Any], is_stream: bool) -> ModelReply:
    """Read a body, or the chunks of a stream."""
    answer = {"openai": _openai, "anthropic": _anthropic, "google": _google}[provider](parts)
    answer.is_whole |= not is_stream
    answer.failure = next(filter(None, map(_failure, parts)), None) or _bad_end(answer.stop_reasons)
    return answer


def _openai(parts: list[Any]) -> ModelReply:
    bodies = [dig(part, "response") or part for part in parts]  # The Responses API wraps them in events.
    usage, choices = _last(bodies, "usage"), _items(bodies, "choices")
    if (spent := dig(usage, "prompt_tokens")) is not None:
        details, produced = dig(usage, "prompt_tokens_details"), dig(usage, "completion_tokens")
    else:
        spent, produced = dig(usage, "input_tokens"), dig(usage, "output_tokens")
        details = dig(usage, "input_tokens_details")
    # Embeddings give only a total, and some compatible endpoints count reasoning only there.
    if (total := _sum(dig(usage, "total_tokens"))) is not None and (given := _sum(spent)) is not None:
        produced = max(_sum(produced) or 0, total - given)
    first = [choice for choice in choices if not dig(choice, "index")]
    deltas = [part for part in parts if dig(part, "type") == "response.output_text.delta"]
    said = [dig(each, "message") or dig(each, "delta") for each in first]
    output = [body for body in bodies if dig(body, "output")][-1:]  # Each event repeats all so far.
    actions = [dig(each, "action", "type") for each in _items(output, "output", kind="web_search_call")]
    is_refusal = _text(said + _items(_items(output, "output"), "content"), "refusal")
    return ModelReply(
        _model(bodies, "model"),
        _tokens(spent, produced, dig(details, "cached_tokens"), dig(details, "cache_write_tokens"))
        | _extras(None, sum(each in ("search", None) for each in actions)),  # Opening a page is free.
        _text(said, "content")
        or _text(first + _items(_items(parts, "output"), "content", kind="output_text"), "text")
        or _text(deltas, "delta"),
        any(part == DONE or dig(part, "type") in _LAST_EVENTS for part in parts)
        or _all_finished(choices, "finish_reason"),
        ["refusal"]
        if is_refusal
        else [dig(each, "finish_reason") for each in first]
        + [dig(_last(bodies, "incomplete_details"), "reason")],
    )


def _anthropic(parts: list[Any]) -> ModelReply:
    bodies = [dig(part, "message") or part for part in parts]
    usage: dict[str, Any] = {}
    for counts in (dig(body, "usage") for body in bodies):  # Each delta has running totals, of some fields.
        if isinstance(counts, dict):
            usage |= {name: count for name, count in counts.items() if count is not None}
    paid = [usage, *_items([usage], "iterations", kind="compaction")]  # The totals leave compaction out.
    fresh, produced, read, written = (
        _sum(*(dig(each, f"{name}_tokens") for each in paid))
        for name in ("input", "output", "cache_read_input", "cache_creation_input")
    )
    for_an_hour = _sum(*(dig(each, "cache_creation", "ephemeral_1h_input_tokens") for each in paid))
    return ModelReply(
        _model(bodies, "model"),
        _tokens(None if fresh is None else _sum(fresh, read, written), produced, read, written)
        | _extras(for_an_hour, dig(usage, "server_tool_use", "web_search_requests")),
        _text(_items(parts, "content") + [dig(part, "delta") for part in parts], "text"),
        any(dig(part, "delta", "stop_reason") or dig(part, "type") == "message_stop" for part in parts),
        [dig(body, "stop_reason") or dig(body, "delta", "stop_reason") for body in bodies],
    )


def _google(parts: list[Any]) -> ModelReply:
    usage, candidates = _last(parts, "usageMetadata"), _items(parts, "candidates")
    embedded = (dig(each, "embeddings", "statistics", "token_count") for each in _items(parts, "predictions"))
    spent = _sum(dig(usage, "promptTokenCount"), dig(usage, "toolUsePromptTokenCount"), *embedded)
    produced = _sum(dig(usage, "candidatesTokenCount"), dig(usage, "thoughtsTokenCount"))
    first = [each for each in candidates if not dig(each, "index")]
    said = _items((dig(each, "content") for each in first), "parts")
    is_blocked = bool(dig(_last(parts, "promptFeedback"), "blockReason"))
    return ModelReply(
        _model(parts, "modelVersion"),
        # Google leaves out a count that is zero.
        {} if spent is None else _tokens(spent, produced or 0, dig(usage, "cachedContentTokenCount"), None),
        _text((part for part in said if not dig(part, "thought")), "text"),
        _all_finished(candidates, "finishReason") or is_blocked,
        ["refusal"] if is_blocked else [dig(each, "finishReason") for each in first],
    )


def _failure(part: Any) -> tuple[str, str] | None:
    """Read an error that came in a successful response."""
    error = dig(part, "error") or dig(part, "response", "error") or (dig(part, "type") == "error" and part)
    if not error:
        return None
    code = name_in(dig(error, "code"), dig(error, "type")) or ""
    return code if _ERROR_CODE.fullmatch(code) else "error", name_in(dig(error, "message"), error) or ""


def _bad_end(stop_reasons: list[Any]) -> tuple[str, str] | None:
    given = [reason.lower() for reason in stop_reasons if isinstance(reason, str)]
    ends = ((end, reason) for reason in given for end in _BAD_ENDS if reason in _BAD_ENDS[end].split())
    return next(ends, None)


def _extras(*counts: Any) -> dict[str, int]:
    """Name the counts, in the order of `EXTRAS`, and leave out those that are zero."""
    return {name: count for name, count in zip(EXTRAS, map(_sum, counts), strict=True) if count}


def _tokens(*counts: Any) -> dict[str, int]:
    """Name the counts, in the order of `TOKENS`, and leave out those that make no sense."""
    spent, produced, read, written = map(_sum, counts)
    if spent is None or produced is None:
        return {}
    if (read or 0) + (written or 0) > spent:
        read = written = None
    named = zip(TOKENS, (spent, produced, read or None, written or None), strict=True)
    return {name: count for name, count in named if count is not None}


def _sum(*values: Any) -> int | None:
    """Add up those that are counts. Return None if none is."""
    whole = (int(value) if isinstance(value, float) and value.is_integer() else value for value in values)
    counts = [value for value in whole if field_of({TOKENS[0]: value}, TOKENS[0]) is not None]
    return sum(counts) if counts else None


def _all_finished(choices: list[Any], reason: str) -> bool:
    begun = {str(dig(choice, "index") or 0) for choice in choices}
    return bool(begun) and begun == {str(dig(each, "index") or 0) for each in choices if dig(each, reason)}


def _last(parts: list[Any], key: str) -> Any:
    return next(filter(None, (dig(part, key) for part in reversed(parts))), None)


def _model(parts: list[Any], key: str) -> str | None:
    return name_in(_last(parts, key))


def _items(parts: Iterable[Any], key: str, kind: str | None = None) -> list[Any]:
    """Join the lists that the parts have under a key, perhaps only the items of one type."""
    items = [item for part in parts if isinstance(found := dig(part, key), list) for item in found]
    return [item for item in items if kind is None or dig(item, "type") == kind]


def _text(parts: Iterable[Any], key: str) -> str:
    return "".join(text for part in parts if isinstance(text := dig(part, key), str))
