"""Keeping an index level with the log as it grows."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Event, Thread, current_thread
from time import monotonic
from typing import Any

from statefuse.errors import StateFuseError
from statefuse.integrations._report import ProjectionReport
from statefuse.memory import Memory
from statefuse.session import session_of

logger = logging.getLogger("statefuse")

OnReport = Callable[[str, ProjectionReport], object]

_POLL_SECONDS = 0.05
_FIRST_RETRY_SECONDS = 0.5
_LAST_RETRY_SECONDS = 60


def keep_level(
    memory: Memory,
    synchronize: Callable[[str], ProjectionReport],
    namespaces: Sequence[str],
    on_report: OnReport | None,
    stop: Event,
) -> None:
    """Synchronize after each commit until `stop` is set, and then once more. Failures wait ever longer."""
    level: dict[str, object] = {}
    retries: dict[str, tuple[float, float]] = {}

    def run(namespace: str) -> str | None:
        head = memory.store.head(), session_of(memory).reader
        if level.get(namespace) == head:
            return None
        report = synchronize(namespace)
        if on_report and (
            report.created or report.updated or report.deleted or report.failed or report.warnings
        ):
            try:
                on_report(namespace, report)
            except Exception:
                logger.exception("on_report raised")
        for warning in () if on_report else report.warnings:
            logger.warning("projecting %s: %s", namespace, warning)
        if report.failed:
            return report.failed[0].error
        level[namespace] = head
        return None

    stopping = False
    while not stopping:
        stopping = stop.wait(_POLL_SECONDS if level or retries else 0)
        for namespace in namespaces:
            due, wait = retries.get(namespace, (0, 0))
            if monotonic() < due and not stopping:
                continue
            try:
                error = run(namespace)
            except StateFuseError as raised:
                error = str(raised)
            if error is None:
                retries.pop(namespace, None)
                continue
            if not wait:
                logger.warning("projecting %s failed, and will be retried: %s", namespace, error)
            wait = min(2 * wait or _FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS)
            retries[namespace] = monotonic() + wait, wait


class BackgroundProjection:
    """What `ProjectionService.follow` returns. Close it, or use it in a `with`."""

    def __init__(self, work: Callable[[Event], None], *owners: list[Any]) -> None:
        self._stop = Event()
        self._owners = owners
        self._thread = Thread(target=work, args=[self._stop], name="statefuse-projection", daemon=True)
        for owner in owners:
            owner.append(self)
        self._thread.start()

    def close(self) -> None:
        """Project what is committed by now, and stop."""
        self._stop.set()
        if current_thread() is not self._thread:
            self._thread.join()
        for owner in self._owners:
            with suppress(ValueError):
                owner.remove(self)

    def __enter__(self) -> "BackgroundProjection":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
