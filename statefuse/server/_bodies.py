"""Reading a request's body within a limit."""

import asyncio
import zlib

from fastapi import Request

from statefuse.errors import TooLargeError, ValidationError
from statefuse.server._log import ServedLog
from statefuse.server._problems import Refusal

STALL_SECONDS = 60.0
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


async def read_body(request: Request, log: ServedLog, limit: int) -> bytes:
    """Return the body, inflated. Reading stops as soon as it is known to be too large."""
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise Refusal(
            415, "bad_encoding", "the Content-Encoding is not supported", "use gzip, deflate or none"
        )
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large(limit)
    chunks, size, stream = [], 0, request.stream()
    try:
        while chunk := await asyncio.wait_for(anext(stream), STALL_SECONDS):
            if (size := size + len(chunk)) > limit:
                raise _too_large(limit)
            chunks.append(chunk)
    except asyncio.TimeoutError:
        closing = {"Connection": "close"}
        raise Refusal(408, "timeout", "the body stopped arriving", "send it again", closing) from None
    finally:
        await stream.aclose()
    body = b"".join(chunks)
    return body if encoding == "identity" else await log.run(_inflate, body, limit)


def _inflate(body: bytes, limit: int) -> bytes:
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    try:
        inflated = inflater.decompress(body, int(limit) + 1)
    except zlib.error:
        inflated = b""
    if len(inflated) > limit:
        raise _too_large(limit)
    if not inflater.eof or inflater.unused_data:
        raise ValidationError("body", "is not one whole stream of its Content-Encoding")
    return inflated


def _too_large(limit: int) -> TooLargeError:
    return TooLargeError(f"the body is larger than this server's limit of {limit:,} bytes")
