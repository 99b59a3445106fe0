"""Stores with one plausible mistake each, and the check of the contract that must catch it."""

from contextlib import nullcontext

from msgspec.structs import replace

from statefuse import InMemoryStore as Good
from statefuse import JsonlStore
from statefuse.stores import NEVER, Head
from statefuse.testing import OpStoreContract

CHECKS = {}


def broken(name, method, check, *, on_disk=False, **promises):
    """Define `Test_<name>`: the contract on a store whose method `name`, if it is given, is `method`."""
    store = type("Broken", (JsonlStore if on_disk else Good,), {name: method} if method else {})

    def open_store(self, folder):
        return store(folder / "log.jsonl") if on_disk else store()

    globals()[f"Test_{name}"] = type(
        f"Test_{name}", (OpStoreContract,), {"open_store": open_store, **promises}
    )
    CHECKS[name] = f"test_{check}"


broken("log_id", b"the same for all", "two_stores_have_their_own_log_id_and_rows")
broken("location", property(lambda s: str(s.head())), "log_id_and_location_do_not_change_with_writes")
broken("head", lambda s: Head(Good.head(s).position, 0), "stripping_begins_a_generation_with_no_checkpoints")
broken(
    "row_at",
    lambda s, at: (row := Good.row_at(s, at)) and row._replace(signature=None),
    "row_at_gives_every_field_as_written",
)
broken("rows", lambda s, ids: [r for i in ids for r in Good.rows(s, [i])], "rows_gives_each_held_id_once")
broken(
    "positions",
    lambda s, ids: Good.positions(s, list(ids)[:65_535]),
    "lookups_take_more_items_than_a_sql_statement",
)
broken(
    "outline",
    lambda s, *span: sorted(Good.outline(s, *span), key=lambda each: each.id),
    "outline_is_a_range_in_log_order",
)
broken("tangled", Good.outline, "tangled_is_what_could_be_in_a_conflict")
broken("counts", lambda s, _, upto: Good.counts(s, 0, upto), "counts_are_by_kind_within_a_range")
broken(
    "on_topics",
    lambda s, topics, after, kind=None: Good.on_topics(s, topics, after - 1, kind),
    "on_topics_leaves_out_what_has_ended",
)
broken(
    "topics",
    lambda s, *query: sorted(Good.topics(s, *query), key=str.casefold),
    "topics_are_distinct_and_in_code_point_order",
)
broken(
    "linking",
    lambda s, ids, _, kinds=None: Good.linking(s, ids, NEVER, kinds),
    "linking_gives_each_row_once_up_to_a_position",
)
broken(
    "links",
    lambda s: (link for link in Good.links(s) if s.positions([link[0]])),
    "links_are_all_that_were_written",
)
broken(
    "with_idempotency",
    lambda s, key: Good.with_idempotency(s, key)[:1],
    "with_idempotency_gives_all_in_log_order",
)
broken(
    "ids",
    lambda s, low, high, limit: Good.ids(s, low, high + b"\0", limit),
    "ids_are_a_half_open_range_in_byte_order",
)
broken("last_id", lambda s, before: Good.last_id(s, before + b"\0"), "last_id_is_the_greatest_below_a_bound")
broken(
    "notes",
    lambda s, space, start, limit: Good.notes(s, space, start + b"\0", limit),
    "notes_are_listed_by_space_in_byte_order",
)
broken("transaction", lambda s: nullcontext(), "a_transaction_keeps_other_writers_out")
broken(
    "write",
    lambda s, commit: Good.write(s, replace(commit, stripped=[])),
    "a_stripped_row_loses_only_its_body_and_topic",
)
broken("scrub", lambda s: True, "erased_content_is_in_no_file_and_does_not_return", on_disk=True)
broken(
    "checkpoint",
    lambda s, slot, head_only=False: Good.checkpoint(s, slot),
    "a_checkpoint_is_replaced_whole_in_its_own_slot",
)
broken(
    "save_checkpoint",
    lambda s, slot, rows, generation, _: Good.save_checkpoint(s, slot, rows, generation, None),
    "a_checkpoint_is_changed_only_over_its_own_head",
)
broken("close", lambda s: None, "a_closed_store_refuses_work_and_can_be_closed_again")
broken("forgetful", None, "everything_is_there_after_reopening", durable=True)
broken("one_writer", None, "a_transaction_keeps_other_writers_out", on_disk=True, several_writers=True)
