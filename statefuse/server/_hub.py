"""A server's logs, and who is let in to which."""

import asyncio
import os
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from hmac import compare_digest

from statefuse.errors import StateFuseError, ValidationError
from statefuse.memory import Memory
from statefuse.runs import PriceList
from statefuse.server._caller import ROOT, Caller
from statefuse.server._limits import REMEMBERED_CLIENTS, Buckets, Limits
from statefuse.server._log import ServedLog
from statefuse.server._monitor import Monitor
from statefuse.server._problems import Refusal, too_many
from statefuse.server._recalling import Recalling
from statefuse.server._tenants import Tenant, clean_label
from statefuse.server._tokens import access_of, fingerprint, now, save_last_uses
from statefuse.sync import RIGHTS, Access
from statefuse.trust import signing_key_of


class Hub:
    """The state of one server. Its methods run on the event loop."""

    def __init__(
        self,
        served: object,
        token: object,
        region: object,
        signing_key: object,
        limits: Limits,
        recalling: Recalling,
        prices: object,
    ) -> None:
        self.limits = limits
        self.monitor = Monitor(limits.max_streams)
        self._last_uses: dict[ServedLog, dict[str, datetime]] = {}
        self.region = None if region is None else clean_label(region, "region")
        self._root = None if token is None else fingerprint(_clean_token(token))
        key, priced = signing_key_of(signing_key), _prices_in(prices)
        self._logs = {
            name: ServedLog(name, tenant, key, recalling, priced)
            for name, tenant in _tenants_of(served).items()
        }
        self._requests = Buckets(limits.rate)
        self._failures = Buckets(limits.failure_rate)
        self._proven: OrderedDict[tuple[str, bytes], None] = OrderedDict()

    @property
    def logs(self) -> list[ServedLog]:
        """The logs of this region. The others are never opened."""
        return [log for log in self._logs.values() if self._serves(log)]

    def _serves(self, log: ServedLog) -> bool:
        return log.region in (None, self.region)

    async def admit(self, token: str, address: str, region: str | None) -> Caller:
        """Return the bearer of a token, or raise `Refusal`. `region` is the one that the request names."""
        client = address, fingerprint(token)
        # A right guess must look like a wrong one, but a guesser must not lock out its neighbours.
        if client not in self._proven and (delay := self._failures.delay(address)):
            raise too_many("too many requests from this address had a wrong token", delay)
        try:
            caller = await self._identify(token)
        except Refusal:
            self._failures.spend(address)
            self._proven.pop(client, None)
            raise
        self._proven[client] = None
        self._proven.move_to_end(client)
        if len(self._proven) > REMEMBERED_CLIENTS:
            self._proven.popitem(last=False)

        bucket = caller.log.name, caller.access.token_id
        if delay := self._requests.delay(bucket):
            raise too_many("this token is past its rate of requests", delay)
        self._requests.spend(bucket)
        if region is not None and region.lower() != self.region:
            raise _wrong_region("this server is not in the region that the request names")
        return caller

    async def _identify(self, token: str) -> Caller:
        # A token starts with its tenant's name, so no other tenant's store is asked.
        name, _, rest = token.partition(".")
        log, secret = (self._logs[None], token) if None in self._logs else (self._logs.get(name), rest)
        if log is None or not secret:
            raise self._unauthorized()
        if not self._serves(log):
            raise _wrong_region("this server is not in the tenant's region")
        if self._root is not None and compare_digest(self._root, fingerprint(secret)):
            memory = log.memory if log.is_open else await log.run(lambda: log.memory)
            return Caller(log, Access(ROOT, memory.replica_id, None, frozenset(RIGHTS), True), None)
        if access := await log.run(lambda: access_of(log.memory.store, token)):
            self._last_uses.setdefault(log, {})[access.token_id] = now()
            return Caller(log, access, token)
        raise self._unauthorized()

    def _unauthorized(self) -> Refusal:
        remedy = "send a valid one as `Authorization: Bearer TOKEN`, or set STATEFUSE_TOKEN"
        if None not in self._logs:
            remedy += "; here it starts with its tenant's name and a dot"
        message = "the token is missing, wrong, expired or revoked"
        return Refusal(401, "unauthorized", message, remedy, {"WWW-Authenticate": "Bearer"})

    async def save_last_uses(self) -> None:
        """Store when tokens were last used, in one commit for each log."""
        uses, self._last_uses = self._last_uses, {}

        async def save(log: ServedLog) -> None:
            with suppress(StateFuseError):  # The store is read-only or away, which requests report.
                await log.run(save_last_uses, log.memory.store, uses[log])

        await asyncio.gather(*map(save, uses))

    def end_streams(self) -> None:
        """End the event streams, which a shutdown would otherwise wait for."""
        for log in self._logs.values():
            log.watcher.stop()


def _wrong_region(message: str) -> Refusal:
    return Refusal(403, "wrong_region", message, "send the request to a server in that region")


def _clean_token(token: object) -> str:
    if (
        not isinstance(token, str)
        or not (text := token.strip())
        or not (text.isascii() and text.isprintable())
    ):
        raise ValidationError("token", "must be printable ASCII, and not empty")
    return text


def _prices_in(path: object) -> PriceList:
    prices = PriceList()
    if isinstance(path, str | os.PathLike):
        prices.load(path)
    elif path is not None:
        raise ValidationError("prices", "must be the path of a file")
    return prices


def _tenants_of(served: object) -> dict[str | None, Tenant]:
    if isinstance(served, Memory):
        return {None: Tenant(served)}
    if isinstance(served, Mapping) and served and all(isinstance(each, Tenant) for each in served.values()):
        return {clean_label(name, "tenant"): tenant for name, tenant in served.items()}
    raise ValidationError("served", "must be a Memory, or a dict from a name to each Tenant")
