"""What a caller asked for: which conflicts, which page, and the text of a search."""

from collections.abc import Iterable

import msgspec

from statefuse.errors import ValidationError
from statefuse.materialize import (
    EVERYWHERE,
    Conflict,
    ConflictClass,
    ConflictStatus,
    Group,
    Log,
    Rules,
    Verdict,
)
from statefuse.ops import Role, topic_key
from statefuse.ops.kinds import SOURCE, Claim
from statefuse.values import (
    canonical,
    clean_optional_text,
    clean_text,
    optional_name,
    to_datetime,
    to_optional_micros,
)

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
    predicate: str | None = None
    since: int | None = None
    valid_at: int | None = None
    unexpired_at: int | None = None

    @property
    def needs_claims(self) -> bool:
        """Whether the index alone cannot tell what matches."""
        return any(
            e is not None for e in (self.source, self.predicate, self.since, self.valid_at, self.unexpired_at)
        )

    def allows_times(self, group: Group) -> bool:
        """Tell whether a conflict is one at `valid_at`, and at some time from `unexpired_at` on."""
        if self.valid_at is not None and not group.verdict(self.valid_at, EVERYWHERE).is_conflict():
            return False
        if (now := self.unexpired_at) is None or all(span.end > now for span in group.spans):
            return True
        left = [span.during(max(span.start, now), span.end) for span in group.spans if span.end > now]
        return Verdict(left, group.decisions, group.multi_valued).is_conflict()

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
                and self.predicate in (None, *rules.names(key.namespace).of("predicate", key.predicate))
                for key in {claim.key for claim in conflict.candidates}
                for subject in rules.names(key.namespace).of("subject", key.subject)
            )
            and (
                self.since is None
                or to_datetime(self.since) <= max(c.recorded_at for c in conflict.candidates)
            )
            and (self.source is None or canonical(self.source) in source_names(log, conflict.candidates))
        )


def source_names(log: Log, claims: Iterable[Claim]) -> set[object]:
    """Return the ids and the `actor_id`s of the sources behind some claims."""
    evidence = log.entries({bytes.fromhex(each) for claim in claims for each in claim.evidence_ids})
    cited = log.entries({target for entry in evidence for target in entry.header.targets(Role.CITES)})
    sources = [entry for entry in cited if entry.header.kind == SOURCE]
    actors = {canonical(entry.content().actor_id) for entry in sources if entry.body is not None}
    return {*actors, *(entry.id.hex() for entry in sources)}


def build_query(
    namespace: object,
    subject: object,
    status: object,
    conflict_class: object,
    source: object,
    predicate: object = None,
    since: object = None,
    valid_at: object = None,
    unexpired_at: int | None = None,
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
        optional_name(namespace, "namespace"),
        optional_name(subject, "subject"),
        statuses,
        None if conflict_class is None else ConflictClass(conflict_class),
        clean_optional_text(source, "source"),
        optional_name(predicate, "predicate"),
        to_optional_micros(since, "since"),
        to_optional_micros(valid_at, "valid_at"),
        unexpired_at,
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
