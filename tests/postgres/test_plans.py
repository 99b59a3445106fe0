"""A lookup reads a few pages of a large log, whatever the planner knows of it."""

from statefuse.stores import NEVER
from statefuse.stores._postgres import PostgresStore

ROWS = 100_000

# About 2,500 pages of rows and 400 or more for each large index. One row in 100 is a retraction.
FILL = f"""
    INSERT INTO statefuse_ops
    SELECT n, int8send(n), CASE WHEN mod(n, 100) = 0 THEN 'retraction' ELSE 'claim' END,
        'topic ' || n, {NEVER}, mod(n, 100) > 0, CASE WHEN mod(n, 2) = 0 THEN int8send(n) END,
        '', n, 1, NULL, '', repeat('x', 100)::bytea
    FROM generate_series(%(low)s::bigint, %(high)s) AS n
"""
LINK = "INSERT INTO statefuse_links SELECT id, kind, position FROM statefuse_ops WHERE position >= %(low)s"
PAGES = """
    SELECT sum(pg_stat_get_xact_blocks_fetched(oid)) FROM pg_class
    WHERE relnamespace = current_schema()::regnamespace
"""

IDS = [number.to_bytes(8, "big") for number in range(50_000, 50_010)]
TOPICS = [f"topic {number}" for number in range(50_000, 50_010)]
LOOKUPS = {
    "head": lambda store: store.head(),
    "row_at": lambda store: store.row_at(50_000),
    "rows": lambda store: store.rows(IDS),
    "ops": lambda store: store.ops(IDS * 2),
    "positions": lambda store: store.positions(IDS),
    "outline": lambda store: store.outline(50_000, 50_010),
    "tangled": lambda store: store.tangled(50_000, 50_010),
    "counts": lambda store: store.counts(50_000, 50_010),
    "on_topic": lambda store: store.on_topics(TOPICS[:1], 0),
    "on_topics": lambda store: store.on_topics(TOPICS, ROWS),
    "on_topics_of_kind": lambda store: store.on_topics(TOPICS, 0, "retraction"),
    "topics": lambda store: store.topics(TOPICS[0], 16),
    "topics_of_kind": lambda store: store.topics(TOPICS[0], 16, "retraction"),
    "linking": lambda store: store.linking(IDS * 2, ROWS),
    "linking_of_kind": lambda store: store.linking(IDS, ROWS, ["retraction"]),
    "with_idempotency": lambda store: store.with_idempotency(IDS[0]),
    "ids": lambda store: store.ids(IDS[0], b"\xff", 10),
    "last_id": lambda store: store.last_id(IDS[0]),
}


def costly(store):
    """Return the lookups that read over 150 pages, at first or once the server has settled on a plan."""
    found = {}
    for name, lookup in LOOKUPS.items():
        with store.transaction():
            for _ in range(15):
                before = store._run(PAGES)[0][0]
                assert lookup(store)
                if (pages := store._run(PAGES)[0][0] - before) > 150:
                    found[name] = int(pages)
                    break
    return found


def test_lookups_use_the_indexes_at_100_000_rows(postgres_url, admin):
    with PostgresStore(postgres_url) as early:
        admin.execute("ALTER TABLE statefuse_ops SET (autovacuum_enabled = false)")
        admin.execute("ALTER TABLE statefuse_links SET (autovacuum_enabled = false)")
        for lookup in [*LOOKUPS.values()] * 15:  # Plans for an empty log must not stick.
            lookup(early)
        for low in range(1, ROWS, 10_000):
            for sql in FILL, LINK:
                admin.execute(sql, {"low": low, "high": low + 9_999})
        assert costly(early) == {}
        with PostgresStore(postgres_url) as late:
            assert costly(late) == {}
            admin.execute("ANALYZE statefuse_ops, statefuse_links")
            assert costly(late) == {}


def test_indexes_leave_out_the_rows_that_they_are_not_for(memory, admin):
    sql = """
        SELECT indexrelid::regclass::text FROM pg_index
        WHERE indrelid = 'statefuse_ops'::regclass AND indpred IS NOT NULL ORDER BY 1
    """
    partial = [name for (name,) in admin.execute(sql)]
    assert partial == [
        "statefuse_by_idempotency",
        "statefuse_by_kind",
        "statefuse_by_topic",
        "statefuse_dead_claims",
        "statefuse_topicless",
    ]
