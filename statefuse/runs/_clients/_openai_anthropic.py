"""The clients of OpenAI and Anthropic, which are built alike.

Every method of theirs ends in `request`. That builds an HTTP request for each attempt, and hands the response
to `_process_response` before anything parses it. Hooks there see each call as it is on the wire.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any
from urllib.parse import unquote

from statefuse.runs._clients._answers import decoded, dig, name_in
from statefuse.runs._clients._bodies import follow
from statefuse.runs._clients._call import Call, Destination
from statefuse.runs._clients._hooks import hook, target_of

_MODEL_PATH = re.compile(
    r"""(?: /completions | /embeddings | /responses(?:/compact)? | /v1/messages | /v1/complete
          | /model/(.+)/invoke(?:-with-response-stream)?  # Bedrock
          | /models/(?!count-tokens:)([^/]+):(?:rawPredict|streamRawPredict)  # Vertex AI
        )$""",
    re.VERBOSE,
)

# The call that this thread or task has sent, until it is answered.
_waiting: ContextVar[Call | None] = ContextVar("statefuse_call", default=None)


def attach(client: Any, target: Destination, is_async: bool) -> None:
    """Record a client's calls."""
    copy = partial(_copy, is_async)
    hooks: dict[str, Callable[..., Any]] = {
        "request": _request_async if is_async else _request,
        "_build_request": _build_request,
        "_process_response": _process_response_async if is_async else _process_response,
        "copy": copy,
        "with_options": copy,
    }
    hook(client, hooks, target)


def _copy(is_async: bool, client: Any, copy: Any, /, *args: Any, **kwargs: Any) -> Any:
    attach(copied := copy(*args, **kwargs), target_of(client), is_async)
    return copied


def _request(_: Any, request: Any, /, *args: Any, **kwargs: Any) -> Any:
    outer = _waiting.set(None)
    try:
        return request(*args, **kwargs)
    except BaseException as error:
        if call := _waiting.get():
            call.end(error)
        raise
    finally:
        _waiting.reset(outer)


async def _request_async(_: Any, request: Any, /, *args: Any, **kwargs: Any) -> Any:
    outer = _waiting.set(None)
    try:
        return await request(*args, **kwargs)
    except GeneratorExit:  # The task was dropped, and this is another's context.
        raise
    except BaseException as error:
        if call := _waiting.get():
            await call.end_async(error)
        raise
    finally:
        with suppress(ValueError):
            _waiting.reset(outer)


def _build_request(client: Any, build: Any, /, options: Any, **kwargs: Any) -> Any:
    request = build(options, **kwargs)
    if request.method == "POST" and (path := _MODEL_PATH.search(request.url.path)):
        call = _waiting.get() if kwargs.get("retries_taken") else None
        named = dig(options.extra_json, "model"), dig(options.json_data, "model")
        call = call or Call(target_of(client), name_in(*named, unquote(path[1] or path[2] or "")))
        call.sent = lambda: (decoded(request.content), request.headers)
        _waiting.set(call)
    return request


def _answered(client: Any, response: Any, stream: bool, is_async: bool) -> Call | None:
    """Give the waiting call its response. Return it if the body is all there, so that it can end."""
    if not response.is_success or not (call := _waiting.get()):  # A failure is retried, or raised.
        return None
    _waiting.set(None)
    call.is_stream = stream
    return None if follow(response, call, client._make_sse_decoder, is_async) else call


def _process_response(client: Any, process: Any, /, **kwargs: Any) -> Any:
    if call := _answered(client, kwargs["response"], kwargs["stream"], is_async=False):
        call.end()
    return process(**kwargs)


async def _process_response_async(client: Any, process: Any, /, **kwargs: Any) -> Any:
    if call := _answered(client, kwargs["response"], kwargs["stream"], is_async=True):
        await call.end_async()
    return await process(**kwargs)
