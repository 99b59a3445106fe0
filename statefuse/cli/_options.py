"""The arguments and options that several commands take."""

from typing import Annotated

import typer
from typer import Argument, Option

from statefuse.cli._paging import PAGE

APP_HELP = "Load an application's predicate registry, conflict detectors and guards."


def _or_from_root(ctx: typer.Context, app: str | None) -> str | None:
    return ctx.find_root().params.get("app") if app is None else app


def _at_commas(given: list[str] | None) -> list[str] | None:
    return given and [label.strip() for each in given for label in each.split(",")]


Store = Annotated[str, Argument(metavar="STORE", help="A .db or .jsonl file, or a postgresql:// URL.")]
Namespace = Annotated[str, Argument(metavar="NAMESPACE", help="The area of memory, such as a project.")]
Subject = Annotated[str, Argument(metavar="SUBJECT", help="What the claim is about.")]
Predicate = Annotated[str, Argument(metavar="PREDICATE", help="Which property of the subject.")]

App = Annotated[str | None, Option("--app", metavar="MODULE:NAME", callback=_or_from_root, help=APP_HELP)]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, Option("--dry-run", help="Only count; change nothing.")]
Replica = Annotated[
    str | None, Option("--replica", metavar="NAME", help="Write under this name, not the store's own.")
]
SigningKeyFile = Annotated[
    str | None,
    Option("--signing-key", metavar="FILE", envvar="STATEFUSE_SIGNING_KEY", help="Sign ops with this key."),
]
IdempotencyKey = Annotated[
    str | None, Option("--idempotency-key", metavar="KEY", help="Make it safe to retry: one key, one write.")
]
Reason = Annotated[str, Option("--reason", metavar="TEXT", help="Why, for whoever reads the history.")]

OneNamespace = Annotated[str | None, Option("--namespace", metavar="NAME", help="Only this namespace.")]
Namespaces = Annotated[
    list[str] | None, Option("--namespace", metavar="NAME", help="Only this namespace. Repeatable.")
]
AsOf = Annotated[
    str | None, Option("--as-of", metavar="POINT", help="As it was at a log position, a time or a tag.")
]
Labels = Annotated[
    list[str] | None,
    Option("--label", metavar="LIST", callback=_at_commas, help="Labels, such as pii,secret. Repeatable."),
]
PolicyFile = Annotated[
    str | None, Option("--policy", metavar="FILE", help="Deny and redact by the rules in this YAML file.")
]
PricesFile = Annotated[
    str | None, Option("--prices", metavar="FILE", help="Cost calls by the prices in this YAML file.")
]
CallerName = Annotated[
    str | None, Option("--caller", metavar="NAME", help="Whom the policy is for. By default the replica.")
]
IncludeCredentials = Annotated[
    bool, Option("--include-credentials", help="Do not mask API tokens and private keys.")
]
Limit = Annotated[int | None, Option(metavar="N", min=0, help=f"List at most N rows. By default {PAGE}.")]
Offset = Annotated[int, Option(metavar="N", min=0, help="Skip the first N.")]

JsonValue = Annotated[bool, Option("--json-value", help="Read the value as JSON, not as text.")]
Context = Annotated[
    list[str] | None,
    Option(
        "--context", metavar="NAME=TEXT", help="Where it applies; NAME:=JSON for other types. Repeatable."
    ),
]
ValidFrom = Annotated[
    str | None, Option("--valid-from", metavar="TIME", help="When the claim starts to hold, in ISO 8601.")
]
ValidUntil = Annotated[str | None, Option("--valid-until", metavar="TIME", help="When it no longer holds.")]
Ttl = Annotated[
    str | None,
    Option("--ttl", metavar="DURATION", help="Valid from now for this long, such as 90s, 8h or 30d."),
]
Since = Annotated[
    str | None, Option("--since", metavar="TIME", help="Only with a claim recorded at or after this time.")
]
