"""Changes to the SQL schema since its first form. Add to the end of the list, and never edit a step."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

FIRST_FORMAT = 1
LATER_OPS_FORMAT = 2  # The same tables, with ops of format 2 in them. So a step that breaks must take 3.


class Migration(NamedTuple):
    """One step. Its number is its place in the list, from 1.

    Attributes:
        statements: By dialect. They must be able to run in a transaction.
        format: The store's format after it. While that stays the same, earlier releases still open the
            store, and this one must work without the step, as a role or a file may not allow it.
    """

    statements: Mapping[str, Sequence[str]]
    format: int


# As triggers, so that the writes of earlier releases are heard too.
_NOTIFY = (
    """
    CREATE FUNCTION statefuse_notify() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        PERFORM pg_notify('statefuse_' || relnamespace, '') FROM pg_class WHERE oid = TG_RELID;
        RETURN NULL;
    END $$
    """,
    "CREATE TRIGGER statefuse_notify AFTER INSERT ON statefuse_ops EXECUTE FUNCTION statefuse_notify()",
    "CREATE TRIGGER statefuse_notify AFTER UPDATE ON statefuse_log EXECUTE FUNCTION statefuse_notify()",
)

# What compaction and erasure look for. A query must spell the condition out for the index to serve it.
IS_DEAD_CLAIM = "ended_at < 4611686018427387904 AND kind = 'claim' AND body IS NOT NULL"
_UPKEEP_INDEXES = (
    f"CREATE INDEX IF NOT EXISTS statefuse_dead_claims ON statefuse_ops (ended_at) WHERE {IS_DEAD_CLAIM}",
    "CREATE INDEX IF NOT EXISTS statefuse_topicless ON statefuse_ops (kind, position) WHERE topic IS NULL",
)

MIGRATIONS = [
    Migration({"postgresql+psycopg": _NOTIFY}, format=1),
    Migration({"postgresql+psycopg": _UPKEEP_INDEXES, "sqlite": _UPKEEP_INDEXES}, format=1),
]

Run = Callable[[str], list[Any]]


def newest_format() -> int:
    """Return the format that this release writes."""
    return MIGRATIONS[-1].format


def steps_for(dialect: str) -> dict[int, Sequence[str]]:
    """Return by number the steps that a dialect has."""
    numbered = enumerate(MIGRATIONS, 1)
    return {number: each.statements[dialect] for number, each in numbered if dialect in each.statements}


def pending(run: Run, dialect: str) -> list[int]:
    """Return the steps that a store lacks. It may have others, from a later release."""
    steps = steps_for(dialect)
    done = run("SELECT number FROM statefuse_migrations") if steps else []
    return [number for number in steps if (number,) not in done]


def migrate(run: Run, dialect: str) -> None:
    """Take the pending steps, in a transaction that keeps other writers out."""
    if steps := steps_for(dialect):
        run("CREATE TABLE IF NOT EXISTS statefuse_migrations (number INTEGER PRIMARY KEY)")
    for number in pending(run, dialect):
        for statement in *steps[number], f"INSERT INTO statefuse_migrations VALUES ({number})":
            run(statement)
    run(f"UPDATE statefuse_log SET format = {newest_format()} WHERE format < {newest_format()}")
