"""The checks of a store under a `Memory`."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from msgspec.structs import replace

from statefuse.errors import OpCollisionError
from statefuse.memory import Memory
from statefuse.stores import OpStore
from statefuse.testing._harness import Harness, Opener

_KEY = "project", "launch", "deadline"


class ReplicaChecks(Harness):
    """A replica on the store behaves as any other."""

    def test_a_conflict_is_found_resolved_and_reopened(self, store: OpStore) -> None:
        memory, peer = Memory(store), Memory()
        april = memory.add_claim(*_KEY, "April")
        peer.add_claim(*_KEY, "May")
        (conflict,) = memory.sync(peer).new_conflicts
        assert sorted(memory.get(*_KEY).values) == ["April", "May"]

        memory.resolve(conflict, select=april)
        assert (memory.get(*_KEY).value, memory.conflicts()) == ("April", [])
        memory.retract_claim(april)
        assert [each.status.value for each in memory.conflicts()] == ["reopened"]
        memory.sync(peer)
        assert memory.status() == peer.status()
        assert memory.verify().problems == []

    def test_a_batch_shows_whole_or_not_at_all(self, store: OpStore) -> None:
        memory = Memory(store)
        with pytest.raises(ZeroDivisionError), memory.batch():
            memory.add_claim(*_KEY, "April")
            raise ZeroDivisionError
        with memory.batch():
            written = [memory.add_claim(*_KEY, "May"), memory.add_claim(*_KEY, "June")]
            assert store.head().position == 0
        assert [op.op_id for op in memory.ops()] == written

    def test_append_adds_an_op_once_and_refuses_other_content(self, store: OpStore) -> None:
        writer = Memory()
        op = writer.op(writer.add_claim(*_KEY, "April"))
        assert [store.append(op), store.append(op)] == [True, False]
        with pytest.raises(OpCollisionError):
            store.append(replace(op, body=bytes(20)))
        assert list(Memory(store).ops()) == [op]

    def test_awkward_and_large_values_pass_through_unchanged(self, store: OpStore) -> None:
        writer, onward = Memory(), Memory()
        values = ["a\0b", "\U0001f680\u2028\r\n'\"\\", [1, 1.5, 2**64 - 1, {"": None}], "x" * 2_000_000]
        for index, value in enumerate(values):
            writer.add_claim("lab%_", "é" * 400, str(index), value, confidence=1)
        (memory := Memory(store)).sync_from(writer)
        onward.sync_from(memory)
        assert list(onward.ops()) == list(writer.ops())
        assert [memory.get("lab%_", "é" * 400, str(index)).value for index in range(4)] == values

    def test_a_view_stays_where_it_was_taken(self, store: OpStore) -> None:
        memory = Memory(store)
        memory.add_claim(*_KEY, "April")
        state = memory.materialize()
        memory.update_claim(*_KEY, "May")
        assert [claim.value for claims in state.active_claims_by_key.values() for claim in claims] == [
            "April"
        ]

    def test_concurrent_writers_lose_nothing_and_share_keys(self, store: OpStore, rival: OpStore) -> None:
        def work(memory: Memory) -> set[str]:
            shared = memory.add_claim(*_KEY, "April", idempotency_key="once")
            return {shared, *(memory.add_claim(*_KEY, number) for number in range(5))}

        with ThreadPoolExecutor(4) as pool:
            written = set[str]().union(*pool.map(work, [Memory(store), Memory(rival)] * 2))
        assert len(written) == 21
        assert [each.position for each in store.outline(0, 99)] == list(range(1, 22))
        assert {op.op_id for op in Memory(rival).ops()} == written

    def test_erased_content_is_in_no_file_and_does_not_return(self, store: OpStore, tmp_path: Path) -> None:
        memory, stale = Memory(store), Memory()
        claim = stale.add_claim("project", "MARKER", "is", "MARKER")
        memory.sync_from(stale)
        assert memory.erase(claim_ids=[claim]).scrubbed
        memory.commit_batch(stale.ops())
        assert memory.get("project", "MARKER", "is").claims == []
        files = filter(Path.is_file, tmp_path.rglob("*"))
        assert [file.name for file in files if b"MARKER" in file.read_bytes()] == []

    def test_a_replica_carries_on_after_reopening(self, reopen: Opener, store: OpStore) -> None:
        peer = Memory()
        peer.add_claim(*_KEY, "May")
        with Memory(store, replica_id="a") as memory:
            april = memory.add_claim(*_KEY, "April", idempotency_key="once")
            memory.sync_from(peer)
            before = memory.status(), memory.conflicts()

        memory = Memory(reopen())
        assert (memory.status(), memory.conflicts()) == before
        assert (memory.replica_id, memory.add_claim(*_KEY, "April", idempotency_key="once")) == ("a", april)
        assert memory.sync_from(peer).duplicates == 0
