"""Predicate rules: whether several values may stand, and which values count as equal."""

import logging
from collections.abc import Callable, Hashable, Sequence
from copy import deepcopy
from typing import Any

import msgspec

from statefuse.errors import ValidationError
from statefuse.materialize._compare import PARSERS
from statefuse.materialize._log import Log
from statefuse.ops._bodies import COMPARISONS, Comparison
from statefuse.ops._codec import Entry
from statefuse.ops._keys import clean_name, rule_topic
from statefuse.ops._values import canonical

logger = logging.getLogger("statefuse")


class Rule(msgspec.Struct, frozen=True):
    """The rule in force for one predicate."""

    multi_valued: bool = False
    parse: Callable[[Any], Any] | None = None

    def comparable(self, value: Any) -> Hashable:
        """Return something that is equal exactly when the values are, under this rule."""
        parsed = None if self.parse is None else self.parse(value)
        return canonical(value) if parsed is None else (Rule, parsed)


STRICT = Rule()

# A registry's rules, by (namespace or None for all, predicate).
Registered = dict[tuple[str | None, str], Rule]


def check_rule(multi_valued: object, compare: object) -> None:
    """Refuse settings that no rule can have."""
    if not isinstance(multi_valued, bool):
        raise ValidationError("multi_valued", "must be True or False")
    if compare is not None and compare not in COMPARISONS:
        raise ValidationError("compare", f"must be one of {', '.join(COMPARISONS)}")


class PredicateRegistry:
    """Predicate rules written in Python, for what `Memory.declare_predicate` cannot say.

    They hold only for the memories that are given the registry, and there they override
    declared rules. Peers and the command line see the same conflicts only with the same registry.
    """

    def __init__(self) -> None:
        self._rules: Registered = {}
        self._settings: dict[tuple[str | None, str], tuple[bool, str | None, bool]] = {}
        self._revision = 0

    def register(
        self,
        predicate: str,
        *,
        namespace: str | None = None,
        multi_valued: bool = False,
        compare: Comparison | None = None,
        normalize: Callable[[Any], Any] | None = None,
    ) -> None:
        """Set the rule for `predicate`, in one namespace or by default in all.

        Args:
            multi_valued: Let different values stand together.
            compare: A built-in comparison.
            normalize: A pure function; values are equal when its results are. A value for which
                it raises or returns None compares as it is.
        """
        check_rule(multi_valued, compare)
        if normalize is not None and (compare is not None or not callable(normalize)):
            raise ValidationError("normalize", "must be a function, and cannot go with compare")
        scope = None if namespace is None else clean_name(namespace, "namespace")
        target = scope, clean_name(predicate, "predicate")
        self._rules[target] = Rule(
            multi_valued, _guarded(normalize, predicate) if normalize else PARSERS.get(compare or "")
        )
        self._settings[target] = multi_valued, compare, normalize is not None
        self._revision += 1


def _guarded(normalize: Callable[[Any], Any], predicate: str) -> Callable[[Any], Hashable]:
    warned: set[type] = set()

    def parse(value: Any) -> Hashable:
        try:
            result = normalize(deepcopy(value))
            result = frozenset(result) if isinstance(result, set) else canonical(result)
            hash(result)
        except Exception as error:  # A peer's odd value must not make the key unreadable.
            if type(error) not in warned:
                warned.add(type(error))
                logger.warning(
                    "normalize for %r raised %r, so such values compare as they are", predicate, error
                )
            return None
        return result

    return parse


def disagree(declarations: Sequence[Entry]) -> bool:
    """Tell whether the live rule ops of one predicate say different things."""
    return len({entry.content() for entry in declarations}) > 1


class Rules:
    """The rules in force over one set of ops, as the registry stood when this was made."""

    def __init__(self, log: Log, registered: Registered) -> None:
        self._log = log
        self._registered = registered
        self._declared: dict[tuple[str, str], Rule] = {}

    def find(self, namespace: str, predicate: str) -> Rule:
        """Return the rule for a predicate. Declarations that disagree give the strict default."""
        target = namespace, predicate
        if rule := self._registered.get(target) or self._registered.get((None, predicate)):
            return rule
        if target not in self._declared:
            declarations = self._log.live([rule_topic(namespace, predicate)])
            rule = STRICT
            if declarations and not disagree(declarations):
                body = declarations[0].content()
                rule = Rule(body.multi_valued, PARSERS.get(body.compare))
            self._declared[target] = rule
        return self._declared[target]
