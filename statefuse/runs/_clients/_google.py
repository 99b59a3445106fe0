"""Google's client. Its sync and async halves, and their chats, send everything through one API client."""

import re
import weakref
from collections.abc import AsyncIterator, Iterator
from typing import Any

from statefuse.runs._clients._answers import decoded
from statefuse.runs._clients._call import Call, Destination
from statefuse.runs._clients._hooks import hook, target_of

_MODEL_PATH = re.compile(
    r"([^/]+):(?:generateContent|streamGenerateContent|embedContent|batchEmbedContents|predict)(?:\?|$)"
)


def attach(client: Any, target: Destination) -> None:
    """Record a client's calls."""
    hooks = {
        "request": _request,
        "request_streamed": _request_streamed,
        "async_request": _async_request,
        "async_request_streamed": _async_request_streamed,
    }
    hook(client._api_client, hooks, target)


class _GoogleCall(Call):
    def __init__(self, api: Any, model: str, body: dict[str, Any], options: Any) -> None:
        super().__init__(target_of(api), model)
        self._bodies: list[str] = []
        self.received = lambda: list(map(decoded, self._bodies))
        self.sent = lambda: (
            {name: value for name, value in body.items() if not name.startswith("_")},
            {
                "token": getattr(api._credentials, "token", None),
                **(api._http_options.headers or {}),
                **(dict(options or {}).get("headers") or {}),
            },
        )

    def keep(self, response: Any) -> Any:
        self._bodies.append(response.body)
        self.touch(chunk=True)
        return response


def _begin(
    api: Any, http_method: str, path: str, request_dict: Any, http_options: Any = None, **_: Any
) -> _GoogleCall | None:
    found = _MODEL_PATH.search(path)
    return _GoogleCall(api, found[1], request_dict, http_options) if found else None


def _request(api: Any, send: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not (call := _begin(api, *args, **kwargs)):
        return send(*args, **kwargs)
    try:
        return call.keep(send(*args, **kwargs))
    except BaseException as error:
        call.fail(error)
        raise
    finally:
        call.end()


def _request_streamed(api: Any, send: Any, /, *args: Any, **kwargs: Any) -> Iterator[Any]:
    """As the SDK's own, this sends nothing until it is read."""
    if not (call := _begin(api, *args, **kwargs)):
        yield from send(*args, **kwargs)
        return
    call.is_stream = True
    at_exit = weakref.finalize(api, call.end)  # Python closes generators too late to write.
    try:
        for chunk in send(*args, **kwargs):
            yield call.keep(chunk)
    except BaseException as error:
        call.fail(error)
        raise
    finally:
        at_exit.detach()
        call.end()


async def _async_request(api: Any, send: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not (call := _begin(api, *args, **kwargs)):
        return await send(*args, **kwargs)
    try:
        response = call.keep(await send(*args, **kwargs))
    except BaseException as error:
        await call.end_async(error)
        raise
    await call.end_async()
    return response


async def _async_request_streamed(api: Any, send: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not (call := _begin(api, *args, **kwargs)):
        return await send(*args, **kwargs)
    try:
        chunks = _kept(await send(*args, **kwargs), call)
    except BaseException as error:
        await call.end_async(error)
        raise
    call.is_stream = True
    call.touch()
    weakref.finalize(chunks, call.end_soon)  # For one that is never started, or open at exit.
    return chunks


async def _kept(chunks: AsyncIterator[Any], call: _GoogleCall) -> AsyncIterator[Any]:
    try:
        async for chunk in chunks:
            yield call.keep(chunk)
    except BaseException as error:
        await call.end_async(error)
        raise
    await call.end_async()
