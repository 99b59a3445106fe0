"""The part of `Memory` that asks about many keys at once."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from statefuse.errors import ValidationError
from statefuse.materialize import Answer, AnswerStatus, is_absent
from statefuse.ops import key_topic
from statefuse.ops.kinds import NAMESPACE_RULE, PREDICATE_RULE, PredicateRule, PredicateRuleBody, kind_of
from statefuse.query._finding import Filter, NameCount, count_names, find
from statefuse.query._index import KeyIndex
from statefuse.reads import check_page
from statefuse.session import Point, SessionHolder, session_of
from statefuse.values import (
    Progress,
    Time,
    clean_name,
    clean_optional_text,
    clean_text,
    optional_name,
    read_as,
    to_json,
    to_optional_micros,
)
from statefuse.writes import Unset

_KNOWN = frozenset(AnswerStatus) - {AnswerStatus.UNKNOWN}


class QueryCalls(SessionHolder):
    """Methods of `Memory`. They read what is committed. `progress` is called while their index catches up."""

    def find(
        self,
        namespace: str,
        *,
        subject: str | None = None,
        predicate: str | None = None,
        value: Any = Unset.UNSET,
        status: str | Iterable[str] | None = None,
        source: str | None = None,
        label: str | None = None,
        since: Time | None = None,
        valid_at: Time | None = None,
        context: Mapping[str, Any] | None = None,
        as_of: Point | None = None,
        limit: int | None = None,
        after: tuple[str, str, str] | None = None,
        progress: Progress | None = None,
    ) -> list[Answer]:
        """List the answers of a namespace's keys in key order, as `get` gives them, less the unknown ones.

        `value`, `source`, `label` and `since` must all hold of one claim that is not rejected or expired.

        Args:
            value: Equal to this, by the predicate's rule. Without a subject or predicate, every key is read.
            status: One or several of `agreed`, `resolved`, `multiple` and `conflicted`.
            source: The id or the `actor_id` of a source behind the claim.
            since: Recorded at or after this time.
            after: The key of the last answer of the page before.
        """
        name = clean_name(namespace, "namespace")
        wanted = Filter(
            name,
            optional_name(subject, "subject"),
            optional_name(predicate, "predicate"),
            value if value is Unset.UNSET else to_json(value, "value"),
            _statuses(status),
            clean_optional_text(source, "source"),
            optional_name(label, "label"),
            to_optional_micros(since, "since"),
            "" if after is None else _topic_in(name, after),
        )
        check_page(0, limit)
        start = filter(None, [name, wanted.subject])
        with self._session.view(as_of, *start, valid_at=valid_at, context=context) as view:
            return list(islice(find(view, self._key_index(progress), wanted, limit), limit))

    def namespaces(
        self,
        *,
        prefix: str = "",
        limit: int | None = None,
        after: str | None = None,
        progress: Progress | None = None,
    ) -> list[NameCount]:
        """List the namespaces that have claims, in order, each with its number of keys and conflicts.

        Args:
            prefix: Only the names that start with this.
            after: The last name of the page before.
        """
        return self._names("namespace", None, prefix, limit, after, progress)

    def subjects(
        self,
        namespace: str,
        *,
        prefix: str = "",
        limit: int | None = None,
        after: str | None = None,
        progress: Progress | None = None,
    ) -> list[NameCount]:
        """List a namespace's subjects, each with its number of keys and conflicts.

        Aliases count under the name that they go by. `prefix` and `after` are as for `namespaces`.
        """
        return self._names("subject", clean_name(namespace, "namespace"), prefix, limit, after, progress)

    def predicates(
        self,
        namespace: str,
        *,
        prefix: str = "",
        limit: int | None = None,
        after: str | None = None,
        progress: Progress | None = None,
    ) -> list[NameCount]:
        """List the predicates in use in a namespace. The arguments are those of `subjects`."""
        return self._names("predicate", clean_name(namespace, "namespace"), prefix, limit, after, progress)

    def rules(self, namespace: str) -> list[PredicateRule]:
        """List the rules and schemas that are declared in a namespace, by predicate."""
        name = clean_name(namespace, "namespace")
        with self._session.view(pending=True) as view:
            view.caller.require("read", name)
            ops = [
                op for kind in (NAMESPACE_RULE, PREDICATE_RULE) for op in view.log.live_of_kind(name, kind)
            ]
        said = (op for op in ops if op.header.kind == NAMESPACE_RULE or not _says_nothing(op.content()))
        rules: list[PredicateRule] = [kind_of(op.header.kind).read(op) for op in said]
        return sorted(rules, key=lambda rule: (rule.predicate, rule.rule_id))

    def _names(
        self,
        part: str,
        namespace: str | None,
        prefix: str,
        limit: int | None,
        after: str | None,
        progress: Progress | None,
    ) -> list[NameCount]:
        check_page(0, limit)
        start = "" if prefix == "" else clean_name(prefix, "prefix")
        with self._session.view() as view:
            past = optional_name(after, "after") or ""
            return count_names(view, self._key_index(progress), part, namespace, start, past, limit)

    def _key_index(self, progress: Progress | None) -> KeyIndex:
        return KeyIndex(self._session.store, self._session.reader, progress)


def read_typed(memory: SessionHolder, namespace: str, predicate: str | None, text: str) -> Any:
    """Return text as it was typed, but `2` as a number where the predicate's schema wants one."""
    session, name = session_of(memory), clean_name(namespace, "namespace")
    schemas = session.view(pending=True).rules.schemas(name)
    return read_as(schemas.get(optional_name(predicate, "predicate") or "", ()), clean_text(text, "value"))


def _says_nothing(rule: PredicateRuleBody) -> bool:
    return is_absent(rule) and rule.schema is None


def _statuses(status: object) -> frozenset[AnswerStatus]:
    several: list[Any] = (
        list(status) if isinstance(status, Iterable) and not isinstance(status, str) else [status]
    )
    if status is not None and not all(isinstance(each, str) and each in _KNOWN for each in several):
        raise ValidationError("status", f"must be one or more of {', '.join(sorted(_KNOWN))}")
    return _KNOWN if status is None else frozenset(map(AnswerStatus, several))


def _topic_in(namespace: str, key: object) -> str:
    if isinstance(key, tuple | list) and len(key) == 3 and clean_name(key[0], "after") == namespace:
        return key_topic(*(clean_name(part, "after") for part in key))
    raise ValidationError("after", f"must be the key of an answer in {namespace}")
