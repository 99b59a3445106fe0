"""`Recall`: the facade over search, packs and receipts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import msgspec

from statefuse.access import PolicySource, Screen, masked, policy_of, snapshot_of
from statefuse.errors import ValidationError
from statefuse.language import Embedder, Model
from statefuse.log import Snapshot
from statefuse.materialize import Answer, Conflict, ConflictStatus
from statefuse.memory import Memory
from statefuse.ops.kinds import Receipt, ReceiptBody
from statefuse.reads import MAX_HITS, check_count, check_page, clean_query, expand_id, held_entry
from statefuse.recall import _receipts
from statefuse.recall._finding import Finder
from statefuse.recall._packing import CountTokens, Packer, estimate_tokens
from statefuse.recall._rendering import LAYOUT, render
from statefuse.recall._text_index import TextIndex
from statefuse.session import Point, session_of
from statefuse.stores import Database, with_index
from statefuse.values import Progress, Time, clean_name, to_micros

MAX_TOKENS = 1_000_000
_LEAST_TOKENS_A_KEY = 15


class ContextPack(msgspec.Struct, frozen=True):
    """Text for a prompt, and its receipt, which is None if it was not recorded."""

    text: str
    tokens: int
    receipt: Receipt | None


class Page(NamedTuple):
    """A pack, the hit at which the next one starts, and how many hits it passed over."""

    pack: ContextPack
    next_offset: int | None
    too_long: int


class Recall:
    """Searches a memory for one caller. It is cheap to make, and safe to use from several threads.

    It reads only what is committed.

    Args:
        embedder: A function from a list of texts to their vectors. With one, search is by meaning too.
        policy: A `Policy`, or the path of one.
        caller: Whom the policy is applied to, and receipts name. By default the memory's replica id.
        count_tokens: A function from a text to its tokens. The default guesses high.
    """

    def __init__(
        self,
        memory: Memory,
        *,
        embedder: Embedder | None = None,
        policy: PolicySource = None,
        caller: str | None = None,
        count_tokens: CountTokens | None = None,
    ) -> None:
        session_of(memory)
        if count_tokens is not None and (
            not callable(count_tokens) or not isinstance(count_tokens("a"), int)
        ):
            raise ValidationError("count_tokens", "must be a function from a text to a whole number")
        self._memory = memory
        self._model = None if embedder is None else Model(embedder)
        self._policy = policy_of(policy)
        self._caller = memory.replica_id if caller is None else clean_name(caller, "caller")
        self._count = count_tokens or estimate_tokens

    def search(
        self,
        query: str,
        *,
        namespace: str,
        limit: int = 10,
        valid_at: Time | None = None,
        as_of: Point | None = None,
        progress: Progress | None = None,
    ) -> list[Answer]:
        """Return the answers of the keys that match best, as `Memory.get` gives them. Any text is a query.

        `progress` is called while the index catches up with the log.
        """
        check_count(limit, "limit", MAX_HITS)
        with self._finder(namespace, valid_at, as_of, progress) as finder:
            return [each.answer for each in finder.search(clean_query(query), limit, self._model)]

    def context(
        self,
        query: str,
        *,
        namespace: str,
        max_tokens: int = 1_000,
        subject: str | None = None,
        valid_at: Time | None = None,
        as_of: Point | None = None,
        record: bool = True,
        progress: Progress | None = None,
    ) -> ContextPack:
        """Return the best answers as text within a budget, and store a receipt for it.

        A conflict is shown whole and marked as disputed, or named as left out.

        Args:
            subject: Give all of this subject's keys and no others, those that match the query first.
            record: False writes nothing, for a replica that only reads.
        """
        return self._page(query, namespace, max_tokens, subject, valid_at, as_of, record, progress).pack

    def _page(
        self,
        query: str,
        namespace: str,
        max_tokens: int,
        subject: str | None,
        valid_at: Time | None = None,
        as_of: Point | None = None,
        record: bool = True,
        progress: Progress | None = None,
        offset: int | None = None,
    ) -> Page:
        """Return the pack that starts at some hit. Without an offset it is the only one, and is filled up."""
        start = offset or 0
        check_count(max_tokens, "max_tokens", MAX_TOKENS)
        text, about = clean_query(query), None if subject is None else clean_name(subject, "subject")
        limit = start + min(max_tokens // _LEAST_TOKENS_A_KEY + 5, MAX_HITS)
        while True:
            with self._finder(namespace, valid_at, as_of, progress) as finder:
                found = finder.about(about, text, limit) if about else finder.search(text, limit, self._model)
                packer = Packer(finder, text, self._detected(finder))
                blocks, end, too_long = packer.pack(
                    found[start:], max_tokens, self._count, paged=offset is not None
                )
            packed, receipt = render(blocks, packer.ops), None
            if record:
                asked = masked(text), finder.log.position, finder.time, max_tokens, self._caller
                policy = snapshot_of(self._policy) if self._policy else None
                body = ReceiptBody(LAYOUT, *asked, _receipts.hash_of(packed), blocks, about, policy)
                if not (receipt := _receipts.store(session_of(self._memory).writer, finder.namespace, body)):
                    continue  # An erasure came between the read and the write.
            pack = ContextPack(packed, self._count(packed) if packed else 0, receipt)
            more = start + end < len(found) or len(found) == limit
            return Page(pack, start + end if more else None, too_long)

    def receipts(
        self,
        *,
        namespace: str | None = None,
        caller: str | None = None,
        limit: int | None = 50,
        offset: int = 0,
    ) -> list[Receipt]:
        """List receipts, those of peers too, latest first. A restricted caller gets only its own."""
        check_page(offset, limit)
        name = None if namespace is None else clean_name(namespace, "namespace")
        whose = None if caller is None else clean_name(caller, "caller")
        if self._screen().hides:
            if whose not in (None, self._caller):
                return []
            whose = self._caller
        found = _receipts.receipts_in(self._log(), name, whose)
        return list(islice(found, offset, None if limit is None else offset + limit))

    def replay(self, receipt: Receipt | str) -> str:
        """Return the very text of a pack, on any replica that holds its ops. It takes a receipt or its id.

        Raises:
            ReplayError: Something that it showed is erased, is not here, or is now hidden by the policy.
        """
        log = self._log()
        op_id = expand_id(log.store, receipt.receipt_id if isinstance(receipt, Receipt) else receipt)
        with self._screen() as screen:
            return _receipts.replay(log, held_entry(log, op_id, "receipt"), screen)

    def reindex(self, *, progress: Progress | None = None) -> None:
        """Throw the index away and build it again. Searches keep it level, so this is never required."""
        store = self._memory.store

        def rebuild(database: Database) -> None:
            (index := TextIndex(database, store)).reset()
            index.advance(store.head().position, progress)

        with_index(store, rebuild)

    def _log(self, position: int | None = None) -> Snapshot:
        return session_of(self._memory).view(position, whole=False).log

    def _screen(self) -> Screen:
        return Screen(self._memory.store, self._policy, self._caller)

    @contextmanager
    def _finder(
        self, namespace: object, valid_at: Time | None, as_of: Point | None, progress: Progress | None
    ) -> Iterator[Finder]:
        memory, name = self._memory, clean_name(namespace, "namespace")
        time = session_of(memory).clock.now() if valid_at is None else to_micros(valid_at, "valid_at")
        log = self._log(session_of(memory).position(as_of, name))
        with self._screen() as screen:
            yield Finder(log, session_of(memory).reader.rulebook.at(log), screen, name, time, progress)

    def _detected(self, finder: Finder) -> Sequence[Conflict]:
        reader = session_of(self._memory).reader
        detected = (
            reader.view(finder.time, position=finder.log.position).detected if reader.has_detectors else ()
        )
        return [each for each in detected if each.status is not ConflictStatus.RESOLVED]


def page_of(
    recall: Recall,
    query: str,
    namespace: str,
    max_tokens: int,
    subject: str | None,
    *,
    record: bool,
    offset: int,
) -> Page:
    """Return the pack that starts at some hit, for a tool that a model pages through."""
    return recall._page(query, namespace, max_tokens, subject, record=record, offset=offset)
