"""`--resolver` and its options, for every command that shows suggestions."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

from typer import Option

from statefuse.cli._loading import load_named, their_code
from statefuse.errors import UsageError, ValidationError
from statefuse.review import Case, Choice, Resolver

DEFAULT = "reliability"

ResolverName = Annotated[
    str,
    Option(
        "--resolver",
        metavar="NAME",
        help="reliability, majority, latest, confidence, priority, llm, or your own as MODULE:NAME.",
    ),
]
Order = Annotated[
    list[str] | None,
    Option("--order", metavar="SOURCE", help="For priority: the most trusted source first. Repeatable."),
]
Model = Annotated[str | None, Option("--model", metavar="PROVIDER:MODEL", help="For llm: the model.")]
BaseUrl = Annotated[
    str | None, Option("--base-url", metavar="URL", help="For llm: an OpenAI-compatible endpoint.")
]
Actor = Annotated[str | None, Option("--actor", metavar="NAME", help="Who decided.")]


def resolver_keywords(
    name: str, order: list[str] | None, model: str | None, base_url: str | None
) -> dict[str, Any]:
    """Return `resolver` and the options that were given, as the library takes them."""
    options = {"order": order or None, "model": model, "base_url": base_url}
    given = {option: value for option, value in options.items() if value is not None}
    return {"resolver": _Loaded(name) if ":" in name else name, **given}


class _Loaded(Resolver):
    """The user's own resolver. Its faults are reported as its own, and what it prints stays out of JSON."""

    def __init__(self, spec: str) -> None:
        found = load_named(spec, "resolver", "myapp.review:resolver")
        if callable(found) and not isinstance(found, Resolver):
            with their_code(spec, "resolver"):
                found = found()
        if not isinstance(found, Resolver) or not hasattr(found, "name"):
            raise ValidationError("resolver", f"{spec} must be a Resolver with a name, or return one")
        self._spec, self._resolver = spec, found
        self.name, self.model = found.name, found.model

    def choose(self, case: Case) -> Choice | None:
        try:
            with redirect_stdout(sys.stderr):
                return self._resolver.choose(case)
        except Exception as error:
            problem = f"raised {type(error).__name__}: {error}"
            raise UsageError(f"{self._spec} {problem} on {case.conflict.key}; fix it and retry") from error
