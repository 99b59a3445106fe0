"""Writing an import's ops in batches, and the import that only adds."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from hashlib import sha256
from itertools import chain, islice
from typing import Any, NamedTuple

from statefuse.formats._arguments import PROGRESS_EVERY
from statefuse.formats._parsing import ParsedClaim
from statefuse.formats._report import MAX_CHANGES, RecordChange
from statefuse.formats._staging import Stage, StagedClaim, canonical_bytes
from statefuse.log import Snapshot
from statefuse.memory import Memory
from statefuse.ops import ClaimKey, Link, Role, hash_idempotency_key, key_topic, rule_topic
from statefuse.ops.kinds import EVIDENCE, SOURCE, ClaimBody, EvidenceBody, SourceBody
from statefuse.session import session_of
from statefuse.values import MAX_BATCH_BYTES, MAX_BATCH_OPS, Progress, to_optional_micros
from statefuse.writes import Draft, declare_predicate, put_claim

SYSTEM = "statefuse"
# More than an op takes beside its content and its author's name.
_OP_OVERHEAD = 500


class WriteChunk(NamedTuple):
    """Some ops that commit together: at most how many, about how large, and what writes them."""

    ops: int
    size: int
    write: Callable[[Draft], object]


def run_steps(
    memory: Memory,
    rules: Collection[tuple[str, str]],
    steps: Iterable[WriteChunk],
    total: int,
    progress: Progress | None,
) -> None:
    """Declare some predicates many-valued, then take the steps, in one batch if they fit."""
    overhead = _OP_OVERHEAD + len(memory.replica_id.encode())
    # What cannot be one batch anyway goes in smaller ones, which take less memory.
    limit = MAX_BATCH_OPS if total <= MAX_BATCH_OPS // 2 else MAX_BATCH_OPS // 4
    declarations = (WriteChunk(1, 2000, partial(_declare, *each)) for each in rules)
    numbered = enumerate(chain(declarations, steps), -len(rules))
    done, step = next(numbered, (0, None))
    while step:
        # In a batch the transaction takes no lock until it commits, so other writers go on meanwhile.
        with memory.batch(), session_of(memory).transaction() as draft:
            ops = size = 0
            while step:
                ops, size = ops + step.ops, size + step.size + step.ops * overhead
                if ops > step.ops and (ops > limit or size > MAX_BATCH_BYTES):
                    break
                if progress and done >= 0 and not done % PROGRESS_EVERY:
                    progress(done, total)
                step.write(draft)
                done, step = next(numbered, (0, None))
    if progress:
        progress(total, total)


def _declare(namespace: str, predicate: str, draft: Draft) -> None:
    log = draft.log()
    if not log.live(
        draft.rules(log).spellings(rule_topic(namespace, predicate))
    ):  # Someone's own rule stays.
        declare_predicate(draft, namespace, predicate, True, None, None)


class Citer:
    """Writes claims' evidence, and each source once. `find` gives a name's key hash, and its op if any."""

    def __init__(self, find: Callable[[Draft, str], tuple[bytes, bytes | None]]) -> None:
        self._find = find
        self._source_ids: dict[str, bytes] = {}

    def ops_for(self, claim: ParsedClaim) -> int:
        """Return at most how many ops a claim takes."""
        return 1 + sum(1 + (name is not None and name not in self._source_ids) for name, _ in claim.citations)

    def cite(self, draft: Draft, staged: StagedClaim, also: tuple[Link, ...] = ()) -> tuple[Link, ...]:
        """Write a claim's evidence, and return the links to it."""
        links = []
        for name, content in staged.claim.citations:
            source = () if name is None else ((Role.CITES.value, self._source_id(draft, name)),)
            evidence_id = draft.add(EVIDENCE, None, EvidenceBody(staged.pointer, content), source + also)
            links.append((Role.CITES.value, bytes.fromhex(evidence_id)))
        return tuple(links)

    def _source_id(self, draft: Draft, name: str) -> bytes:
        if name not in self._source_ids:
            key_hash, held = self._find(draft, name)
            # The same for every file, so that one site in two files counts as one source.
            body = SourceBody("import", name, SYSTEM)
            self._source_ids[name] = held or bytes.fromhex(draft.add(SOURCE, None, body, (), key_hash))
        return self._source_ids[name]


def body_of(claim: ParsedClaim) -> ClaimBody:
    """Return what a claim's op says."""
    return ClaimBody(
        claim.subject,
        claim.predicate,
        claim.value,
        claim.confidence,
        claim.kind,
        claim.context or None,
        to_optional_micros(claim.valid_from, "valid_from"),
        to_optional_micros(claim.valid_until, "valid_until"),
        tuple(claim.labels),
        claim.metadata or None,
    )


def key_of(claim: ParsedClaim) -> ClaimKey:
    """Return what a claim is about."""
    return ClaimKey(claim.namespace, claim.subject, claim.predicate)


def has_earlier_version(log: Snapshot, stage: Stage) -> bool:
    """Tell whether some of the first claims' keys already have evidence from a file of the same name."""

    def file_of(pointer: str) -> str:
        return re.split("[:#]", pointer)[0]

    files = {key_topic(*key_of(each.claim)): file_of(each.pointer) for each in islice(stage, 50)}
    cited = {target for claim in log.live(files) for target in claim.header.targets(Role.CITES)}
    evidence = [each for each in log.entries(cited) if each.header.kind == EVIDENCE and each.body]
    return not {file_of(each.content().pointer) for each in evidence}.isdisjoint(files.values())


class Addition:
    """An import with no snapshot name. It is known by a digest of its claims, and a claim by its number."""

    def __init__(self, log: Snapshot, stage: Stage, source: str | None) -> None:
        self._log, self._stage = log, stage
        self._hash = sha256(b"" if source is None else canonical_bytes(source))
        self._source_numbers: dict[str, int] = {}
        self._citer = Citer(self._find_source)
        self._added = 0
        self._changes: list[RecordChange] = []

    def take(self, claim: ParsedClaim, pointer: str) -> None:
        """Note the next claim of the input."""
        self._stage.add(claim, pointer)
        self._hash.update(canonical_bytes(claim))
        for name, _ in claim.citations:
            if name is not None:
                self._source_numbers.setdefault(name, len(self._source_numbers))

    def plan(self, *, force: bool, dry_run: bool) -> list[str]:
        """Get ready to write, and return warnings."""
        self._key, self.total = f"import:{self._hash.hexdigest()}", self._stage.count
        for staged in self._stage if dry_run else ():
            if not self._log.store.with_idempotency(self._key_hash("claim", staged.ordinal)):
                self._added += 1
                if len(self._changes) < MAX_CHANGES:
                    self._changes.append(RecordChange("add", key_of(staged.claim), staged.claim.value))
        if self._log.store.with_idempotency(self._key_hash("claim", 0)):
            return []
        warning = (
            "another version of this was imported before, and with no snapshot name all its rows are added "
            "again; to keep a changing source in step, import it with --snapshot NAME"
        )
        return [warning] if has_earlier_version(self._log, self._stage) else []

    def steps(self) -> Iterator[WriteChunk]:
        """Yield a step for each claim. It commits with its evidence, so its key tells whether it is done."""
        for staged in self._stage:
            yield WriteChunk(self._citer.ops_for(staged.claim), staged.size, partial(self._write, staged))

    def outcome(self) -> dict[str, Any]:
        """Return the fields of the report."""
        return {"claims": self._added, "already_imported": self.total - self._added, "changes": self._changes}

    def _write(self, staged: StagedClaim, draft: Draft) -> None:
        if not draft.written_with(key_hash := self._key_hash("claim", staged.ordinal)):
            links = self._citer.cite(draft, staged)
            put_claim(draft, staged.claim.namespace, body_of(staged.claim), [], links, key_hash)
            self._added += 1

    def _find_source(self, draft: Draft, name: str) -> tuple[bytes, bytes | None]:
        key_hash = self._key_hash("source", self._source_numbers[name])
        return key_hash, next((each.id for each in draft.written_with(key_hash)), None)

    def _key_hash(self, kind: str, number: int) -> bytes:
        return hash_idempotency_key(f"{self._key}:{kind}:{number}")
