"""Turning the messages between a client and a server into events."""

import logging
from datetime import datetime, timezone
from threading import Lock
from time import perf_counter
from typing import NamedTuple

from statefuse.errors import ConflictError, DataError, StateFuseError, ValidationError
from statefuse.runs import TOOL_CALL, Stream
from statefuse.server.mcp._record import (
    FORMAT,
    SERVER,
    TOOLS,
    VERSION,
    Json,
    object_in,
    question_of,
    recorded,
)
from statefuse.wording import clipped

logger = logging.getLogger("statefuse")

_CALL, _LIST, _GREETINGS = "tools/call", "tools/list", ("initialize", "server/discover")
_SERVER_INFO = "io.modelcontextprotocol/serverInfo"
_CONNECTION_CLOSED = -32000
_ERROR_CHARACTERS = 500


class _Request(NamedTuple):
    method: str
    params: Json
    started_at: datetime
    clock: float


class Recorder:
    """Watches one connection. A thread may call it for each direction.

    Attributes:
        lost: How many calls could not be recorded.
    """

    def __init__(self, stream: Stream) -> None:
        self.lost = 0
        self._stream = stream
        self._lock = Lock()
        self._waiting: dict[object, _Request] = {}
        try:
            line = stream.events()
        except (ConflictError, DataError):  # Recording needs no past; the tools are only written again.
            line = []
        self._known = {question_of(e.kind, e.data): e.data for e in recorded(line) if e.kind != TOOL_CALL}

    def from_client(self, message: Json) -> None:
        """Note a request, or that one is cancelled."""
        method, params = message.get("method"), object_in(message, "params")
        if method == "notifications/cancelled":
            with self._lock:
                self._abandon(_id_in(params, "requestId"), "the client cancelled the call")
        elif (request_id := _id_in(message, "id")) is not None and (
            method in (_LIST, *_GREETINGS) or (method == _CALL and isinstance(params.get("name"), str))
        ):
            request = _Request(str(method), params, datetime.now(timezone.utc), perf_counter())
            with self._lock:
                self._waiting[request_id] = request

    def from_server(self, message: Json) -> Json:
        """Record an answer, and return what the client is to get: the same, unless that failed."""
        with self._lock:
            # A request of the server's own has a method, and its ids are not the client's.
            request = None if "method" in message else self._waiting.pop(_id_in(message, "id"), None)
            if request is None:
                return message
            if request.method == _CALL:
                return message if self._keep_call(request, _outcome_of(message)) else _as_unrecorded(message)
            if result := object_in(message, "result"):
                self._keep_description(request, result)
            return message

    def give_up(self, why: str) -> list[Json]:
        """Record the calls that will get no answer, and return an error for each request that waits."""
        error = {"code": _CONNECTION_CLOSED, "message": why}
        with self._lock:
            ids = list(self._waiting)
            for request_id in ids:
                self._abandon(request_id, why)
        return [{"jsonrpc": "2.0", "id": request_id, "error": error} for request_id in ids]

    def _abandon(self, request_id: object, why: str) -> None:
        if (request := self._waiting.pop(request_id, None)) and request.method == _CALL:
            self._keep_call(request, {"error": why})

    def _keep_call(self, request: _Request, outcome: Json) -> bool:
        params = request.params
        data = {
            VERSION: FORMAT,
            "tool": _storable(params["name"]) or "unknown",
            "arguments": {} if params.get("arguments") is None else params["arguments"],
            "started_at": request.started_at.isoformat(),
            "latency_ms": round((perf_counter() - request.clock) * 1000, 3),
            **outcome,
        }
        if params.get("inputResponses") is not None:
            data["input_responses"] = params["inputResponses"]
        try:
            self._append_what_fits(data)
        except (StateFuseError, OSError) as error:
            self.lost += 1
            logger.warning("a call of %s was not recorded: %s", clipped(data["tool"], 80), error)
            return False
        return True

    def _append_what_fits(self, data: Json) -> None:
        for fields in ("result", "protocol_error"), ("arguments", "input_responses"):
            try:
                self._stream.append(TOOL_CALL, data)
            except ValidationError as error:
                if error.field != "data":
                    raise
                data = {name: value for name, value in data.items() if name not in fields}
                data["not_kept"] = f"the call {error.problem.partition(';')[0]}"
            else:
                return
        self._stream.append(TOOL_CALL, data)

    def _keep_description(self, request: _Request, result: Json) -> None:
        if request.method == _LIST:
            kind, data = TOOLS, {"cursor": request.params.get("cursor"), "tools": result.get("tools")}
            data["next_cursor"] = result.get("nextCursor")
        else:
            server = object_in(result, "serverInfo") or object_in(object_in(result, "_meta"), _SERVER_INFO)
            kind, data = SERVER, {"server": server, "instructions": result.get("instructions")}
        data[VERSION] = FORMAT
        before = self._known.get(question := question_of(kind, data))
        if before == data:
            return
        if before and object_in(before, "server").get("name") != object_in(data, "server").get("name"):
            logger.warning("this stream holds the calls of another server; give each its own thread")
        try:
            self._known[question] = self._stream.append(kind, data).data
        except (StateFuseError, OSError) as error:
            logger.warning("the answer to %s was not recorded: %s", request.method, error)


def _id_in(holder: Json, name: str) -> object:
    return value if isinstance(value := holder.get(name), str | int | float) else None


def _storable(text: str) -> str:
    return clipped(text, _ERROR_CHARACTERS).encode(errors="backslashreplace").decode()


def _content_of(answer: Json) -> list[object]:
    return content if isinstance(content := object_in(answer, "result").get("content"), list) else []


def _outcome_of(answer: Json) -> Json:
    if error := object_in(answer, "error"):
        return {"protocol_error": error, "error": _storable(str(error.get("message") or "a protocol error"))}
    outcome = {"result": answer.get("result")}
    if object_in(answer, "result").get("isError") is True:
        texts = (each.get("text") for each in _content_of(answer) if isinstance(each, dict))
        outcome["error"] = _storable(next((t for t in texts if t and isinstance(t, str)), "the tool failed"))
    return outcome


def _as_unrecorded(answer: Json) -> Json:
    """The tool has done its work, so its answer must not be lost; but neither may it pass as recorded."""
    notice = "statefuse could not record this call, though the server did get it. The server's answer:"
    if error := object_in(answer, "error"):
        return answer | {"error": error | {"message": f"{notice} {error.get('message')}"}}
    content = [{"type": "text", "text": notice}, *_content_of(answer)]
    return answer | {"result": object_in(answer, "result") | {"content": content, "isError": True}}
