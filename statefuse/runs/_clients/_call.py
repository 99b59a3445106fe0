"""One call of a model, from its start to its event."""

import logging
from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from threading import Lock
from time import perf_counter
from typing import Any

import msgspec

from statefuse.runs._clients._answers import DONE, ModelReply, read_answer
from statefuse.runs._clients._secrets import without_credentials, without_keys
from statefuse.runs._clients._writing import CallEvent, in_background, now_if_safe, write
from statefuse.runs._stream import Stream
from statefuse.wording import clipped

logger = logging.getLogger("statefuse")

_ERROR_LENGTH = 2_000


class Destination(msgspec.Struct, frozen=True):
    """Where a client's calls go, and how."""

    stream: Stream
    content: bool
    provider: str


class Call:
    """However often it is ended, it is recorded once. Nothing is parsed until then."""

    def __init__(self, target: Destination, model: str | None) -> None:
        self.is_stream = False
        # The request's JSON and headers; and the answer's JSON, or that of each of its chunks.
        self.sent: Callable[[], tuple[Any, Mapping[str, Any]]] = lambda: (None, {})
        self.received: Callable[[], list[Any]] = list
        self._target, self._model = target, model
        self._started_at = datetime.now(timezone.utc)
        self._start = self._latest = perf_counter()
        self._first_chunk: float | None = None
        self._failure: tuple[str, str] | None = None
        self._ended = Lock()

    def touch(self, *, chunk: bool = False) -> None:
        """Note that something arrived. Latency ends at the last such time, not when the caller lets go."""
        self._latest = perf_counter()
        if chunk and self._first_chunk is None:
            self._first_chunk = self._latest

    def fail(self, error: BaseException | None) -> None:
        """Note an error. A caller that stops reading is none."""
        if error is not None and not isinstance(error, GeneratorExit) and self._failure is None:
            self.touch()
            status = getattr(error, "status_code", None) or getattr(error, "code", None)
            suffix = f" (HTTP {status})" if isinstance(status, int) else ""
            self._failure = type(error).__name__ + suffix, str(error)

    def end(self, error: BaseException | None = None) -> None:
        """Record the call. A finaliser may call this."""
        self.fail(error)
        if self._ended.acquire(blocking=False):
            now_if_safe(self._record)

    def end_soon(self) -> None:
        """Record the call without waiting, for a finaliser that may be on an event loop."""
        if self._ended.acquire(blocking=False):
            in_background(self._record)

    async def end_async(self, error: BaseException | None = None) -> None:
        """Record the call in a thread. A cancellation does not stop the write."""
        import asyncio

        self.fail(error)
        if self._ended.acquire(blocking=False):
            written = in_background(self._record)
            if written and not isinstance(error, GeneratorExit):  # Which forbids waiting.
                await asyncio.shield(written)

    def _record(self) -> None:
        try:
            parts = self.received()
        except Exception as error:
            logger.warning("the answer of %s cannot be read: %s", self._model, type(error).__name__)
            parts = []
        answer = read_answer(self._target.provider, parts, self.is_stream)
        facts = self._facts(answer)
        with_content = (lambda: facts | self._content(answer, parts)) if self._target.content else None
        write(self._target.stream, CallEvent(facts, with_content))

    def _facts(self, answer: ModelReply) -> dict[str, Any]:
        facts: dict[str, Any] = {
            "model": answer.model or self._model or "unknown",
            "provider": self._target.provider,
            "started_at": self._started_at.isoformat(timespec="microseconds").replace("+00:00", "Z"),
            "latency_ms": round((self._latest - self._start) * 1000, 3),
        }
        if self.is_stream and self._first_chunk is not None:
            facts["first_chunk_ms"] = round((self._first_chunk - self._start) * 1000, 3)
        if answer.is_whole:
            facts |= answer.tokens
        elif self.is_stream:
            facts["incomplete"] = True
        if failure := self._failure or answer.failure:
            facts["error"] = failure[0]
        return facts

    def _content(self, answer: ModelReply, parts: list[Any]) -> dict[str, Any]:
        request, headers = self.sent()
        content = {"request": without_credentials(request)}
        if parts:
            content["response"] = [part for part in parts if part != DONE] if self.is_stream else parts[0]
        if answer.text:
            content["text"] = answer.text
        if failure := self._failure or answer.failure:
            content["error"] = ": ".join(filter(None, failure))
        content = without_keys(content, headers)
        if failure:  # Only now, as half a key would not be found.
            content["error"] = clipped(content["error"], _ERROR_LENGTH)
        return content
