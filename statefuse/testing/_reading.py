"""The checks of the methods that find rows. Numbers are positions in the sample log."""

from statefuse.log import NEVER, Row
from statefuse.ops import ID_BYTES, Op, Role
from statefuse.ops.kinds import ClaimBody
from statefuse.stores import OpStore
from statefuse.testing._harness import Harness
from statefuse.testing._sample import (
    ABSENT,
    DATE,
    KEY_HASH,
    LINKED,
    LONE,
    RULE,
    SHARED,
    append,
    entry,
    outline_of,
    places,
)

Log = dict[int, Row]

_LOWEST, _HIGHEST = bytes(ID_BYTES), b"\xff" * ID_BYTES


class ReadingChecks(Harness):
    """A store gives back the rows that it was given."""

    def test_a_new_store_is_empty(self, store: OpStore) -> None:
        assert store.head().position == 0
        assert (store.row_at(1), store.last_id(_HIGHEST)) == (None, None)
        assert store.outline(0, 9) == store.tangled(0, 9) == []
        assert store.counts(0, 9) == {}
        assert store.topics("", 9) == []
        assert list(store.links()) == []

    def test_head_is_the_last_position(self, store: OpStore, log: Log) -> None:
        assert store.head().position == 12

    def test_row_at_gives_every_field_as_written(self, store: OpStore, log: Log) -> None:
        assert {position: store.row_at(position) for position in log} == log
        assert [store.row_at(position) for position in (0, 13, NEVER)] == [None] * 3

    def test_rows_gives_each_held_id_once(self, store: OpStore, log: Log) -> None:
        assert sorted(store.rows([log[10].id, ABSENT, log[3].id, log[10].id])) == [log[3], log[10]]
        assert store.rows([]) == []

    def test_ops_are_the_bytes_of_each_held_id_once(self, store: OpStore, log: Log) -> None:
        found = store.ops([log[10].id, ABSENT, log[10].id])
        assert found == [Op(log[10].id, log[10].header, log[10].body, 2, log[10].signature)]
        assert store.ops([]) == []

    def test_positions_leaves_out_ids_that_are_not_held(self, store: OpStore, log: Log) -> None:
        assert store.positions({log[10].id, ABSENT, log[1].id}) == {log[1].id: 1, log[10].id: 10}
        assert store.positions([]) == {}

    def test_outline_is_a_range_in_log_order(self, store: OpStore, log: Log) -> None:
        assert store.outline(8, 11) == [outline_of(log[position]) for position in (9, 10, 11)]
        assert store.outline(0, NEVER) == list(map(outline_of, log.values()))
        assert store.outline(4, 4) == store.outline(12, 20) == []

    def test_tangled_is_what_could_be_in_a_conflict(self, store: OpStore, log: Log) -> None:
        assert places(store.tangled(0, 12)) == [3, 5, 6, 7, 8, 9, 10, 11]
        assert store.tangled(5, 6) == [outline_of(log[6])]
        assert store.tangled(9, 10) == [outline_of(log[10])]

    def test_counts_are_by_kind_within_a_range(self, store: OpStore, log: Log) -> None:
        assert store.counts(1, 8) == {"evidence": (1, 0), "claim": (4, 4), "retraction": (2, 1)}
        assert store.counts(11, NEVER) == {"receipt": (1, 0)}

    def test_on_topics_leaves_out_what_has_ended(self, store: OpStore, log: Log) -> None:
        found = [places(store.on_topics([DATE, LINKED, DATE], ended_after)) for ended_after in (0, 4, 5, 7)]
        assert found == [[3, 5, 6, 8], [3, 5, 6, 8], [5, 6, 8], [5, 8]]
        assert store.on_topics([LONE], NEVER - 1) == [log[4]]

    def test_on_topics_can_keep_to_one_kind(self, store: OpStore, log: Log) -> None:
        assert places(store.on_topics([DATE, RULE], 0, "claim")) == [3, 5]
        assert places(store.on_topics([DATE, RULE], 12, "claim")) == [5]
        assert places(store.on_topics([DATE, RULE], 12, "retraction")) == [8]

    def test_on_topics_matches_whole_and_exactly(self, store: OpStore, log: Log) -> None:
        assert store.on_topics([DATE.lower(), DATE[:-1], DATE + " ", "%"], 0) == store.on_topics([], 0) == []

    def test_topics_are_distinct_and_in_code_point_order(self, store: OpStore, log: Log) -> None:
        topics = store.topics("", 9)
        assert (topics if store.sorts_topics else sorted(topics)) == [RULE, DATE, LONE, LINKED, SHARED]
        assert store.topics(topics[1], 2) == topics[2:4]
        assert store.topics("", 9, "retraction") == [DATE]
        assert store.topics(DATE, 9, "retraction") == store.topics("", 9, "receipt") == []

    def test_linking_gives_each_row_once_up_to_a_position(self, store: OpStore, log: Log) -> None:
        targets = [log[2].id, log[3].id, log[6].id]
        assert [places(store.linking(targets, upto)) for upto in (2, 4, 5, NEVER)] == [
            [],
            [3],
            [3, 5],
            [3, 5, 7],
        ]
        assert store.linking([ABSENT], 12) == [log[12]]
        assert store.linking([], 12) == []

    def test_linking_can_keep_to_some_kinds(self, store: OpStore, log: Log) -> None:
        targets = [log[1].id, log[2].id, log[6].id]
        assert places(store.linking(targets, 12, ["evidence", "retraction"])) == [2, 7]
        assert store.linking(targets, 12, []) == []

    def test_links_are_all_that_were_written(self, store: OpStore, log: Log) -> None:
        held = [(1, 2), (2, 3), (2, 5), (3, 5), (6, 7)]
        expected = [(log[target].id, log[position].kind, position) for target, position in held]
        assert sorted(store.links()) == sorted([*expected, (ABSENT, "receipt", 12)])

    def test_with_idempotency_gives_all_in_log_order(self, store: OpStore, log: Log) -> None:
        assert store.with_idempotency(KEY_HASH) == [log[3], log[11]]
        assert store.with_idempotency(bytes(len(KEY_HASH))) == []

    def test_ids_are_a_half_open_range_in_byte_order(self, store: OpStore, log: Log) -> None:
        assert store.ids(_LOWEST, _HIGHEST, 3) == [log[10].id, log[11].id, log[1].id]
        assert store.ids(log[2].id, log[4].id, 9) == [log[2].id, log[3].id]
        assert store.ids(log[2].id[:8], log[4].id[:8], 9) == [log[2].id, log[3].id]
        assert store.ids(log[4].id, log[2].id, 9) == []

    def test_last_id_is_the_greatest_below_a_bound(self, store: OpStore, log: Log) -> None:
        bounds = _HIGHEST, log[1].id, log[5].id[:8], log[10].id
        assert list(map(store.last_id, bounds)) == [log[12].id, log[11].id, log[4].id, None]

    def test_lookups_take_more_items_than_a_sql_statement(self, store: OpStore) -> None:
        targets = [number.to_bytes(ID_BYTES, "big") for number in range(70_000)]
        claims = (entry(n, "claim", ClaimBody(f"s{n}", "p", 1), (Role.SAW, targets[n])) for n in range(600))
        rows = append(store, *claims)[::2]
        ids = [row.id for row in rows]
        for asked in ids, targets + ids:
            assert store.positions(asked) == {row.id: row.position for row in rows}
            assert sorted(store.rows(asked)) == rows
            assert sorted(op.id for op in store.ops(asked)) == ids
        assert sorted(store.on_topics([row.topic or "" for row in rows], 0)) == rows
        assert sorted(store.linking(targets[:600:2], NEVER)) == rows
