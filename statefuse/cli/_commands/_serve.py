"""`serve`, `ui` and `token`: a store over HTTP, and who may use it."""

import logging
import os
import secrets
import sys
from contextlib import ExitStack
from functools import partial
from threading import Thread
from typing import Annotated, Literal

from typer import Argument, Option

from statefuse.cli._application import load_application
from statefuse.cli._json import show_json
from statefuse.cli._logs import json_logs
from statefuse.cli._models import (
    EmbedderName,
    ExtractorModel,
    ExtractorUrl,
    Templates,
    embedder_named,
    extractor_for,
)
from statefuse.cli._opening import opened
from statefuse.cli._options import App, AsJson, PolicyFile, PricesFile, Replica, SigningKeyFile, Store
from statefuse.cli._terminal import say, show_table
from statefuse.errors import ValidationError
from statefuse.server import (
    MIB,
    Limits,
    TokenInfo,
    create_app,
    http_server,
    issue_token,
    list_tokens,
    load_tenants,
    revoke_token,
)

_LOOPBACK = "127.0.0.1", "::1", "localhost"

logger = logging.getLogger("statefuse")


def serve(
    store: Annotated[
        str | None, Argument(metavar="STORE", help="A .db or .jsonl file, or a postgresql:// URL.")
    ] = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port; 0 picks a free one.")] = 8750,
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    cert: Annotated[str | None, Option(metavar="FILE", help="Use TLS, with this PEM certificate.")] = None,
    key: Annotated[str | None, Option(metavar="FILE", help="The certificate's PEM key.")] = None,
    config: Annotated[str | None, Option(metavar="FILE", help="Serve these tenants, not a STORE.")] = None,
    region: Annotated[str | None, Option(metavar="NAME", help="Where this server runs.")] = None,
    signing_key: SigningKeyFile = None,
    rate: Annotated[float, Option(metavar="N", help="Requests a second for each token.")] = Limits.rate,
    failure_rate: Annotated[
        float, Option(metavar="N", help="Wrong tokens a second for each client address.")
    ] = Limits.failure_rate,
    max_frame_mib: Annotated[
        int, Option(metavar="N", min=1, max=128, help="The largest sync request, in MiB.")
    ] = Limits.max_frame_bytes // MIB,
    max_json_mib: Annotated[
        int, Option(metavar="N", min=1, max=128, help="The largest JSON request, in MiB.")
    ] = Limits.max_json_bytes // MIB,
    max_streams: Annotated[
        int, Option(metavar="N", min=1, help="Event streams at once.")
    ] = Limits.max_streams,
    max_connections: Annotated[
        int, Option(metavar="N", min=1, help="Connections at once.")
    ] = Limits.max_connections,
    cors_origins: Annotated[
        list[str] | None,
        Option("--cors-origin", metavar="URL", help="Let this origin's web pages call it. Repeatable."),
    ] = None,
    log_format: Annotated[
        Literal["text", "json"], Option(metavar="FORMAT", help="text, or json, which logs requests too.")
    ] = "text",
    policy: PolicyFile = None,
    embedder: EmbedderName = None,
    templates: Templates = None,
    model: ExtractorModel = None,
    base_url: ExtractorUrl = None,
    prices: PricesFile = None,
    app: App = None,
) -> None:
    """Serve a store over HTTP, for sync, as a JSON API, as MCP and as a console.

    Every request needs a token. The root token has all rights: it is STATEFUSE_TOKEN, or one
    that is made and printed. Ctrl-C stops the server.

    Example:
      statefuse serve hub.db --port 8750
      statefuse serve hub.db --host 0.0.0.0 --cert hub.pem --key hub.key
      statefuse serve --config tenants.toml --region eu
    """
    if (store is None) == (config is None):
        raise ValidationError("serve", "give either a STORE or --config")
    limits = Limits(rate, failure_rate, max_frame_mib * MIB, max_json_mib * MIB, max_streams, max_connections)
    given = os.environ.get("STATEFUSE_TOKEN", "").strip()
    root = given or f"sf_{secrets.token_hex(32)}"
    load_application(app)  # A tenant's store is opened later, and a mistake in this should show now.
    tenants = {} if config is None else load_tenants(config, partial(opened, app=app))
    with ExitStack() as stack:
        if log_format == "json":
            stack.enter_context(json_logs())
        served = tenants if store is None else stack.enter_context(opened(store, app))
        application = create_app(
            served,
            token=root,
            region=region,
            signing_key=signing_key,
            limits=limits,
            policy=policy,
            embedder=embedder_named(embedder),
            extractor=extractor_for(templates, model, base_url),
            prices=prices,
            cors_origins=cors_origins or (),
        )

        server = http_server(application, host, port, cert, key)
        stack.enter_context(server.stopping_on_signals())
        if log_format == "json":
            logger.info("serving", extra={"fields": {"url": server.url}})
        else:
            say(f"Serving at {server.url}")
        if not given:
            say(f"Root token, for this run only: {root}")
        sys.stdout.flush()
        if given and len(given) < 16:
            logger.warning("STATEFUSE_TOKEN is the root token here, and is short enough to guess")
        if cert is None and host not in _LOOPBACK:
            logger.warning("tokens and claims travel in the clear; use --cert and --key, or a TLS proxy")
        if tenants and not application.state.hub.logs:
            logger.warning("every tenant is of another region, and will be refused; check --region")
        server.run()


def ui(
    store: Store,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="By default a free one.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    prices: PricesFile = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
) -> None:
    """Review conflicts, and look through history and runs, in a browser.

    It is `serve` on loopback, with a root token for this run. Ctrl-C stops it.

    Example:
      statefuse ui a.db --replica lead
    """
    import webbrowser

    root = f"sf_{secrets.token_hex(32)}"
    with opened(store, app, replica_id) as memory:
        application = create_app(memory, token=root, signing_key=signing_key, prices=prices)

        server = http_server(application, _LOOPBACK[0], port, None, None)
        address = f"{server.url}/console/#token={root}"  # A browser does not send what follows the #.
        with server.stopping_on_signals():
            say(f"The console is at {address}")
            sys.stdout.flush()
            if not no_browser:  # A browser that runs in the terminal would not return.
                Thread(target=webbrowser.open, args=[address], daemon=True).start()
            server.run()


def token(
    store: Store,
    action: Annotated[
        Literal["issue", "list", "revoke"], Argument(metavar="ACTION", help="issue, list or revoke.")
    ] = "list",
    name: Annotated[
        str | None,
        Argument(metavar="NAME", help="To issue, the replica id that it writes under. To revoke, its id."),
    ] = None,
    rights: Annotated[
        list[str] | None,
        Option(
            "--rights", metavar="LIST", help="Of read,write,resolve,erase,metrics. By default read,write."
        ),
    ] = None,
    namespaces: Annotated[
        list[str] | None, Option("--namespace", metavar="NAME", help="Only this namespace. Repeatable.")
    ] = None,
    relay: Annotated[bool, Option("--relay", help="Let it push ops that other replicas wrote.")] = False,
    tenant: Annotated[str | None, Option(metavar="NAME", help="The store's name in serve --config.")] = None,
    expires: Annotated[
        str | None, Option(metavar="WHEN", help="End it after a time such as 30d, or on a date.")
    ] = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Issue, list or revoke the tokens of a served store.

    A token is shown once, as only its hash is kept. Running servers see each change at once.

    Example:
      statefuse token hub.db issue agent-a --namespace project
      statefuse token hub.db issue lead --rights read,write,resolve --expires 30d
      statefuse token hub.db list
      statefuse token hub.db revoke 3f9c2a71d0be
    """
    if action != "issue" and (rights or namespaces or relay or tenant is not None or expires is not None):
        raise ValidationError(
            action, "only issue takes --rights, --namespace, --relay, --tenant and --expires"
        )
    if (name is None) != (action == "list"):
        wanted = {"issue": "the replica id that the token writes under", "revoke": "a token's id"}
        raise ValidationError(action, f"takes {wanted.get(action, 'no NAME')}")
    with opened(store, app) as memory:
        result: object
        if name is None:
            result = tokens = list_tokens(memory)
            show = partial(_show_tokens, tokens)
        elif action == "issue":
            chosen = [each.strip() for each in ",".join(rights or ["read,write"]).split(",")]
            result = issued = issue_token(
                memory,
                name,
                rights=chosen,
                namespaces=namespaces or None,
                relay=relay,
                tenant=tenant,
                expires=expires,
            )
            show = partial(say, issued.token)  # Alone, so that a shell can capture it.
        else:
            result = revoked = revoke_token(memory, name)
            show = partial(say, f"Revoked token {revoked.token_id} of {revoked.identity}.")
    if as_json:
        show_json(result)
    else:
        show()


def _show_tokens(tokens: list[TokenInfo]) -> None:
    if not tokens:
        say("No token has been issued.")
        return
    rows = [
        (
            each.token_id,
            each.identity,
            ", ".join(each.rights + ["relay"] * each.relay),
            each.namespaces or "(all)",
            each.tenant or "",
            f"{each.issued_at:%Y-%m-%d}",
            f"{each.expires_at:%Y-%m-%dT%H:%MZ}" if each.expires_at else "",
            *(f"{time:%Y-%m-%d}" if time else "" for time in (each.last_used_at, each.revoked_at)),
        )
        for each in tokens
    ]
    show_table(
        ["Token", "Identity", "Rights", "Namespaces", "Tenant", "Issued", "Expires", "Used", "Revoked"], rows
    )
