"""Writing staged claims to a memory, in batches, each claim only once."""

from statefuse.formats._arguments import PROGRESS_EVERY, Progress
from statefuse.formats._staging import Stage, StagedClaim
from statefuse.memory import Memory
from statefuse.ops._limits import MAX_BATCH_BYTES, MAX_BATCH_OPS
from statefuse.ops._times import ValidityInterval

# The same for every file, so that one site in two files counts as one source.
_SOURCE_TYPE = "import"
_SYSTEM = "statefuse"
# More than an op takes beside its content and its author's name.
_OP_OVERHEAD = 400


class Loader:
    """One run of an import. A claim commits with its evidence, so its key alone tells whether it is done."""

    def __init__(self, memory: Memory, stage: Stage, file_name: str) -> None:
        self._memory = memory
        self._stage = stage
        self._file_name = file_name
        self._key = f"import:{stage.digest}"
        self._op_overhead = _OP_OVERHEAD + len(f"{memory.replica_id}{file_name}".encode())
        self._source_numbers: dict[str, int] = {}
        self._source_ids: dict[str, str] = {}

    def run(self, progress: Progress | None) -> int:
        """Write the claims that are not written yet, and return how many those were."""
        added, total = 0, self._stage.count
        claims = iter(self._stage)
        staged = next(claims, None)
        while staged:
            with self._memory.batch():
                ops = size = 0
                while staged:
                    ops += (needed := self._ops_for(staged))
                    size += staged.size + needed * self._op_overhead
                    if ops > MAX_BATCH_OPS or size > MAX_BATCH_BYTES:
                        break
                    if progress and not staged.ordinal % PROGRESS_EVERY:
                        progress(staged.ordinal, total)
                    added += self._write(staged)
                    staged = next(claims, None)
        if progress:
            progress(total, total)
        return added

    def _ops_for(self, staged: StagedClaim) -> int:
        citations = staged.claim.citations
        sources = sum(name is not None and name not in self._source_ids for name, _ in citations)
        return 1 + len(citations) + sources

    def _write(self, staged: StagedClaim) -> bool:
        claim, key = staged.claim, f"{self._key}:claim:{staged.ordinal}"
        for name, _ in claim.citations:  # Also of rows already done, so that every run numbers them alike.
            if name is not None:
                self._source_numbers.setdefault(name, len(self._source_numbers))
        if self._memory.written(key):
            return False
        pointer = f"{self._file_name}:{staged.place}"
        evidence_ids = [
            self._memory.add_evidence(pointer, content, source_id=self._source_id(name))
            for name, content in claim.citations
        ]
        has_validity = claim.valid_from or claim.valid_until
        self._memory.add_claim(
            claim.namespace,
            claim.subject,
            claim.predicate,
            claim.value,
            confidence=claim.confidence,
            evidence_ids=evidence_ids,
            kind=claim.kind,
            context=claim.context or None,
            validity=ValidityInterval(claim.valid_from, claim.valid_until) if has_validity else None,
            labels=claim.labels or None,
            metadata=claim.metadata or None,
            idempotency_key=key,
        )
        return True

    def _source_id(self, name: str | None) -> str | None:
        if name is None:
            return None
        if name not in self._source_ids:
            key = f"{self._key}:source:{self._source_numbers[name]}"
            self._source_ids[name] = self._memory.add_source(
                _SOURCE_TYPE, actor_id=name, system=_SYSTEM, idempotency_key=key
            )
        return self._source_ids[name]
