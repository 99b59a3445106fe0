"""Metrics and the request log. Erasure could not reach them, so they hold no key or value."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily, Metric

from statefuse.errors import StateFuseError
from statefuse.log import position_before
from statefuse.server._caller import Caller
from statefuse.server._log import ServedLog
from statefuse.server._problems import busy, report
from statefuse.session import session_of

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
PROBES = "/healthz", "/readyz"

_BUCKETS = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10
_STORE_GAUGES = {
    "store_up": "1 if the store can be read.",
    "ops": "Ops in the log.",
    "claims": "Active claims.",
    "open_conflicts": "Conflicts that need review.",
    "quarantined_ops": "Ops that arrived and were not admitted.",
    "streams": "Event streams that are open on this server.",
}

requests_logger = logging.getLogger("statefuse.requests")

_Peer = tuple[ServedLog, str]


class _Collected(NamedTuple):
    families: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.families


class Monitor:
    """Counts what one server does. A request only adds to counters; the stores are read for a scrape."""

    def __init__(self, max_streams: int) -> None:
        labels = "tenant", "route"
        self._requests = prometheus.Counter(
            "statefuse_requests", "Requests that were answered.", [*labels, "status"], registry=None
        )
        self._delays = prometheus.Histogram(
            "statefuse_request_seconds", "Time until a reply starts.", labels, registry=None, buckets=_BUCKETS
        )
        self._process = prometheus.ProcessCollector(registry=None)
        self._series = cache(self._new_series)
        self._max_streams, self._open_streams = max_streams, 0
        self._streams: Counter[_Peer] = Counter()
        self._synced: dict[_Peer, int] = {}

    def _new_series(
        self, tenant: str, route: str, status: int
    ) -> tuple[prometheus.Counter, prometheus.Histogram]:
        return self._requests.labels(tenant, route, status), self._delays.labels(tenant, route)

    def answered(self, caller: Caller | None, route: str, status: int, seconds: float) -> None:
        """Count and log a request. `route` is one of the server's own paths, never a client's text."""
        tenant = (caller.log.name or "") if caller else ""
        count, delay = self._series(tenant, route, status)
        count.inc()
        delay.observe(seconds)
        if caller and status == 200 and route == "/v1/sync":
            self._synced[caller.log, caller.name] = _now(caller.log)
        if requests_logger.isEnabledFor(logging.INFO) and (status != 200 or route not in PROBES):
            fields = {"route": route, "status": status, "ms": round(seconds * 1_000, 2)}
            if caller:
                fields |= {
                    "tenant": caller.log.name,
                    "identity": caller.name,
                    "token_id": caller.access.token_id,
                }
            requests_logger.info("%s %d", route, status, extra={"fields": fields})

    @contextmanager
    def streaming(self, caller: Caller) -> Iterator[None]:
        """Hold one of the server's places for an event stream, or raise `Refusal`."""
        if self._open_streams >= self._max_streams:
            raise busy("event streams")
        peer = caller.log, caller.name
        self._open_streams += 1
        self._streams[peer] += 1
        try:
            yield
        finally:
            self._open_streams -= 1
            self._streams[peer] -= 1
            if peer in self._synced:  # The stream kept it level until now.
                self._synced[peer] = _now(caller.log)

    def measure(self, log: ServedLog) -> tuple[dict[str, int], dict[str, int]]:
        """Return a store's figures, and the lag of each of its peers. It blocks."""
        streams = {name: count for (at, name), count in self._streams.copy().items() if at is log}
        figures = {"store_up": 0, "streams": sum(streams.values())}
        try:
            status = log.memory.status()
            lags = {peer.name: status.ops if peer.unsent is None else peer.unsent for peer in status.peers}
            for (at, name), time in self._synced.copy().items():
                if at is log:
                    level = status.ops if streams.get(name) else position_before(log.memory.store, time + 1)
                    lags[name] = max(0, status.ops - level)
        except StateFuseError as error:
            report(error)
            return figures, {}
        counts = 1, status.ops, status.claims, status.conflicts, status.quarantined
        return figures | dict(zip(_STORE_GAUGES, counts, strict=False)), lags

    def text(
        self, measured: dict[str, tuple[dict[str, int], dict[str, int]]], tenants: Collection[str]
    ) -> bytes:
        """Return the metrics of some tenants. The process, and requests without a token, are those of ""."""
        gauges = {
            name: GaugeMetricFamily(f"statefuse_{name}", meaning, labels=["tenant"])
            for name, meaning in _STORE_GAUGES.items()
        }
        lag = GaugeMetricFamily(
            "statefuse_peer_lag_ops", "Ops that arrived since a peer last synced.", labels=["tenant", "peer"]
        )
        for tenant, (figures, lags) in measured.items():
            for name, figure in figures.items():
                gauges[name].add_metric([tenant], figure)
            for peer, behind in lags.items():
                lag.add_metric([tenant, peer], behind)
        counted = [*self._requests.collect(), *self._delays.collect(), *self._process.collect()]
        for family in counted:
            family.samples = [
                each
                for each in family.samples
                if each.labels.get("tenant", "") in tenants and not each.name.endswith("_created")
            ]
        return prometheus.generate_latest(_Collected([*counted, *gauges.values(), lag]))


def _now(log: ServedLog) -> int:
    return session_of(log.memory).clock.now()
