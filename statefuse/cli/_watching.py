"""`sync --watch`: a background sync that tells what happens, until it is stopped."""

import logging
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from statefuse.cli._answer_views import verdict_of
from statefuse.cli._json import WatchEvent, show_json
from statefuse.cli._paging import PAGE
from statefuse.cli._terminal import say
from statefuse.errors import StateFuseError, StoreError
from statefuse.memory import Memory
from statefuse.reads import Change, peer_statuses
from statefuse.sync import Folder, Remote
from statefuse.wording import counted, short

_POLL_SECONDS = 0.2

# None asks the watch to stop. Only this kind of queue may be written to by a signal handler.
Events = SimpleQueue[WatchEvent | None]


def watch(
    memory: Memory,
    peers: Mapping[str, str | Remote | Folder],
    namespaces: list[str] | None,
    push: bool,
    as_json: bool,
) -> None:
    """Stay level with peers until Ctrl-C or SIGTERM, and then sync once more."""
    events: Events = SimpleQueue()
    failing: dict[str, str | None] = {}

    def show(event: WatchEvent) -> None:
        if as_json:
            show_json(event, one_line=True)
        else:
            for line in _lines(memory, event):
                say(line)
        sys.stdout.flush()

    for name in peers:
        events.put(WatchEvent("start", name))
    with (
        _reporting_failures(events),
        memory.subscribe(lambda change: events.put(WatchEvent("change", change=change))),
        memory.background_sync(peers, namespaces=namespaces, push=push),
        _stopping_on_signals(events),
    ):
        while True:
            try:
                event = events.get(timeout=_POLL_SECONDS)
            except Empty:
                pass
            else:
                if event is None:
                    break
                if event.peer and event.error:
                    failing[event.peer] = event.error
                show(event)
            for news in _news_of(memory, failing):
                show(news)
    while not events.empty():  # From the last sync.
        if event := events.get():
            show(event)


def _news_of(memory: Memory, failing: dict[str, str | None]) -> Iterator[WatchEvent]:
    """Yield an event for each failing peer that has recovered or fails in another way, and note that."""
    with suppress(StoreError):  # The subscription reports a store that cannot be read.
        for peer in peer_statuses(memory.store, 0) if any(failing.values()) else ():
            if failing.get(peer.name) not in (None, peer.last_error):
                failing[peer.name] = peer.last_error
                yield WatchEvent("error" if peer.last_error else "recovery", peer.name, peer.last_error)


@contextmanager
def _reporting_failures(events: Events) -> Iterator[None]:
    """Turn the warning that the library logs at the start of each outage into an event."""

    def divert(record: logging.LogRecord) -> bool:
        match record.args:
            case (str(name), StateFuseError() as error) if record.module == "_background":
                events.put(WatchEvent("error", name, str(error)))
                return False
        return True

    logger = logging.getLogger("statefuse")
    logger.addFilter(divert)
    try:
        yield
    finally:
        logger.removeFilter(divert)


@contextmanager
def _stopping_on_signals(events: Events) -> Iterator[None]:
    usual = {
        each: signal.signal(each, lambda *_: events.put(None)) for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for each, handler in usual.items():
            signal.signal(each, handler)


def _lines(memory: Memory, event: WatchEvent) -> list[str]:
    if event.change:
        return list(_change_lines(memory, event.change))
    if event.error:
        return [f"{event.peer} failed, and will be retried: {event.error}"]
    return [f"Watching {event.peer}." if event.event == "start" else f"{event.peer} has recovered."]


def _change_lines(memory: Memory, change: Change) -> Iterator[str]:
    if len(change.keys) > PAGE:
        yield f"{counted(len(change.keys), 'key')} changed."
    else:
        for key in change.keys:
            try:
                yield verdict_of(memory.get(*key))
            except StoreError:
                yield f"{key} changed."
    if len(change.new_conflicts) > PAGE:
        yield f"{counted(len(change.new_conflicts), 'new conflict')}; `statefuse conflicts` lists them."
    else:
        yield from (f"New conflict {short(each.conflict_id)} on {each.key}." for each in change.new_conflicts)
    yield from (
        f"{namespace}/{name} was edited." for namespace, names in change.documents.items() for name in names
    )
    for namespace, op_ids in change.erased.items():
        yield f"Erased {counted(len(op_ids), 'op')} in {namespace}."
