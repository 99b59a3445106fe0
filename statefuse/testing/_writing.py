"""The checks of commits, transactions, notes, checkpoints and a store's life."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import sleep

import pytest

from statefuse.errors import StoreError
from statefuse.log import NEVER, Commit
from statefuse.stores import OpStore
from statefuse.testing._harness import Harness, Opener
from statefuse.testing._reading import Log
from statefuse.testing._sample import (
    DATE,
    KEY_HASH,
    LINKED,
    LONE,
    RULE,
    SHARED,
    outline_of,
    places,
    write,
    write_sample,
)

_SAVED = {"": b"head", "a": b"1", "b": b"2"}


class WritingChecks(Harness):
    """A store makes the changes that it is asked to, and keeps them."""

    def test_two_stores_have_their_own_log_id_and_rows(
        self, store: OpStore, log: Log, tmp_path: Path
    ) -> None:
        (folder := tmp_path / "other").mkdir()
        with self.open_store(folder) as other:
            assert other.log_id != store.log_id
            assert other.head().position == 0

    def test_log_id_and_location_do_not_change_with_writes(self, store: OpStore) -> None:
        log_id, location = store.log_id, store.location
        assert log_id and location
        write_sample(store)
        assert (store.log_id, store.location) == (log_id, location)

    def test_appends_keep_the_generation(self, store: OpStore) -> None:
        generation = store.head().generation
        write_sample(store)
        write(store, notes={("cursor", b"k"): b"v"})
        assert store.head() == (12, generation)

    def test_a_stripped_row_loses_only_its_body_and_topic(self, store: OpStore, log: Log) -> None:
        write(store, stripped=[log[3].id, log[6].id], scrub=True)
        stripped = log[3]._replace(topic=None, body=None)
        assert store.rows([stripped.id]) == store.with_idempotency(KEY_HASH)[:1] == [stripped]
        assert store.outline(2, 3) == [outline_of(stripped)]
        assert places(store.linking([log[2].id], NEVER)) == [3, 5]
        assert places(store.on_topics([DATE, LINKED], 0)) == [5, 8]
        assert places(store.tangled(0, 12)) == [5, 7, 8, 9, 10, 11]
        assert sorted(store.topics("", 9)) == [RULE, DATE, LONE, SHARED]
        assert store.counts(2, 6) == {"claim": (4, 2)}

    def test_a_scrub_leaves_the_log_and_the_notes(self, store: OpStore, log: Log) -> None:
        write(store, stripped=[log[3].id], scrub=True, notes={("cursor", b"k"): b"v"})
        log[3], log_id = log[3]._replace(topic=None, body=None), store.log_id
        assert store.scrub()
        assert store.scrub()
        assert {position: store.row_at(position) for position in log} == log
        assert (store.log_id, store.note("cursor", b"k"), store.inspect()) == (log_id, b"v", [])

    def test_notes_are_listed_by_space_in_byte_order(self, store: OpStore) -> None:
        keys = [b"", b"\0", b"a", b"a\0", b"\xff"]
        write(store, notes={("cursor", key): key + b"\0" for key in reversed(keys)} | {("other", b"b"): b"x"})
        assert store.notes("cursor", b"", 9) == [(key, key + b"\0") for key in keys]
        assert [key for key, _ in store.notes("cursor", b"a", 2)] == [b"a", b"a\0"]
        assert store.note("cursor", b"b") is None

    def test_notes_can_be_replaced_and_deleted(self, store: OpStore) -> None:
        write(store, notes={("cursor", b"a"): b"1", ("cursor", b"b"): b"2"})
        write(store, notes={("cursor", b"a"): b"", ("cursor", b"b"): None, ("cursor", b"c"): None})
        assert store.notes("cursor", b"", 9) == [(b"a", b"")]

    def test_transactions_nest(self, store: OpStore) -> None:
        with store.transaction():
            write(store, notes={("cursor", b"k"): b"v"})
        assert store.note("cursor", b"k") == b"v"

    def test_a_transaction_that_raises_lets_the_next_one_in(self, store: OpStore, rival: OpStore) -> None:
        with pytest.raises(ZeroDivisionError), store.transaction():
            raise ZeroDivisionError
        with ThreadPoolExecutor(1) as pool:
            pool.submit(write, rival, notes={("cursor", b"k"): b"v"}).result()
        assert store.note("cursor", b"k") == b"v"

    def test_a_transaction_keeps_other_writers_out(self, store: OpStore, rival: OpStore) -> None:
        def add_one(writer: OpStore) -> None:
            with writer.transaction():
                tally = writer.note("cursor", b"tally") or b""
                sleep(0.005)  # Long enough for a writer that is not kept out to read the same.
                writer.write(Commit(notes={("cursor", b"tally"): tally + b"|"}))

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(add_one, [store, rival] * 4))
        assert store.note("cursor", b"tally") == b"|" * 8

    def test_a_checkpoint_is_replaced_whole_in_its_own_slot(self, store: OpStore, log: Log) -> None:
        generation = store.head().generation
        assert store.checkpoint("one") == store.checkpoint("one", head_only=True) == {}
        assert store.save_checkpoint("one", _SAVED, generation, None)
        assert store.save_checkpoint("two", _SAVED, generation, None)
        assert store.save_checkpoint("one", {"": b"new", DATE: b"\0", "b": None}, generation, None)
        assert (store.checkpoint("one"), store.checkpoint("two")) == ({"": b"new", DATE: b"\0"}, _SAVED)
        assert store.checkpoint("one", head_only=True) == {"": b"new"}

    def test_a_checkpoint_is_changed_only_over_its_own_head(self, store: OpStore, log: Log) -> None:
        generation = store.head().generation
        assert not store.save_checkpoint("one", _SAVED, generation, b"head")
        assert store.save_checkpoint("one", _SAVED, generation, None)
        assert store.save_checkpoint("one", {"": b"new", "a": None, "c": b"3"}, generation, b"head")
        assert not store.save_checkpoint("one", {"": b"late"}, generation, b"head")
        store.checkpoint("one").clear()  # The caller's own copy.
        assert store.checkpoint("one") == {"": b"new", "b": b"2", "c": b"3"}

    def test_stripping_begins_a_generation_with_no_checkpoints(self, store: OpStore, log: Log) -> None:
        generation = store.head().generation
        assert store.save_checkpoint("one", _SAVED, generation, None)
        write(store, stripped=[log[3].id], scrub=True)
        assert store.head().generation != generation
        assert not store.save_checkpoint("one", _SAVED, generation, None)
        assert store.checkpoint("one") == {}

    def test_a_closed_store_refuses_work_and_can_be_closed_again(self, store: OpStore) -> None:
        store.close()
        store.close()
        with pytest.raises(StoreError):
            store.head()
        with pytest.raises(StoreError):
            write(store, notes={("cursor", b"k"): b"v"})

    def test_everything_is_there_after_reopening(self, reopen: Opener, store: OpStore, log: Log) -> None:
        write(store, notes={("cursor", b"a"): b"1", ("cursor", b"b"): b"2"})
        write(store, notes={("cursor", b"b"): None})
        assert store.save_checkpoint("one", _SAVED, store.head().generation, None)
        before = store.log_id, store.location, sorted(store.links())
        store.close()

        store = reopen()
        assert (store.log_id, store.location, sorted(store.links())) == before
        assert {position: store.row_at(position) for position in log} == log
        assert (store.notes("cursor", b"", 9), store.checkpoint("one")) == ([(b"a", b"1")], _SAVED)

    @pytest.mark.parametrize("scrubbed", [False, True])
    def test_stripping_holds_after_reopening(
        self, reopen: Opener, store: OpStore, log: Log, scrubbed: bool
    ) -> None:
        assert store.save_checkpoint("one", _SAVED, store.head().generation, None)
        write(store, stripped=[log[3].id], scrub=True)
        assert not scrubbed or store.scrub()
        store.close()

        store = reopen()
        log[3] = log[3]._replace(topic=None, body=None)
        assert {position: store.row_at(position) for position in log} == log
        assert store.checkpoint("one") == {}

    def test_a_store_that_is_open_sees_what_another_commits(self, reopen: Opener, store: OpStore) -> None:
        reader = reopen()
        assert reader.head().position == 0
        log = write_sample(store)
        assert (reader.log_id, reader.row_at(12)) == (store.log_id, log[12])

        generation = reader.head().generation
        write(store, stripped=[log[3].id], scrub=True, notes={("cursor", b"k"): b"v"})
        assert store.scrub()
        assert reader.head().generation != generation
        assert reader.row_at(3) == log[3]._replace(topic=None, body=None)
        assert reader.note("cursor", b"k") == b"v"
