"""A policy, and what it does to one caller."""

import os
from collections.abc import Iterable
from enum import IntEnum
from typing import Any
from unicodedata import normalize

from statefuse.access._parsing import FORMAT, parse_policy
from statefuse.errors import ValidationError
from statefuse.stores import StorePath
from statefuse.trust import read_settings
from statefuse.values import clean_text


class Visibility(IntEnum):
    """What a caller gets of an op, mildest first."""

    ALLOW = 0
    REDACT = 1
    DENY = 2


def folded(label: str) -> str:
    """Return a label or a caller's name as it is matched. `PII` must not slip past a rule for `pii`."""
    return normalize("NFC", label).strip().casefold()


class Policy:
    """Rules that deny or redact by label and caller, read from `text` in YAML. `load` reads a file.

    Raises:
        ValidationError: The text is malformed. The message has the line.
    """

    def __init__(self, text: str) -> None:
        self._mode, self._rules = parse_policy(clean_text(text, "policy"))

    @classmethod
    def load(cls, path: StorePath) -> "Policy":
        """Read the policy file at `path`. It raises `ValidationError` if that is unreadable or malformed."""
        text = read_settings(path, "policy")
        try:
            return cls(text)
        except ValidationError as error:
            raise ValidationError("policy", f"{path}, {error.problem}") from None

    @property
    def mode(self) -> str:
        """`enforce` or `log_only`."""
        return self._mode

    def _snapshot(self) -> dict[str, Any]:
        rules = [
            {"labels": rule.labels, "action": rule.action}
            | ({} if rule.callers is None else {"callers": rule.callers})
            | ({"except": rule.exempt} if rule.exempt else {})
            for rule in self._rules
        ]
        return {"version": FORMAT, "mode": self._mode, "rules": rules}


def verdicts_for(policy: Policy | None, caller: str) -> dict[str, Visibility]:
    """Return what each label means to a caller. Where rules overlap, the strictest holds."""
    verdicts: dict[str, Visibility] = {}
    for rule in policy._rules if policy else ():
        # A slip of case errs towards hiding: it still names a caller, and exempts nobody.
        if caller not in rule.exempt and (rule.callers is None or _names(rule.callers, caller)):
            for label in map(folded, rule.labels):
                verdicts[label] = max(Visibility[rule.action.upper()], verdicts.get(label, Visibility.ALLOW))
    return verdicts


def snapshot_of(policy: Policy) -> dict[str, Any]:
    """Return a policy as JSON, for a receipt."""
    return policy._snapshot()


def _names(callers: Iterable[str], caller: str) -> bool:
    return folded(caller) in map(folded, callers)


PolicySource = Policy | StorePath | None


def policy_of(given: object) -> Policy | None:
    """Return the policy that a caller passed, itself or as a path."""
    if given is None or isinstance(given, Policy):
        return given
    if not isinstance(given, str | os.PathLike):
        raise ValidationError("policy", "must be a Policy, or the path of one")
    return Policy.load(given)
