"""A cluster that suffers everything at once, driven by one seed."""

from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from random import Random
from unittest.mock import patch

from statefuse import CompactedError, SyncError
from tests.durability.author import NAMESPACES, Author
from tests.durability.erasing import Erasing
from tests.durability.faults import Crash, Lost, Network, crashing, sync_as_a_client
from tests.durability.ledger import Ledger
from tests.durability.replica import Branch, Replica
from tests.upkeep.looking import active_ids, picture

_STEPS = 90
_MOST_REPLICAS = 7


def simulate(seed, folder):
    """Run one seed to convergence, and return how often each thing happened."""
    with ExitStack() as stack:
        stack.enter_context(patch("os.urandom", Random(f"ids {seed}").randbytes))
        stack.enter_context(patch("os.fsync"))
        # These logs are short, so bring within their reach what a long one would meet.
        stack.enter_context(patch("statefuse.sync._receiver._WORTH_RECONCILING", 20))
        stack.enter_context(patch("statefuse.reads._index.SAVE_EVERY", 10))
        simulation = Simulation(Random(seed), folder)
        stack.callback(simulation.close)
        for _ in range(_STEPS):
            simulation.step()
        simulation.heal()
        simulation.tally["runs with erasure"] = int(simulation.tally["erased ops"] > 0)
        return simulation.tally


class Simulation:
    def __init__(self, random, folder):
        self.tally = Counter()
        self._random = random
        self._folder = folder
        self._ledger = Ledger()
        self._network = Network(random, self.tally)
        self._cut_off = []
        self._replicas = []
        for suffix in ".db", ".jsonl", None, *random.choices([".db", ".jsonl", None], k=2):
            self._join(f"r{len(self._replicas)}", suffix and self._new_path(suffix))
        self._hub = self._replicas[2]  # It is in memory, and so never goes back to a backup.
        self._devices = [
            Replica(f"device-{name}", path, 0, follows=[name])
            for name, path in zip(NAMESPACES, random.sample([None, folder / "device.jsonl"], 2), strict=True)
        ]
        self._erasings = []

    def step(self):
        anywhere = {self._write: 22, self._batch: 10, self._roll_back: 4, self._erase: 6, self._retry: 2}
        on_replicas = {
            self._compact: 5,
            self._branch: 5,
            self._pull: 25,
            self._sync: 10,
            self._partition: 3,
            self._restart: 2,
            self._back_up: 5,
            self._restore: 8,
            self._copy: 4,
        }
        replica = self._random.choice(self._replicas + self._devices)
        if replica.follows:
            weights = anywhere | {self._follow: 40, self._compact: 3}
        elif replica.branch and self._random.random() < 0.5:
            replica, weights = replica.branch, anywhere | {self._pull: 10, self._merge: 5}
        else:
            weights = anywhere | on_replicas
        (action,) = self._random.choices(list(weights), list(weights.values()))
        action(replica)
        self._check(replica)

    def _check(self, replica):
        for log in (replica.parent or replica).logs():
            self._ledger.check(log)

    def heal(self):
        """With no more faults, two rounds through any one replica must level them all."""
        for replica in self._replicas:
            if replica.branch:
                self._merge(replica.branch)
        for device in self._devices:
            self._follow(device)
        hub, *others = self._random.sample(self._replicas, len(self._replicas))
        for replica in others * 2:
            replica.memory.sync(hub.memory)
        for replica in self._replicas:
            self._ledger.check(replica)
        self._ledger.check_converged(self._replicas)
        for device in self._devices:
            self._follow(device)
            own = {op_id for op_id in hub.held if self._ledger.headers[op_id].namespace in device.follows}
            assert own <= device.held and active_ids(device.memory) == active_ids(hub.memory) & own
        self.tally.update(f"{self._ledger.headers[op_id].kind} ops" for op_id in hub.held)
        self.tally["ops"] += len(hub.held)
        self.tally["erased ops"] += len(self._ledger.erased(hub.held))

    def close(self):
        for replica in self._replicas + self._devices:
            replica.memory.close()

    def _join(self, name, path):
        self._replicas.append(replica := Replica(name, path, self._random.choice([0, 0, 5, -3600, 10**9])))
        self._check(replica)

    def _new_path(self, suffix):
        return self._folder / f"{len(self._replicas)}{suffix}"

    def _attempt(self, replica, name, work):
        """Do some work that the replica may crash in, and return whether it finished."""
        replica = replica.parent or replica
        doomed = replica.path and self._random.random() < 0.25
        self.tally[name] += 1
        try:
            with crashing(replica.memory.store, self._random) if doomed else nullcontext():
                work()
        except Crash:
            self.tally["crashes"] += 1
            replica.restart(crashed=True)
            return False
        return True

    def _author(self, replica, name, write, author=None):
        """Make a write, and return the ids of its ops."""
        author = author or Author(replica, self._ledger, self._random)
        finished = self._attempt(replica, name, lambda: write(author))
        new = self._ledger.written(replica, author.returned, acknowledged=finished)
        for branch in replica.logs()[1:]:
            self._ledger.written(branch, set(), acknowledged=False)
        self._check(replica)
        return new

    def _write(self, replica):
        self._author(replica, "writes", Author.single)

    def _batch(self, replica):
        self._author(replica, "batches", Author.batch)

    def _erase(self, replica):
        author = Author(replica, self._ledger, self._random)
        erasing = Erasing(replica, self._ledger, author)
        erasing.judge(self._author(replica, "erasures", lambda _: erasing.run(), author))
        self._erasings += [] if replica.parent else [erasing]

    def _retry(self, _):
        """The ledger knows of no op that a retry writes, so the next check would find one."""
        self.tally["retried erasures"] += sum(each.retry() for each in self._erasings)

    def _roll_back(self, replica):
        self._author(replica, "rollbacks", Author.roll_back)

    def _branch(self, replica):
        with suppress(CompactedError):
            at = self._random.choice([None, self._random.randint(0, len(replica.held))])
            replica.branch = replica.branch or Branch(replica, at)
            self.tally["branches"] += 1

    def _merge(self, branch):
        branch.parent.memory.sync_from(branch.memory)
        self._check(branch)
        self._ledger.check_erased(branch.parent)
        self.tally["merges"] += 1

    def _follow(self, device):
        limited = device.follows[0] == NAMESPACES[0]
        with self._sparing_others(self._hub, device.follows):
            sync_as_a_client(device, self._hub, limited=limited)
        self.tally["syncs by a limited token" if limited else "syncs by a filter"] += 1
        for each in device, self._hub:
            self._check(each)
            self._ledger.check_erased(each)

    @contextmanager
    def _sparing_others(self, replica, namespaces):
        """Demand that a sync of some namespaces leaves the others' evidence."""
        is_fair = namespaces and not replica.memory.quarantine()  # An earlier sync may yet take effect.
        before = self._ledger.evidence_in_use(replica, outside=namespaces) if is_fair else set()
        yield
        assert not before or before <= self._ledger.evidence_in_use(replica, outside=namespaces)

    def _compact(self, replica):
        before = picture(replica.memory)
        evidence = self._random.random() < 0.6
        new = self._author(replica, "compactions", lambda author: author.memory.compact(evidence=evidence))
        assert picture(replica.memory)[:2] == before[:2]
        assert (evidence and new) or replica.memory.status().digest == before[2].digest
        freed = set().union(*(self._ledger.erasures[each] for each in new))
        for op in (op for log in replica.logs() for op in log.memory.ops() if op.body and op.kind == "claim"):
            assert freed.isdisjoint(op.record.evidence_ids), "evidence in use was freed"
        self.tally["freed evidence"] += len(freed)

    def _pull(self, replica):
        limits = self._random.choice([{}, {"max_ops": self._random.randint(1, 12)}, {"max_bytes": 1500}])
        self._exchange(replica, "pulls", replica.memory.sync_from, limits)

    def _sync(self, replica):
        self._exchange(replica, "syncs", replica.memory.sync, {})

    def _exchange(self, replica, name, call, limits):
        side = (replica.parent or replica) in self._cut_off
        peers = [each for each in self._replicas if each is not replica and (each in self._cut_off) == side]
        if not peers:
            return
        peer = self._random.choice(peers)
        namespaces = [self._random.choice(NAMESPACES)] if self._random.random() < 0.15 else None
        reports, late = [], self._network.late_replies

        def exchange():
            with self._network.between(replica, peer), suppress(Lost, SyncError):
                reports.append(call(peer.memory, namespaces=namespaces, **limits))

        # A parent hands every erasure on to its branch, whatever the branch's own sync is limited to.
        with (
            self._sparing_others(replica, None if replica.parent else namespaces),
            self._sparing_others(peer, namespaces),
        ):
            self._attempt(replica, name, exchange)
        self._check(peer)
        if reports and not reports[0].has_more and namespaces is None and late == self._network.late_replies:
            self._ledger.check(replica)
            assert replica.held >= peer.held, "a finished pull skipped ops"

    def _partition(self, _):
        self._cut_off = self._random.sample(self._replicas, self._random.randrange(3))
        self.tally["partitions"] += bool(self._cut_off)

    def _restart(self, replica):
        if replica.path:
            replica.restart(crashed=False)

    def _back_up(self, replica):
        if replica.path:
            replica.back_up()

    def _restore(self, replica):
        if replica.backups:
            replica.restore(self._random.choice(replica.backups))
            for log in replica.logs():
                log.held = set()
            self._check(replica)
            everywhere = [log for each in self._replicas + self._devices for log in each.logs()]
            self._ledger.excuse_what_nobody_holds(everywhere)
            self.tally["restores"] += 1
            for _ in range(2):  # Write past where its peers' cursors are.
                self._batch(replica)
                self._ledger.check(replica)
        else:
            self._back_up(replica)

    def _copy(self, replica):
        if replica.path and len(self._replicas) < _MOST_REPLICAS:
            replica.copy_file_to(path := self._new_path(replica.path.suffix))
            self._join(replica.name, path)
            assert self._replicas[-1].held == replica.held
            self.tally["copied files"] += 1
