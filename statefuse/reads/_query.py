"""What a caller asked for: which conflicts, which page, and the text of a search."""

from collections.abc import Iterable

import msgspec

from statefuse.errors import ValidationError
from statefuse.materialize import Conflict, ConflictClass, ConflictStatus, Log, Rules
from statefuse.ops import Role, topic_key
from statefuse.ops.kinds import SOURCE
from statefuse.values import canonical, clean_name, clean_optional_text, clean_text

UNRESOLVED = frozenset(ConflictStatus) - {ConflictStatus.RESOLVED}
MAX_HITS = 1_000
MAX_QUERY = 10_000


class Query(msgspec.Struct, frozen=True):
    """A filter on conflicts. The default lets all through."""

    namespace: str | None = None
    subject: str | None = None
    statuses: frozenset[ConflictStatus] = frozenset(ConflictStatus)
    conflict_class: ConflictClass | None = None
    source: str | None = None

    def allows_key(self, namespace: str, subject: str) -> bool:
        """Tell whether a conflict on this subject can match."""
        return self.namespace in (None, namespace) and self.subject in (None, subject)

    def allows_row(self, topic: str, status: ConflictStatus, conflict_class: ConflictClass) -> bool:
        """Tell from the index alone whether a conflict can match."""
        matches = status in self.statuses and self.conflict_class in (None, conflict_class)
        return matches and (self.subject is None or self.allows_key(*topic_key(topic)[:2]))

    def allows(self, log: Log, rules: Rules, conflict: Conflict) -> bool:
        """Tell whether a conflict matches."""
        return (
            conflict.status in self.statuses
            and self.conflict_class in (None, conflict.conflict_class)
            and any(
                self.allows_key(key.namespace, subject)
                for key in {claim.key for claim in conflict.candidates}
                for subject in rules.names(key.namespace).of("subject", key.subject)
            )
            and (self.source is None or canonical(self.source) in _source_names(log, conflict))
        )


def _source_names(log: Log, conflict: Conflict) -> set[object]:
    evidence = log.entries(
        {bytes.fromhex(each) for claim in conflict.candidates for each in claim.evidence_ids}
    )
    cited = log.entries({target for entry in evidence for target in entry.header.targets(Role.CITES)})
    sources = [entry for entry in cited if entry.header.kind == SOURCE]
    actors = {canonical(entry.content().actor_id) for entry in sources if entry.body is not None}
    return {*actors, *(entry.id.hex() for entry in sources)}


def build_query(
    namespace: object, subject: object, status: object, conflict_class: object, source: object
) -> Query:
    """Check the filters as a caller gave them."""
    several = status if isinstance(status, Iterable) and not isinstance(status, str) else [status]
    try:
        statuses = UNRESOLVED if status is None else frozenset(map(ConflictStatus, several))
    except ValueError:
        raise ValidationError("status", f"must be one or more of {', '.join(ConflictStatus)}") from None
    if conflict_class is not None and conflict_class not in list(ConflictClass):
        raise ValidationError("conflict_class", f"must be one of {', '.join(ConflictClass)}")
    return Query(
        None if namespace is None else clean_name(namespace, "namespace"),
        None if subject is None else clean_name(subject, "subject"),
        statuses,
        None if conflict_class is None else ConflictClass(conflict_class),
        clean_optional_text(source, "source"),
    )


def check_page(offset: object, limit: object) -> None:
    """Refuse an offset or limit that is not a count."""
    for field, count in ("offset", offset), ("limit", 0 if limit is None else limit):
        if type(count) is not int or not 0 <= count < 2**62:
            raise ValidationError(field, "must be a whole number of at least 0")


def check_count(number: object, field: str, most: int) -> None:
    """Refuse what is not a whole number from 1 to `most`."""
    if type(number) is not int or not 1 <= number <= most:
        raise ValidationError(field, f"must be a whole number from 1 to {most:,}")


def clean_query(query: object) -> str:
    """Check the text of a search."""
    if len(text := clean_text(query, "query")) > MAX_QUERY:
        raise ValidationError("query", f"is longer than {MAX_QUERY:,} characters")
    return text
