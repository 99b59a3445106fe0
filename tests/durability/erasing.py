"""Random erasures, judged by what the ledger knows: all that was asked for goes, and nothing else."""

from statefuse import OpCollisionError
from statefuse.ops._header import Role


class Erasing:
    """One call of `erase`. Make it before the call, as it notes what the replica could see."""

    def __init__(self, replica, ledger, author):
        self._replica, self._ledger, self._author = replica, ledger, author
        known = [ledger.keys[each] for each in author.held("claim") if each in ledger.keys]
        namespace, subject, _ = known[0] if known else author.key()
        (self.terms,) = author.random.choices(
            [
                {"claim_ids": author.held("claim", 2)},
                {"namespace": namespace, "subject": subject},
                {"namespace": namespace},
                {"source": "informant"},
            ],
            [4, 6, 1, 1],
        )
        self._key = author.secret() if author.random.random() < 0.3 else None
        self._report = None
        self._names = author.names(namespace, subject)
        logs = replica.logs()
        self._seen = set().union(*(each.held for each in logs))
        self._readable = {op.op_id for each in logs for op in each.memory.ops() if op.body is not None}

    def run(self):
        self._report = self._replica.memory.erase(**self.terms, reason="asked to", idempotency_key=self._key)
        self._author.returned.update(self._report.erasure_ids)

    def judge(self, new):
        """Judge the erasures among the `new` ops, which the ledger has taken in."""
        ledger, replica = self._ledger, self._replica
        listed = set().union(*(ledger.erasures.get(each, ()) for each in new))
        asked = {op_id for op_id in ledger.headers if self._is_asked_for(op_id)}
        if "namespace" in self.terms:
            ledger.condemning.append(self._is_asked_for)
        else:
            ledger.picked |= listed
        erased = ledger.erased(replica.held)
        originals = set().union(*(ledger.links(each, Role.RESTORES) for each in asked))
        asked |= originals  # A copy that a rollback wrote goes with its original.
        for op_id in listed - asked:
            assert self._goes_along(op_id, erased), f"{ledger.headers[op_id].kind} {op_id} went unasked"
        if not self._report:
            return

        left = {each for each in self._seen if self._is_asked_for(each)} - erased
        assert not (missed := set(filter(self._can_be_found, left))), f"{missed} outlived {self.terms}"
        if "subject" in self.terms:
            assert self._report.names == (sorted(self._names) if len(self._names) > 1 else [])
        assert self._report.scrubbed or replica.parent
        ledger.check_erased(replica, files=self._report.scrubbed)

    def retry(self):
        """Call again with the same key, perhaps much later. It must change nothing."""
        memory, options = self._replica.memory, {"reason": "asked to", "idempotency_key": self._key}
        if self._key and self._report and self._replica.held.issuperset(self._report.erasure_ids):
            assert memory.erase(**self.terms, **options).erasure_ids == self._report.erasure_ids
            try:
                memory.erase(namespace="work", subject="nobody", **options)
            except OpCollisionError:
                return True
            raise AssertionError("a key was taken for another subject")
        return False

    def _is_asked_for(self, op_id):
        ledger, header = self._ledger, self._ledger.headers[op_id]
        match self.terms:
            case {"claim_ids": ids}:
                return op_id in ids
            case {"source": actor}:
                cited = ledger.links(op_id, Role.CITES) if header.kind in ("claim", "evidence") else ()
                return ledger.actors.get(op_id) == actor or any(map(self._is_asked_for, cited))
            case {"namespace": namespace, "subject": _}:
                named = ledger.paired.get(op_id) or set((ledger.subject_of(op_id) or ())[1:])
                return header.namespace == namespace and bool(named & self._names)
            case {"namespace": namespace}:
                return header.namespace == namespace and header.kind not in (
                    "erasure",
                    "predicate_rule",
                    "namespace_rule",
                )

    def _goes_along(self, op_id, erased):
        ledger = self._ledger
        if ledger.headers[op_id].kind == "evidence":
            citing = {each for each in ledger.headers if op_id in ledger.links(each, Role.CITES)}
            return citing & erased and citing & self._seen <= ledger.erased(self._all_held())
        is_leftover = op_id not in self._readable and any(was_asked(op_id) for was_asked in ledger.condemning)
        return is_leftover or ledger.links(op_id, Role.QUOTES) & erased

    def _all_held(self):
        return set().union(*(each.held for each in self._replica.logs()))

    def _can_be_found(self, op_id):
        """The two limits that the manual states."""
        ledger = self._ledger
        if "source" in self.terms:  # An erased source has lost its name.
            cited = ledger.links(op_id, Role.CITES) & self._seen
            return op_id in self._readable if op_id in ledger.actors else any(map(self._is_named, cited))
        if op_id in self._readable or "subject" not in self.terms:
            return True
        # It is compacted, and what ended it may have been erased by id.
        enders = (each for each in self._seen if op_id in ledger.silences.get(each, ()))
        return any(
            self._can_be_found(each) and not ledger.picked & {each, *ledger.links(each, Role.QUOTES)}
            for each in enders
            if each not in ledger.erasures
        )

    def _is_named(self, op_id):
        return self._is_asked_for(op_id) and self._can_be_found(op_id)
