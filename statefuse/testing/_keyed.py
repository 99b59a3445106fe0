"""The suite for an adapter that is built on `KeyedMemory`."""

from typing import Any

import pytest

from statefuse.access import Policy
from statefuse.errors import ConflictError
from statefuse.memory import Memory
from statefuse.policy import add_labels


class KeyedMemoryContract:
    """The tests of a framework's key-value memory. Subclass it under a name that starts with `Test`.

    Override `open`, `put` and `get`, and `delete` if the framework can.
    """

    def open(self, memory: Memory, **options: Any) -> Any:
        """Return the adapter. The options are `on_conflict`, `policy` and `caller`."""
        raise NotImplementedError("override open")

    def put(self, adapter: Any, key: str, text: str) -> None:
        """Set a key, by the framework's own call."""
        raise NotImplementedError("override put")

    def get(self, adapter: Any, key: str) -> Any:
        """Return a key's text, or its mark as the framework is given it, or None if it has no value."""
        raise NotImplementedError("override get")

    def delete(self, adapter: Any, key: str) -> None:
        """Delete a key."""
        pytest.skip("the framework cannot delete")

    def _disputed(self) -> Memory:
        here, there = Memory(replica_id="here"), Memory(replica_id="there")
        self.put(self.open(here), "seat", "aisle")
        self.put(self.open(there), "seat", "window")
        here.sync(there)
        return here

    def test_any_key_reads_back_on_a_peer(self) -> None:
        keys = ["a", "A", "%41", "a/b", "a b.c", "line\nbreak", "\u00e9", "e\u0301"]
        here, there = Memory(), Memory()
        for key in keys:
            self.put(self.open(here), key, f"of {key!a}")
        there.sync(here)
        assert [self.get(self.open(there), key) for key in keys] == [f"of {key!a}" for key in keys]
        assert self.get(self.open(there), "other") is None

    def test_overwriting_is_no_dispute(self) -> None:
        adapter = self.open(memory := Memory())
        self.put(adapter, "seat", "aisle")
        self.put(adapter, "seat", "window")
        assert (self.get(adapter, "seat"), memory.conflicts()) == ("window", [])

    def test_a_dispute_is_marked_and_a_write_changes_only_this_side(self) -> None:
        adapter = self.open(self._disputed(), on_conflict="mark")
        assert all(each in str(self.get(adapter, "seat")) for each in ("disputed", "aisle", "window"))
        self.put(adapter, "seat", "middle")
        assert all(each in str(self.get(adapter, "seat")) for each in ("disputed", "middle", "window"))

    def test_a_dispute_can_raise(self) -> None:
        with pytest.raises(ConflictError):
            self.get(self.open(self._disputed(), on_conflict="raise"), "seat")

    def test_a_resolution_ends_a_dispute(self) -> None:
        (conflict,) = (memory := self._disputed()).conflicts()
        memory.resolve(
            conflict, select=next(c.claim_id for c in conflict.candidates if c.replica_id == "there")
        )
        assert self.get(self.open(memory, on_conflict="raise"), "seat") == "window"

    def test_deleting_takes_all_sides(self) -> None:
        self.delete(adapter := self.open(memory := self._disputed()), "seat")
        assert (self.get(adapter, "seat"), memory.conflicts()) == (None, [])

    def test_a_policy_hides_what_it_denies(self) -> None:
        self.put(self.open(memory := Memory()), "code", "4711")
        add_labels(
            memory, [op.op_id for op in memory.ops() if op.kind == "claim"], ["secret"], actor_id="lead"
        )
        policy = Policy("rules: [{labels: [secret], action: deny, except: [root]}]")
        assert self.get(self.open(memory, policy=policy, caller="bot"), "code") is None
        assert self.get(self.open(memory, policy=policy, caller="root"), "code") == "4711"
