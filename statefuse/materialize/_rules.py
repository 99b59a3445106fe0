"""Predicate rules: whether several values may stand, and which values count as equal."""

import logging
from collections.abc import Callable, Hashable, Sequence
from copy import deepcopy
from itertools import islice
from typing import Any

import msgspec

from statefuse.errors import ValidationError
from statefuse.materialize._compare import PARSERS
from statefuse.materialize._log import Log
from statefuse.materialize._names import Names
from statefuse.ops import SEPARATOR, Entry, namespace_rule_topic, rule_topic
from statefuse.ops.kinds import COMPARISONS, Comparison, PredicateRuleBody
from statefuse.values import Schema, canonical, clean_name, optional_name

logger = logging.getLogger("statefuse")

_MAX_SCHEMAS = 4

# Those of one namespace, by predicate.
Schemas = dict[str, list[Schema]]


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
            compare: A built-in comparison, as for `Memory.declare_predicate`.
            normalize: A pure function; values are equal when its results are. A value for which it raises or
                returns None compares as it is.
        """
        check_rule(multi_valued, compare)
        if normalize is not None and (compare is not None or not callable(normalize)):
            raise ValidationError("normalize", "must be a function, and cannot go with compare")
        scope = optional_name(namespace, "namespace")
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
    return len({(body.multi_valued, body.compare) for body in map(Entry.content, declarations)}) > 1


def schemas_of(declarations: Sequence[Entry]) -> dict[Hashable, dict[str, Any]]:
    """Return the schemas in force under the live rule ops of one predicate: each that any of them has."""
    newest_first = sorted(declarations, key=lambda entry: entry.id, reverse=True)
    found = (entry.content().json_schema() for entry in newest_first)
    return dict(islice({canonical(each): each for each in found if each is not None}.items(), _MAX_SCHEMAS))


class Rules:
    """The rules and the aliases in force over one set of ops, as the registry stood when this was made."""

    def __init__(
        self,
        log: Log,
        registered: Registered,
        names: Callable[[str], Names],
        schemas: Callable[[str], Schemas],
    ) -> None:
        self._load_schemas = schemas
        self._schemas: dict[str, Schemas] = {}
        self._log = log
        self._registered = registered
        self._load_names = names
        self._names: dict[str, Names] = {}
        self._found: dict[tuple[str, str], Rule] = {}

    def names(self, namespace: str) -> Names:
        """Return what the aliases of a namespace come to."""
        if namespace not in self._names:
            self._names[namespace] = self._load_names(namespace)
        return self._names[namespace]

    def schemas(self, namespace: str) -> Schemas:
        """Return the schemas of a namespace's predicates, under all their names."""
        if namespace not in self._schemas:
            self._schemas[namespace] = self._load_schemas(namespace)
        return self._schemas[namespace]

    def spellings(self, topic: str) -> list[str]:
        """Return the topics of all the keys that are one with a key, its home first."""
        return self.names(topic.partition(SEPARATOR)[0]).spellings(topic)

    def home(self, topic: str) -> str:
        """Return the spelling of a key that its answers go by."""
        return self.spellings(topic)[0]

    def declarations(self, namespace: str, predicate: str) -> list[Entry]:
        """Return the live rule ops of a predicate, under all its names."""
        return self._log.live(self.spellings(rule_topic(namespace, predicate)))

    def find(self, namespace: str, predicate: str) -> Rule:
        """Return a predicate's rule, or else its namespace's. Rules that disagree give the strict default."""
        if (namespace, predicate) not in self._found:
            self._found[namespace, predicate] = self._find(namespace, predicate)
        return self._found[namespace, predicate]

    def _find(self, namespace: str, predicate: str) -> Rule:
        for name in self.names(namespace).of("predicate", predicate) if self._registered else ():
            if rule := self._registered.get((namespace, name)) or self._registered.get((None, name)):
                return rule
        default = namespace_rule_topic(namespace)
        live = self._log.live([default, *self.spellings(rule_topic(namespace, predicate))])
        declared = [entry for entry in live if entry.topic != default]
        if all(is_absent(entry.content()) for entry in declared):
            declared = [entry for entry in live if entry.topic == default]
        if not declared or disagree(declared):
            return STRICT
        body = declared[0].content()
        return Rule(body.multi_valued, PARSERS.get(body.compare))


def is_absent(rule: PredicateRuleBody) -> bool:
    """Tell whether a rule op says that its predicate has no rule. Format 1 reads that as the default."""
    return rule.absent is True and not rule.multi_valued and rule.compare is None


def revision_of(registry: PredicateRegistry) -> int:
    """Return a number that changes whenever a registry does."""
    return registry._revision


def contents_of(registry: PredicateRegistry) -> tuple[Registered, list[object]]:
    """Return a copy of a registry's rules, and the settings by which two registries can be told apart."""
    return dict(registry._rules), sorted(registry._settings.items(), key=repr)
