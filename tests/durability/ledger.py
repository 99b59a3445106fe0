"""What the simulation knows apart from the replicas, and what it demands of them."""

from statefuse import Claim, Erasure, Memory, Retraction
from tests.upkeep.looking import active_ids, picture, traces


class Ledger:
    def __init__(self):
        self.originals = {}  # Every op, as its author stored it.
        self.batches = []  # The ids of each write, per namespace.
        self.owed = set()  # Ops that every replica must hold in the end.
        self.silences = {}  # What each op replaces, retracts or erases.
        self.erasures = {}
        self.keys = {}  # Of each claim.
        self.claimed = {}  # (key, value) of each claim and value retraction.
        self.markers = {}  # The text that only this op holds.
        self.quotes = {}

    def written(self, replica, returned, *, acknowledged):
        """Take in one write, whose calls `returned` some ids, though its commit may have crashed."""
        new = {op.op_id: op for op in replica.memory.ops() if op.op_id not in replica.held}
        if acknowledged or new:
            assert returned <= new.keys() | replica.held, "a write is there only in part"
        self.originals |= new
        self.owed |= new.keys()
        for namespace in {op.namespace for op in new.values()} - {None}:
            batch = {op_id for op_id, op in new.items() if op.namespace == namespace}
            assert {new[op_id].batch_size for op_id in batch} == {len(batch)}
            self.batches.append(batch)
        for op_id, op in new.items():
            match record := op.record:
                case Claim():
                    self.keys[op_id] = record.key
                    self.claimed[op_id] = record.key, record.value
                    self.silences[op_id] = set(record.replaces)
                case Retraction():
                    self.claimed[op_id] = record.key, record.value
                    self.silences[op_id] = set(record.retracts)
                case Erasure():
                    self.erasures[op_id] = self.silences[op_id] = set(record.erases)

    def check(self, replica):
        """Demand what must hold at every moment."""
        held = {op_id.hex() for op_id in replica.memory.store.ids(b"", b"\xff", 10**6)}
        assert held >= replica.held, f"{replica.name} lost ops"
        assert held <= self.originals.keys(), f"{replica.name} holds ops that nobody wrote"
        replica.held = held
        assert all(batch <= held or batch.isdisjoint(held) for batch in self.batches), "a batch shows in part"
        assert not (revived := active_ids(replica.memory) & self._silenced(held)), f"{revived} revived"

    def excuse_what_nobody_holds(self, replicas):
        """A restore loses what the restored replica alone held."""
        self.owed &= set().union(*(replica.held for replica in replicas))

    def check_converged(self, replicas):
        held = replicas[0].held
        for replica in replicas:
            assert replica.held >= self.owed, f"{replica.name} lacks acknowledged writes"
            assert replica.held == held
            # An op may wait for ever if a restore took away the only good copy of it.
            assert [each for each in replica.memory.quarantine() if each.op_id in self.owed] == []
            replica.memory.drop_quarantine()

        # It has every body from the start, and has seen no fault and no compaction.
        witness = Memory()
        witness.commit_batch([op for op_id, op in self.originals.items() if op_id in held])
        expected = picture(witness)
        assert active_ids(witness) >= self._untouched_claims(held), "a claim was silenced"
        for replica in replicas:
            assert picture(replica.memory) == expected, f"{replica.name} differs"
            assert (report := replica.memory.verify()).ok, report
            self.check_erased(replica)

    def check_erased(self, replica):
        """Demand that all that the replica's erasures cover is gone from its ops and its files."""
        erased = set().union(*(ids for op_id, ids in self.erasures.items() if op_id in replica.held))
        erased |= {op_id for op_id, quoted in self.quotes.items() if quoted & erased}
        assert [op for op in replica.memory.ops() if op.op_id in erased and op.body is not None] == []
        if replica.path:
            assert traces(replica.path, *(self.markers[each] for each in erased & self.markers.keys())) == []

    def _silenced(self, held):
        return set().union(*(targets for op_id, targets in self.silences.items() if op_id in held))

    def _untouched_claims(self, held):
        retracted = {self.claimed[op_id] for op_id in (held & self.claimed.keys()) - self.keys.keys()}
        standing = (held & self.keys.keys()) - self._silenced(held)
        return {op_id for op_id in standing if self.claimed[op_id] not in retracted}
