"""`Recall`: the facade over search, packs and receipts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import msgspec

from statefuse.access import PolicySource, masked, snapshot_of
from statefuse.errors import ValidationError
from statefuse.language import Embedder, Model
from statefuse.materialize import Answer, Conflict, ConflictStatus
from statefuse.memory import Memory
from statefuse.ops.kinds import Receipt, ReceiptBody
from statefuse.reads import MAX_HITS, check_count, check_page, clean_query, expand_id, held_entry
from statefuse.recall import _receipts
from statefuse.recall._finding import KeySearch
from statefuse.recall._packing import CountTokens, Packer, estimate_tokens
from statefuse.recall._rendering import layout_of, render
from statefuse.recall._text_index import TextIndex
from statefuse.session import Point, ReadView, restricted, session_of
from statefuse.stores import Database, with_index
from statefuse.suspects import doubts
from statefuse.values import Progress, Time, clean_name, optional_name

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
        self._writer = session_of(memory).writer
        self._memory = restricted(memory, policy, caller)
        self._session = session_of(self._memory)
        if count_tokens is not None and (
            not callable(count_tokens) or not isinstance(count_tokens("a"), int)
        ):
            raise ValidationError("count_tokens", "must be a function from a text to a whole number")
        self._model = None if embedder is None else Model(embedder)
        self._caller = self._session.caller.name or memory.replica_id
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
        """Return the answers, as `Memory.get` gives them, of the keys that best match `query`: any text.

        Raises:
            ModelError: The embedder failed.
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

        A conflict is shown whole and marked as disputed, or named as left out. A value that a likely suspect
        doubts is followed by its rival.

        Args:
            query: Any text, such as the user's question.
            max_tokens: The budget.
            subject: Give all of this subject's keys and no others, those that match the query first.
            record: False writes nothing, for a replica that only reads.

        Raises:
            ModelError: The embedder failed.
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
        text, about = clean_query(query), optional_name(subject, "subject")
        limit = start + min(max_tokens // _LEAST_TOKENS_A_KEY + 5, MAX_HITS)
        while True:
            with self._finder(namespace, valid_at, as_of, progress) as finder:
                found = finder.about(about, text, limit) if about else finder.search(text, limit, self._model)
                # Suspects are of the present.
                claims = [claim for each in found[start:] for claim in each.answer.claims if as_of is None]
                doubted = doubts(self._memory, claims, valid_at=valid_at)
                packer = Packer(finder, text, self._detected(finder.view), doubted)
                blocks, end, too_long = packer.pack(
                    found[start:], max_tokens, self._count, paged=offset is not None
                )
            packed, receipt = render(blocks, packer.ops), None
            if record:
                asked = masked(text), finder.view.position, finder.view.time, max_tokens, self._caller
                policy = snapshot_of(applied) if (applied := self._session.caller.policy) else None
                body = ReceiptBody(
                    layout_of(blocks), *asked, _receipts.hash_of(packed), blocks, about, policy
                )
                if not (receipt := _receipts.store(self._writer, finder.namespace, body)):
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
        name = optional_name(namespace, "namespace")
        whose = optional_name(caller, "caller")
        view = self._session.view()
        if view.screen.hides:
            if whose not in (None, self._caller):
                return []
            whose = self._caller
        found = _receipts.receipts_in(view.log, name, whose)
        return list(islice(found, offset, None if limit is None else offset + limit))

    def replay(self, receipt: Receipt | str) -> str:
        """Return the very text of a pack, from its `receipt` or that one's id, on any replica with its ops.

        Raises:
            ReplayError: Something that it showed is erased, is not here, or is now hidden by the policy.
        """
        with self._session.view() as view:
            op_id = expand_id(view.log.store, receipt.receipt_id if isinstance(receipt, Receipt) else receipt)
            return _receipts.replay(view.log, held_entry(view.log, op_id, "receipt"), view.screen)

    def reindex(self, *, progress: Progress | None = None) -> None:
        """Throw the index away and build it again. Searches keep it level, so this is never required."""
        store, rulebook = self._session.store, self._session.reader.rulebook

        def rebuild(database: Database) -> None:
            (index := TextIndex(database, store, rulebook)).reset()
            index.advance(store.head().position, progress)

        with_index(store, rebuild)

    @contextmanager
    def _finder(
        self, namespace: object, valid_at: Time | None, as_of: Point | None, progress: Progress | None
    ) -> Iterator[KeySearch]:
        name = clean_name(namespace, "namespace")
        with self._session.view(as_of, name, valid_at=valid_at) as view:
            yield KeySearch(view, self._session.reader.rulebook, name, progress)

    def _detected(self, view: ReadView) -> Sequence[Conflict]:
        reader = self._session.reader
        detected = reader.view(view.time, position=view.position).detected if reader.has_detectors else ()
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
