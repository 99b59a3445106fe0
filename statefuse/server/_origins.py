"""The web pages that may call a server."""

import re
from collections.abc import Iterable

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from statefuse.errors import ValidationError
from statefuse.values import glimpse

_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?")


def allow_origins(app: FastAPI, origins: Iterable[str]) -> None:
    """Answer browsers' preflights, which carry no token, and let some origins read replies and errors."""
    if isinstance(origins, str) or not isinstance(origins, Iterable):
        raise ValidationError("cors_origins", "must be a list of origins")
    if allowed := list(map(_as_browsers_send, origins)):
        app.add_middleware(
            CORSMiddleware,
            allow_origins=allowed,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Retry-After"],
        )


def _as_browsers_send(given: object) -> str:
    origin = str(given).strip().lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        problem = "is not an origin; name each like https://app.example.com, with no path or *"
        raise ValidationError("cors_origins", f"{glimpse(given, 70)} {problem}")
    return origin.removesuffix({"http": ":80", "https": ":443"}.get(origin.partition(":")[0], ""))
