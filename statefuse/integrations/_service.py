"""`ProjectionService`: the facade over projecting and searching."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from inspect import iscoroutinefunction
from threading import Event

from statefuse.access import PolicySource
from statefuse.errors import ValidationError
from statefuse.formats import check_progress
from statefuse.integrations._adapter import Adapter
from statefuse.integrations._following import BackgroundProjection, OnReport, keep_level
from statefuse.integrations._projector import Projector, Reliance
from statefuse.integrations._references import (
    ExternalReferenceStore,
    InMemoryExternalReferenceStore,
    SQLiteExternalReferenceStore,
)
from statefuse.integrations._report import ProjectionReport
from statefuse.integrations._results import SearchContext, SearchRequest
from statefuse.integrations._search import Searcher
from statefuse.memory import Memory
from statefuse.policy import terms_of
from statefuse.session import restricted, session_of
from statefuse.stores import JsonlStore, SQLiteStore
from statefuse.values import Progress, clean_name


class ProjectionService:
    """Keeps an external index level with a memory, and searches the memory through it.

    It only reads the memory, and only what is committed. It is safe to use from several threads.

    Args:
        adapter: The index, such as a `Mem0Adapter`.
        references: By default a file beside the memory's, if it has one and the adapter has a `target`.
        policy, caller: Deny and redact as a policy does for this caller, by default the replica id.
        include_credentials: Send API tokens and keys too. By default they are masked, with a warning.
    """

    def __init__(
        self,
        memory: Memory,
        adapter: Adapter,
        references: ExternalReferenceStore | None = None,
        *,
        policy: PolicySource = None,
        caller: str | None = None,
        include_credentials: bool = False,
    ) -> None:
        if not isinstance(memory, Memory):
            raise ValidationError("memory", "must be a Memory; AsyncProjectionService takes an AsyncMemory")
        if not isinstance(adapter, Adapter):
            raise ValidationError("adapter", "must be an Adapter; AsyncProjectionService takes an async one")
        if type(adapter.batch_size) is not int or adapter.batch_size < 1:
            raise ValidationError("adapter", "must have a batch_size of at least 1")
        if not isinstance(references, ExternalReferenceStore | None):
            raise ValidationError(
                "references", "must be a reference store, such as SQLiteExternalReferenceStore"
            )
        session = session_of(restricted(memory, policy, caller))
        terms = terms_of(memory, session.caller.policy, session.caller.name, include_credentials)
        self._own_references = None
        if references is None:
            references = self._own_references = _default_references(memory, adapter)
        self._memory = memory
        self._adapter = adapter
        self._projector = Projector(session, adapter.target, references, terms)
        self._searcher = Searcher(session)
        self._followers: list[BackgroundProjection] = []

    def synchronize(self, namespace: str, *, progress: Progress | None = None) -> ProjectionReport:
        """Send the index what has changed since the last run. What it fails to do is in the report.

        `progress` is called with the keys looked at and the number to look at.
        """
        return self._run(namespace, Reliance.REFERENCES, progress)

    def verify(
        self, namespace: str, *, dry_run: bool = False, progress: Progress | None = None
    ) -> ProjectionReport:
        """List what the index really holds, and repair missing items, drifted text and orphans.

        With `dry_run` it only counts them, as `created`, `updated` and `deleted`.
        """
        if dry_run:
            return self._projector.rehearse(self._adapter, clean_name(namespace, "namespace"), progress)
        return self._run(namespace, Reliance.LISTING, progress)

    def rebuild(self, namespace: str, *, progress: Progress | None = None) -> ProjectionReport:
        """Delete all of a namespace's items and send them again, as after a change of embedding model."""
        return self._run(namespace, Reliance.NOTHING, progress)

    def search(self, request: SearchRequest) -> SearchContext:
        """Search the index as `request` says, and return what memory holds now for the hits.

        Raises:
            AdapterError: The index could not be searched.
        """
        return self._searcher.search(self._adapter, request)

    def follow(
        self, namespaces: str | Iterable[str], *, on_report: OnReport | None = None
    ) -> BackgroundProjection:
        """Synchronize `namespaces` in a thread after every commit, through outages, until that is closed.

        `on_report` is called there with the namespace and the report of each run that did or failed anything.
        """
        if iscoroutinefunction(on_report):
            raise ValidationError(
                "on_report", "must be a plain function; AsyncProjectionService takes async ones"
            )
        work = self._following(namespaces, on_report)
        return BackgroundProjection(work, self._followers, session_of(self._memory).workers)

    def close(self) -> None:
        """Stop following, and close the reference store if the service made it. The memory stays open."""
        for follower in tuple(self._followers):
            follower.close()
        if self._own_references:
            self._own_references.close()

    def __enter__(self) -> "ProjectionService":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, namespace: str, reliance: Reliance, progress: Progress | None) -> ProjectionReport:
        check_progress(progress)
        return self._projector.run(self._adapter, clean_name(namespace, "namespace"), reliance, progress)

    def _following(self, namespaces: object, on_report: OnReport | None) -> Callable[[Event], None]:
        several = (
            namespaces
            if isinstance(namespaces, Iterable) and not isinstance(namespaces, str)
            else [namespaces]
        )
        if not (names := [clean_name(each, "namespace") for each in several]):
            raise ValidationError("namespaces", "must name at least one")
        if on_report is not None and not callable(on_report):
            raise ValidationError("on_report", "must be a function")
        return partial(keep_level, self._memory, self.synchronize, names, on_report)

    def _through(self, adapter: Adapter) -> "ProjectionService":
        """Return the same service, with its calls going through a stand-in for its adapter."""
        twin = copy(self)
        twin._adapter = adapter
        return twin


def _default_references(memory: Memory, adapter: Adapter) -> ExternalReferenceStore:
    if adapter.target is not None and isinstance(memory.store, SQLiteStore | JsonlStore):
        return SQLiteExternalReferenceStore(memory.store.location + ".references")
    return InMemoryExternalReferenceStore()
