"""The model and tool calls of a run, as the events from which a stream's usage is summed."""

from collections.abc import Iterator, Sequence
from typing import Any

from statefuse.integrations.agno._rows import Row, has
from statefuse.ops.kinds import RunEvent
from statefuse.runs import MODEL_CALL, TOKENS, TOOL_CALL, field_of

_MAIN_ROLE = "model"
_COUNTED_WHOLE = _MAIN_ROLE, "session_summary_model"
# Agno passes on each provider's own way of counting.
_CACHE_APART = "Anthropic", "AwsBedrock", "VertexAI", "AzureFoundry"
_REASONING_APART = ("Google",)


def new_calls(run: Row, events: Sequence[RunEvent]) -> Iterator[tuple[str, Row]]:
    """Yield the calls of a run and of the runs inside it, less those among `events`.

    Agno saves a run many times, and a member's both alone and inside its team's. The caller adds each call to
    `events` before it takes the next.
    """
    if run.get("forked_from_session_id"):  # A copy, paid for in the session that it came from.
        return
    for inner in _objects(run.get("member_responses")) + _objects(run.get("step_executor_runs")):
        yield from new_calls(inner, events)
    for role, models in _object(_object(run.get("metrics")).get("details")).items():
        for model in _objects(models):
            yield from ((MODEL_CALL, call) for call in _model_calls(run, role, model, events))
    if run.get("status") == "ERROR" and run.get("model"):
        call = {"model": run["model"], "run_id": run.get("run_id"), "error": "the run failed"}
        if not any(event.kind == MODEL_CALL and has(event.data, **call) for event in events):
            yield MODEL_CALL, call
    for tool in _objects(run.get("tools")):
        call = {"tool": tool.get("tool_name"), "tool_call_id": tool.get("tool_call_id")}
        call["run_id"] = run.get("run_id")
        is_done = tool.get("result") is not None or tool.get("tool_call_error")
        if call["tool"] and is_done and not any(e.kind == TOOL_CALL and has(e.data, **call) for e in events):
            error = {"error": "the tool failed"} if tool.get("tool_call_error") else {}
            yield TOOL_CALL, call | _latency(tool) | error


def _model_calls(run: Row, role: str, model: Row, events: Sequence[RunEvent]) -> list[Row]:
    provider = model.get("provider")
    called = {"model": model.get("id") or "unknown", "provider": provider, "role": role}
    called["run_id"] = run.get("run_id")
    calls = [event.data for event in events if event.kind == MODEL_CALL]
    counted = [call for call in calls if has(call, **called)]
    owed = {
        name: max(count - sum(field_of(call, name) or 0 for call in counted), 0)
        for name, count in _tokens(model, provider).items()
    }
    if not any(owed.values()):
        return []
    known = [call.get("message_id") for call in calls]
    replies: list[Row] = [
        called
        | {"message_id": each.get("id")}
        | _tokens(_object(each.get("metrics")), provider)
        | _latency(each)
        for each in _objects(run.get("messages"))
        if each.get("role") == "assistant" and not each.get("from_history") and each.get("id") not in known
    ]
    if role == _MAIN_ROLE and owed == {name: sum(reply[name] for reply in replies) for name in TOKENS}:
        return replies
    # Agno keeps only the sum of these calls, and for most other roles it misses some.
    spent, _, read, written = owed.values()
    return [
        called
        | owed
        | {"input_tokens": max(spent, read + written), "summed": True, "partial": role not in _COUNTED_WHOLE}
    ]


def _tokens(metrics: Row, provider: object) -> dict[str, int]:
    names = "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "reasoning_tokens"
    spent, produced, read, written, reasoned = (
        field_of({"input_tokens": metrics.get(name)}, "input_tokens") or 0 for name in names
    )
    spent += read + written if provider in _CACHE_APART or read + written > spent else 0
    produced += reasoned if provider in _REASONING_APART else 0
    return dict(zip(TOKENS, (spent, produced, read, written), strict=True))


def _latency(step: Row) -> Row:
    seconds = field_of({"latency_ms": _object(step.get("metrics")).get("duration")}, "latency_ms")
    return {} if seconds is None else {"latency_ms": round(seconds * 1000, 3)}


def _object(value: Any) -> Row:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Row]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
