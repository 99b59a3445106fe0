"""The route that Prometheus reads."""

import asyncio

from fastapi import Request, Response

from statefuse.server._caller import Caller
from statefuse.server._guard import CALLER
from statefuse.server._hub import Hub
from statefuse.server._log import ServedLog
from statefuse.server._monitor import MEDIA_TYPE
from statefuse.server._tokens import METRICS

_STORE_SECONDS = 8  # Prometheus gives up after 10, and a store that hangs must not hide the others.


async def scrape(hub: Hub, request: Request) -> Response:
    """Answer with the metrics of the token's tenant, or for the root token with those of all."""
    caller: Caller = request.scope[CALLER]
    if not (is_root := caller.token is None):
        caller.access.require(METRICS)
    logs = {log.name or "": log for log in (hub.logs if is_root else [caller.log])}

    async def measure(log: ServedLog) -> tuple[dict[str, int], dict[str, int]]:
        try:
            return await asyncio.wait_for(log.run(hub.monitor.measure, log), _STORE_SECONDS)
        except asyncio.TimeoutError:
            return {"store_up": 0}, {}

    measured = dict(zip(logs, await asyncio.gather(*map(measure, logs.values())), strict=True))
    text = hub.monitor.text(measured, {*logs, ""} if is_root else logs)
    return Response(text, media_type=MEDIA_TYPE, headers={"Cache-Control": "no-store"})
