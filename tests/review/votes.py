"""Memories in which named sources vote."""

from statefuse import Memory


class Voting(Memory):
    def vote(self, subject, predicate="p", namespace="n", **values):
        """Claim each source's value, each time under a new record of the source. Return the ids."""
        ids = {}
        with self.batch():
            for name, value in values.items():
                evidence = self.add_evidence("seen", source_id=self.add_source("site", actor_id=name))
                ids[name] = self.add_claim(namespace, subject, predicate, value, evidence_ids=[evidence])
        return ids

    def pick(self, claim_id, **options):
        key = self.op(claim_id).record.key
        return self.resolve(self.get(*key).conflicts[0], select=claim_id, **options)
