"""One sync with a folder: take the new files, add what it lacks, then erase and pack."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator

from statefuse._collections import chunks, grouped
from statefuse.log import EMPTY_DIGEST, Backend, Snapshot, by_weight, windows, without_erased
from statefuse.ops import SEPARATOR, Op, Role
from statefuse.stores import losses_of
from statefuse.sync._filtering import headers_of, sparing, taken_by
from statefuse.sync._folder import FolderFiles, Page, size_of
from statefuse.sync._folder_index import FileNote, FolderIndex, joined
from statefuse.sync._messages import RUN, UNIT, Browse, Offer, pack, unpack, unpack_ids
from statefuse.sync._receiver import PAGE_BYTES, PAGE_OPS
from statefuse.sync._sender import offer
from statefuse.sync._store_sink import StoreSink
from statefuse.values import Progress

# Small files are packed with those of about their size, so an op is written again only a few times.
PACK_FILES = 32
_SMALL_BYTES = 128 * 1024
_LISTINGS = 3
_RUNS_PER_PAGE = 1_000


class FolderSync:
    """A sync between a store and a folder. Its attributes count what happened.

    `waiting` are the files that are not whole yet, and `pushed` is how far the log was sent.
    """

    def __init__(
        self,
        store: Backend,
        files: FolderFiles,
        now: Callable[[], int],
        namespaces: list[str] | None,
        progress: Progress | None,
    ) -> None:
        self._store, self._files, self._namespaces, self._progress = store, files, namespaces, progress
        self._filter = None if namespaces is None else SEPARATOR.join(sorted(set(namespaces)))
        self._index = FolderIndex(store, files.location, self._filter)
        self._notes = self._index.files
        self._sink = StoreSink(store, now, namespaces)
        self._paths: dict[str, list[str]] = {}
        self.applied = self.duplicates = self.quarantined = self.sent = self.pushed = 0
        self.bytes_received = self.bytes_sent = 0
        self.has_more = False
        self.waiting: set[str] = set()

    def pull(self, max_ops: int | None, max_bytes: int | None, *, create: bool) -> None:
        """Take the files that are new here, or whole files until a limit is reached."""
        start, taken = self._store.head().position, list[str]()
        try:
            for _ in range(_LISTINGS):  # A file that went while we read is in a pack that we did not list.
                new, missed = self._list(create), False
                for done, stem in enumerate(new, 1):
                    if self._take(stem, first=True):
                        taken.append(stem)
                    else:
                        missed = True
                    if self._progress:
                        self._progress(done, len(new))
                    grown = self._store.head().position - start
                    if (max_ops and grown >= max_ops) or (max_bytes and self.bytes_received >= max_bytes):
                        self.has_more, missed = done < len(new), False
                        break
                if not missed:
                    break
            self._take_pending(taken, start)
        finally:
            self.applied, self.quarantined = self._sink.finish(complete=not self.has_more)
        self.waiting -= self._notes.keys()
        self._index.save()

    def _list(self, create: bool) -> list[str]:
        listing = self._files.listing(create=create)
        self._paths, self.waiting = listing.whole, listing.short | listing.elsewhere
        for stem in self._notes.keys() - listing.whole.keys() - listing.elsewhere:
            del self._notes[stem]  # So what only that file held is sent again.
        if key := self._index.key():
            self._files.unlock(key)
        return sorted(listing.whole.keys() - self._notes.keys())

    def _read(self, stem: str) -> tuple[bytes, list[Page]] | None:
        if (found := self._files.read(stem, self._paths.get(stem, []))) is None:
            self.waiting.add(stem)
            return None
        self.bytes_received += size_of(stem)
        return found

    def _take(self, stem: str, *, first: bool) -> bool:
        """Admit what a file has that is wanted here. Return False if it cannot be read yet."""
        if (found := self._read(stem)) is None:
            return False
        key, pages = found
        unlike: set[bytes] = set()
        for units, namespaces in pages:
            ops = {op.id: op for unit in units for op in unit}
            held = set(self._sink.held(list(ops)))
            self.duplicates += len(held) if first else 0
            # A damaged or unsigned copy must not keep ours out of the folder.
            for own in (own for some in chunks(held) for own in self._store.ops(some)):
                if own.header != ops[own.id].header or own.signature not in (None, ops[own.id].signature):
                    unlike.add(own.id)
            skipped = held
            if self._namespaces is not None:
                skipped |= ops.keys() - taken_by(self._store, ops.values(), self._namespaces)
            if first and namespaces is not None:
                # Whether to spare evidence depends on what other files cite, so its erasures come last.
                shared = (each for each in headers_of(ops.values()).items() if each[1].namespace is None)
                skipped |= {op_id for op_id, header in shared if header.targets(Role.ERASES)}
            if lacking := [rest for unit in units if (rest := [op for op in unit if op.id not in skipped])]:
                self._sink.accept(sparing(self._store, lacking, namespaces), self._files.location, None)
        self._notes[stem] = self._note(pages, key, unlike)
        return True

    def _take_pending(self, stems: list[str], start: int) -> None:
        """Read files again while ops of theirs may have become wanted, or have left the quarantine."""
        while True:
            before = self._store.head().position
            self._sink.settle([])
            if self._store.head().position > before or self._cites_what_is_missing(start):
                stems = sorted(self._notes)
            start = self._store.head().position
            stems = [stem for stem in stems if stem in self._notes and self._notes[stem].pending]
            for stem in stems:
                self._take(stem, first=False)
            if not stems or self._store.head().position == start:
                return

    def _cites_what_is_missing(self, start: int) -> bool:
        for after, upto in windows(start, self._store.head().position) if self._filter is not None else ():
            headers = headers_of(self._store.outline(after, upto)).values()
            cited = {target for header in headers for target in header.targets(Role.CITES)}
            if len(self._store.positions(cited)) < len(cited):
                return True
        return False

    def _note(self, pages: list[Page], key: bytes, unlike: Iterable[bytes] = ()) -> FileNote:
        ops = _ops(pages)
        positions = self._store.positions([op.id for op in ops])
        absent = [op for op in ops if op.id not in positions]
        for op_id in unlike:
            del positions[op_id]
        runs = bodies = joined((at - 1, at) for at in positions.values())
        if any(op.body is None for op in ops):
            bodies = joined((at - 1, at) for op in ops if op.body and (at := positions.get(op.id)))
        wanted = self._namespaces
        pending = any(wanted is None or h.namespace in (None, *wanted) for h in headers_of(absent).values())
        return FileNote(runs, bodies, self._index.digest_of(runs), key, bool(absent or unlike), pending)

    def push(self) -> None:
        """Add a file for each page of ops that no file holds. Call it after `pull`."""
        head = self._store.head().position
        runs = self._index.unsent(head)
        total = sum(upto - after for after, upto in runs)
        try:
            while runs:
                asked = pack(RUN, runs[:_RUNS_PER_PAGE])
                request = Browse(0, EMPTY_DIGEST, asked, self._filter, PAGE_OPS, PAGE_BYTES)
                page = offer(self._store, request)
                assert isinstance(page, Offer)  # Every log starts alike.
                if units := self._fetch(page):
                    self._add([(units, self._namespaces)])
                    self.sent += sum(map(len, units))
                runs = [(max(after, page.position), upto) for after, upto in runs if upto > page.position]
                if self._progress:
                    self._progress(total - sum(upto - after for after, upto in runs), total)
            self.pushed = head
            if self._filter is not None:
                self._index.pass_over(head)
            self._scrub(head)
            if self.sent:
                self._pack()
        finally:
            self._index.save()

    def _fetch(self, page: Offer) -> list[list[Op]]:
        ids = wanted = unpack_ids(page.ids)
        if self._filter is not None:  # It offers the evidence that its claims cite, wherever that is.
            covered, positions = self._index.covered(), self._store.positions(ids)
            before = {op_id: bisect_left(covered, (at, 0)) for op_id, at in positions.items()}
            wanted = [i for i in ids if not before[i] or covered[before[i] - 1][1] < positions[i]]
        ops, rest = {op.id: op for some in chunks(wanted) for op in self._store.ops(some)}, iter(ids)
        units = ([next(rest) for _ in range(count)] for count, _ in unpack(UNIT, page.units))
        return [found for unit in units if (found := [ops[op_id] for op_id in unit if op_id in ops])]

    def _add(self, pages: list[Page]) -> str:
        stem, path, key = self._files.add(pages, self._index.key())
        self._paths[stem], self._notes[stem] = [path], self._note(pages, key)
        self.bytes_sent += size_of(stem)
        return stem

    def _replace(self, stems: list[str], pages: list[Page]) -> str:
        """The new file comes first, so whatever other writers do meanwhile, some file has each op."""
        new = self._add(pages)
        for stem in stems:
            self._files.remove(self._paths.pop(stem))
            del self._notes[stem]
        return new

    def _scrub(self, head: int) -> None:
        """Replace the files that hold what was erased up to `head`, as those erasures are in the folder."""
        last = max((at for at in losses_of(self._store).erasures if at <= head), default=0)
        needed: set[bytes] | None = None
        for stem, note in sorted(self._notes.items()):
            if note.scrubbed < last and (note.foreign or self._lost_a_body(note)):
                if (found := self._read(stem)) is None:
                    continue
                pages = found[1]
                ops = [op for op in _ops(pages) if op.body]
                erased = {op.id: op for op in without_erased(self._store, ops) if not op.body}
                if erased and self._namespaces is not None:
                    needed = self._cited_by_others() if needed is None else needed
                    ours = taken_by(self._store, erased.values(), self._namespaces) - needed
                    erased = {op_id: erased[op_id] for op_id in ours}
                if erased:
                    pages = [([[erased.get(op.id, op) for op in u] for u in units], n) for units, n in pages]
                    note = self._notes[self._replace([stem], pages)]
            note.scrubbed = max(note.scrubbed, last)

    def _lost_a_body(self, note: FileNote) -> bool:
        outlines = (
            each for run in note.bodies for span in windows(*run) for each in self._store.outline(*span)
        )
        return any(each.size == len(each.header) for each in outlines)

    def _cited_by_others(self) -> set[bytes]:
        """Return the evidence and sources that the folder's other namespaces cite, which we must spare."""
        cited: set[bytes] = set()
        for stem in [stem for stem, note in self._notes.items() if note.foreign]:
            ops = [op for op in _ops((self._read(stem) or (b"", []))[1]) if op.body]
            held = self._sink.held([op.id for op in ops])
            for op_id, header in headers_of(ops).items():
                if header.namespace not in (self._namespaces or ()) and (
                    header.namespace or op_id not in held
                ):
                    cited.update(header.targets(Role.CITES))
        evidence = Snapshot(self._store).entries(cited)
        return cited.union(*(entry.header.targets(Role.CITES) for entry in evidence))

    def _pack(self) -> None:
        small = sorted(stem for stem in self._notes.keys() & self._paths if size_of(stem) < _SMALL_BYTES)
        for stems in grouped(small, lambda stem: (size_of(stem).bit_length() - 1) // 4).values():
            if len(stems) >= PACK_FILES:
                # From the files and not from the log, so that ops which were not taken here are kept.
                read = {stem: found[1] for stem in stems if (found := self._read(stem))}
                if len(read) > 1:
                    self._replace(
                        list(read), list(_merged(page for pages in read.values() for page in pages))
                    )


def _ops(pages: list[Page]) -> list[Op]:
    return [op for units, _ in pages for unit in units for op in unit]


def _merged(pages: Iterable[Page]) -> Iterator[Page]:
    """Join pages that have one filter, and leave out the units that come twice."""
    for run in grouped(pages, lambda page: repr(page[1])).values():
        namespaces, seen, sized = run[0][1], set[Op](), []
        for unit in (unit for units, _ in run for unit in units):
            if not seen.issuperset(unit):
                seen.update(unit)
                sized.append((unit, sum(len(op.header) + len(op.body or b"") for op in unit)))
        yield from ((units, namespaces) for units in by_weight(sized, PAGE_BYTES))
