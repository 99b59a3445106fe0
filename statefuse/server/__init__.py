"""The HTTP server and its tokens. Only `create_app` needs the `server` extra."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from statefuse._extras import require
from statefuse.memory import Memory
from statefuse.server._limits import Limits
from statefuse.server._tenants import Tenant
from statefuse.server._tokens import IssuedToken, TokenInfo, issue_token, list_tokens, revoke_token
from statefuse.stores._files import StorePath
from statefuse.trust._signing import SigningKey

if TYPE_CHECKING:
    from fastapi import FastAPI

__all__ = [
    "IssuedToken",
    "Limits",
    "Tenant",
    "TokenInfo",
    "create_app",
    "issue_token",
    "list_tokens",
    "revoke_token",
]


def create_app(
    served: Memory | Mapping[str, Tenant],
    *,
    token: str | None = None,
    region: str | None = None,
    signing_key: SigningKey | StorePath | None = None,
    limits: Limits | None = None,
) -> "FastAPI":
    """Return the ASGI application that serves one memory, or tenants by name.

    Args:
        token: The root token, which has every right. Without one, only issued tokens are accepted.
        region: Where this server runs. Tenants of another region are refused.
        signing_key: Signs the ops that the JSON API writes.
    """
    for module in "fastapi", "uvicorn":
        require(module, "server")
    from statefuse.server._app import build_app
    from statefuse.server._hub import Hub

    return build_app(Hub(served, token, region, signing_key, limits or Limits()))
