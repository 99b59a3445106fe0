"""What the scripted endpoint says in each provider's words. Each counts the same tokens in its own way."""

import json
from dataclasses import dataclass

PIECES = ['{"city": ', '"Ghent"', "}"]
ANSWER = "".join(PIECES)


@dataclass
class Bill:
    """The tokens of one call. No count includes another."""

    fresh: int
    read: int = 0
    written: int = 0
    said: int = 0
    thought: int = 0

    def totals(self) -> dict[str, int]:
        return {
            "input_tokens": self.fresh + self.read + self.written,
            "output_tokens": self.said + self.thought,
            "cached_input_tokens": self.read,
            "cache_write_tokens": self.written,
        }


def reply(path: str, request: dict, model: str, number: int) -> tuple[dict | list, dict[str, int]]:
    """Return a body or a list of chunks, and the tokens that it reports. They differ from call to call."""
    bill = Bill(100 + number, 40 + number, 20 + number, 7 + number, 3 + number)
    is_stream = request.get("stream") or "stream" in path
    if path.endswith(("count_tokens", "input_tokens", ":countTokens", "count-tokens:rawPredict")):
        return {"input_tokens": 5, "totalTokens": 5}, {}
    if path.endswith(("/embeddings", "mbedContents", ":embedContent", ":predict")):
        return _embedding(path, model, bill.fresh), Bill(bill.fresh).totals()
    if path.endswith("/completions"):
        has_usage = not is_stream or "stream_options" in request
        return _completion(request, model, bill, has_usage), bill.totals() if has_usage else {}
    if path.endswith("/responses"):
        return _response(model, bill, is_stream), bill.totals()
    if path.endswith("enerateContent"):
        bill.written = 0
        return _gemini(request, model, bill, is_stream), bill.totals()
    return _message(model, bill, is_stream), bill.totals()


def _embedding(path, model, tokens):
    if path.endswith("/embeddings"):
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return {"model": model, "data": [{"index": 0, "embedding": [0.5]}], "usage": usage}
    vector = {"values": [0.5]}
    if path.endswith(":predict"):
        return {"predictions": [{"embeddings": vector | {"statistics": {"token_count": float(tokens)}}}]}
    return {"embeddings": [vector], "usageMetadata": {"promptTokenCount": tokens}}


def _openai_usage(bill, sent, said):
    spent, produced, read, written = bill.totals().values()
    return {
        f"{sent}_tokens": spent,
        f"{said}_tokens": produced,
        "total_tokens": spent + produced,
        f"{sent}_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        f"{said}_tokens_details": {"reasoning_tokens": bill.thought},
    }


def _completion(request, model, bill, has_usage):
    usage = _openai_usage(bill, "prompt", "completion")
    reason = "length" if request.get("max_tokens") == 1 else "stop"

    def body(field, text, reason):
        said = {"text": text} if "prompt" in request else {field: {"role": "assistant", "content": text}}
        kind = "chat.completion.chunk" if field == "delta" else "chat.completion"
        choices = [{"index": 0, "finish_reason": reason, **said}]
        return {"id": "c", "object": kind, "created": 1, "model": model, "choices": choices}

    if not request.get("stream"):
        return body("message", ANSWER, reason) | {"usage": usage}
    chunks = [*(body("delta", piece, None) for piece in PIECES), body("delta", "", reason)]
    return [*chunks, *[chunks[0] | {"choices": [], "usage": usage}] * has_usage, "[DONE]"]


def _response(model, bill, is_stream):
    usage = _openai_usage(bill, "input", "output")
    part = {"type": "output_text", "text": "", "annotations": []}
    item = {"id": "m", "type": "message", "role": "assistant", "content": []}
    begun = {"id": "r", "object": "response", "model": model, "status": "in_progress", "output": []}
    output = [item | {"content": [part | {"text": ANSWER}]}]
    whole = begun | {"status": "completed", "output": output, "usage": usage, "error": None}
    if not is_stream:
        return whole
    place = {"item_id": "m", "output_index": 0, "content_index": 0, "logprobs": []}
    events = [
        {"type": "response.created", "response": begun},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.content_part.added", "part": part, **place},
        *({"type": "response.output_text.delta", "delta": piece, **place} for piece in PIECES),
        {"type": "response.completed", "response": whole},
    ]
    return [event | {"sequence_number": at} for at, event in enumerate(events)]


def _message(model, bill, is_stream):
    produced = {"output_tokens": bill.said + bill.thought}
    usage = {
        "input_tokens": bill.fresh,
        "cache_read_input_tokens": bill.read,
        "cache_creation_input_tokens": bill.written,
        "output_tokens": 1,
    }
    begun = {"id": "m", "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage}
    refusal = {"stop_reason": "refusal", "stop_details": {"type": "refusal", "fallback_credit_token": "t"}}
    stop = refusal if model.startswith("declining") else {"stop_reason": "end_turn"}
    if not is_stream:
        return begun | stop | {"content": [{"type": "text", "text": ANSWER}], "usage": usage | produced}
    deltas = [{"type": "text_delta", "text": piece} for piece in PIECES]
    return [
        {"type": "message_start", "message": begun},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": produced | {"input_tokens": None}},
        {"type": "message_stop"},
    ]


def _gemini(request, model, bill, is_stream):
    usage = {
        "promptTokenCount": bill.fresh + bill.read - 2,
        "toolUsePromptTokenCount": 2,
        "cachedContentTokenCount": bill.read,
        "candidatesTokenCount": bill.said,
        "thoughtsTokenCount": bill.thought,
    }

    def body(part, is_last):
        candidate = {"content": {"role": "model", "parts": [part]}}
        return {
            "modelVersion": model,
            "candidates": [candidate | ({"finishReason": "STOP"} if is_last else {})],
            "usageMetadata": usage if is_last else usage | {"candidatesTokenCount": 1},
        }

    if request.get("tools") and "functionResponse" not in json.dumps(request["contents"]):
        asking = body({"functionCall": {"name": "locate", "args": {}}}, True)
        return [asking] if is_stream else asking
    if is_stream:
        return [body({"text": piece}, piece is PIECES[-1]) for piece in PIECES]
    return body({"text": ANSWER}, True)
