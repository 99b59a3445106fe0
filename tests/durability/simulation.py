"""A cluster that suffers everything at once, driven by one seed."""

from collections import Counter
from contextlib import ExitStack, nullcontext, suppress
from random import Random
from unittest.mock import patch

from statefuse import SyncError
from tests.durability.author import NAMESPACES, Author
from tests.durability.faults import Crash, Lost, Network, crashing
from tests.durability.ledger import Ledger
from tests.durability.replica import Replica
from tests.upkeep.looking import picture

_STEPS = 70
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

    def step(self):
        weights = {
            self._write: 25,
            self._batch: 10,
            self._erase: 3,
            self._compact: 4,
            self._pull: 25,
            self._sync: 10,
            self._partition: 3,
            self._restart: 2,
            self._back_up: 5,
            self._restore: 8,
            self._copy: 2,
        }
        (action,) = self._random.choices(list(weights), list(weights.values()))
        action(replica := self._random.choice(self._replicas))
        self._ledger.check(replica)

    def heal(self):
        """With no more faults, two rounds through any one replica must level them all."""
        hub, *others = self._random.sample(self._replicas, len(self._replicas))
        for replica in others * 2:
            replica.memory.sync(hub.memory)
        for replica in self._replicas:
            self._ledger.check(replica)
        self._ledger.check_converged(self._replicas)
        self.tally["ops"] += len(hub.held)

    def close(self):
        for replica in self._replicas:
            replica.memory.close()

    def _join(self, name, path):
        self._replicas.append(replica := Replica(name, path, self._random.choice([0, 0, 5, -3600, 10**9])))
        self._ledger.check(replica)

    def _new_path(self, suffix):
        return self._folder / f"{len(self._replicas)}{suffix}"

    def _attempt(self, replica, name, work):
        """Do some work that the replica may crash in, and return whether it finished."""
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

    def _author(self, replica, name, write):
        author = Author(replica, self._ledger, self._random)
        finished = self._attempt(replica, name, lambda: write(author))
        self._ledger.written(replica, author.returned, acknowledged=finished)

    def _write(self, replica):
        self._author(replica, "writes", Author.single)

    def _batch(self, replica):
        self._author(replica, "batches", Author.batch)

    def _erase(self, replica):
        self._author(replica, "erasures", Author.erase)
        self._ledger.check(replica)
        self._ledger.check_erased(replica)

    def _compact(self, replica):
        before = picture(replica.memory)
        self._attempt(replica, "compactions", replica.memory.compact)
        assert picture(replica.memory)[:2] == before[:2]
        assert replica.memory.status().digest == before[2].digest

    def _pull(self, replica):
        limits = self._random.choice([{}, {"max_ops": self._random.randint(1, 12)}, {"max_bytes": 1500}])
        self._exchange(replica, "pulls", replica.memory.sync_from, limits)

    def _sync(self, replica):
        self._exchange(replica, "syncs", replica.memory.sync, {})

    def _exchange(self, replica, name, call, limits):
        side = replica in self._cut_off
        peers = [each for each in self._replicas if each is not replica and (each in self._cut_off) == side]
        if not peers:
            return
        peer = self._random.choice(peers)
        namespaces = [self._random.choice(NAMESPACES)] if self._random.random() < 0.15 else None
        reports, late = [], self._network.late_replies

        def exchange():
            with self._network.between(replica, peer), suppress(Lost, SyncError):
                reports.append(call(peer.memory, namespaces=namespaces, **limits))

        self._attempt(replica, name, exchange)
        self._ledger.check(peer)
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
            replica.held = set()
            self._ledger.check(replica)
            self._ledger.excuse_what_nobody_holds(self._replicas)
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
