"""What the simulation knows apart from the replicas, and what it demands of them."""

import re

from statefuse import Alias, Claim, Erasure, Memory, Retraction, Source
from statefuse.ops._codec import decode_header
from statefuse.ops._header import Role
from tests.upkeep.looking import active_ids, picture, traces

_SECRET = re.compile(rb"secret-[0-9a-f]{16}")


class Ledger:
    def __init__(self):
        self.originals = {}  # Every op, as its author stored it.
        self.batches = []  # The ids of each write, per namespace.
        self.owed = set()  # Ops that every replica must hold in the end.
        self.silences = {}  # What each op replaces, retracts or erases.
        self.erasures = {}
        self.keys = {}  # Of each claim.
        self.claimed = {}  # (key, value) of each claim and value retraction.
        self.paired = {}  # The two subjects of each alias of subjects.
        self.headers = {}
        self._links = {}
        self.actors = {}  # Of each source.
        self.holders = {}  # The ops that hold each secret. A rollback makes copies.
        self.about = {}  # The ops whose erasure must take each secret along.
        self.condemning = []  # For each erasure of a subject or a namespace, a test of what it asked for.
        self.picked = set()  # What was erased by id or by source.

    def links(self, op_id, role):
        return self._links.get((op_id, role), frozenset())

    def subject_of(self, op_id):
        """Return (namespace, subject) of a claim, a retraction or a supersession."""
        key, _ = self.claimed.get(op_id, (None, None))
        kind = self.headers[op_id].kind
        ended = sorted(
            self.links(op_id, {"retraction": Role.RETRACTS, "supersession": Role.QUOTES}.get(kind))
        )
        return tuple(key[:2]) if key else self.subject_of(ended[0]) if ended else None

    def written(self, replica, returned, *, acknowledged):
        """Take in one write, whose calls `returned` some ids, though its commit may have crashed."""
        new = {op.op_id: op for op in replica.memory.ops() if op.op_id not in self.originals}
        if acknowledged or new:
            assert returned <= new.keys() | replica.held, "a write is there only in part"
        self.originals |= new
        # What has no namespace leaves a device only if the namespace needs it.
        self.owed |= {op_id for op_id, op in new.items() if op.namespace or not replica.follows}
        for namespace in {op.namespace for op in new.values()} - {None}:
            batch = {op_id for op_id, op in new.items() if op.namespace == namespace}
            assert {new[op_id].batch_size for op_id in batch} == {len(batch)}
            self.batches.append(batch)
        for op_id, op in new.items():
            self.headers[op_id] = decode_header(op.header)
            for role, target in self.headers[op_id].links:
                self._links.setdefault((op_id, role), set()).add(target.hex())
            self.silences[op_id] = self.links(op_id, Role.REPLACES) | self.links(op_id, Role.RETRACTS)
            for secret in _SECRET.findall(op.body or b""):
                self.holders.setdefault(secret.decode(), set()).add(op_id)
            match record := op.record:
                case Source():
                    self.actors[op_id] = record.actor_id
                case Claim():
                    self.keys[op_id] = record.key
                    self.claimed[op_id] = record.key, record.value
                case Retraction():
                    self.claimed[op_id] = record.key, record.value
                case Alias(kind="subject"):
                    self.paired[op_id] = {record.name, record.to}
                case Erasure():
                    self.erasures[op_id] = self.silences[op_id] = set(record.erases)
        return new.keys()

    def check(self, replica):
        """Demand what must hold at every moment."""
        held = {op_id.hex() for op_id in replica.memory.store.ids(b"", b"\xff", 10**6)}
        assert held >= replica.held, f"{replica.name} lost ops"
        assert held <= self.originals.keys(), f"{replica.name} holds ops that nobody wrote"
        replica.held = held
        assert all(batch <= held or batch.isdisjoint(held) for batch in self.batches), "a batch shows in part"
        assert not (revived := active_ids(replica.memory) & self._silenced(held)), f"{revived} revived"
        bare = {op.op_id for op in replica.memory.ops() if op.body is None} - self.erased(held)
        assert bare <= self._silenced(held) & self.keys.keys(), f"{replica.name} lost content unasked"

    def erased(self, held):
        """Return the ops that the erasures among some ops cover."""
        if not (listed := self._listed(held)):
            return set()
        return {
            op_id
            for op_id, header in self.headers.items()
            if any((header.namespace, each) in listed for each in (op_id, *self.links(op_id, Role.QUOTES)))
        }

    def _listed(self, held):
        erasures = held & self.erasures.keys()
        return {(self.headers[each].namespace, target) for each in erasures for target in self.erasures[each]}

    def evidence_in_use(self, replica, *, outside=()):
        """Return the readable evidence that readable claims cite from outside some namespaces."""
        readable = {op.op_id for op in replica.memory.ops() if op.body is not None}
        claims = (each for each in readable & self.keys.keys() if self.headers[each].namespace not in outside)
        return readable & set().union(*(self.links(each, Role.CITES) for each in claims))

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

    def check_erased(self, replica, *, files=True):
        """Demand that the text which the replica's erasures cover is in no op, history or file of its own."""
        erased, listed = self.erased(replica.held), self._listed(replica.held)
        secrets = {
            secret
            for secret, holders in self.holders.items()
            if holders <= erased
            or holders & erased & self.keys.keys()
            or any(
                (self.headers[op].namespace, each) in listed for op in holders for each in self.about[secret]
            )
        }
        for log in replica.logs():
            shown = [op.body or b"" for op in log.memory.ops()]
            keys = {self.keys[each] for each in erased & self.keys.keys()}
            shown += (op.body or b"" for key in keys for op in log.memory.history(*key))
            assert not secrets & {each.decode() for each in _SECRET.findall(b" ".join(shown))}
        if replica.path and files:
            assert traces(replica.path, *secrets) == []

    def _silenced(self, held):
        return self.erased(held).union(*(self.silences[op_id] for op_id in held))

    def _untouched_claims(self, held):
        retracted = {self.claimed[op_id] for op_id in (held & self.claimed.keys()) - self.keys.keys()}
        joined = {self.headers[op_id].namespace for op_id in held if self.headers[op_id].kind == "alias"}
        ended = (self.links(each, Role.QUOTES) for each in held if self.headers[each].kind == "supersession")
        standing = (held & self.keys.keys()) - self._silenced(held).union(*ended)

        def is_covered(key, value):
            same = (other for other, its in retracted if other and its == value)
            return any(other == key or (other[0] == key[0] and key[0] in joined) for other in same)

        return {op_id for op_id in standing if not is_covered(*self.claimed[op_id])}
