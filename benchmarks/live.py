"""Live sync through a hub, beside pycrdt-websocket. On both sides the peers are in memory, in one process."""

import asyncio
import os
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from statistics import median
from threading import Thread
from time import perf_counter, sleep
from typing import NamedTuple
from unittest.mock import patch
from urllib.parse import urlsplit

import pycrdt
import urllib3
from websockets.asyncio.client import connect

from benchmarks.hubs import Hub, serving, serving_pycrdt
from benchmarks.report import duration, verdict
from statefuse import Memory
from statefuse.server import issue_token

_PAUSE = 0.1

Arrivals = SimpleQueue[float]
Write = Callable[[str], object]


class _Figures(NamedTuple):
    cpu: float
    delay: float


def measure(folder: Path, peers: int = 50, writes: int = 100, held: int = 1_000, idle: float = 12) -> str:
    """Return a table of the figures."""
    os.environ["STATEFUSE_TOKEN"] = secrets.token_urlsafe()
    with Memory.open(store := folder / "hub.db") as memory:
        tokens = [issue_token(memory, f"peer-{n}").token for n in range(max(held, peers + 1))]
    with serving(store) as hub:
        with _our_peers(hub, tokens[: peers + 1], arrivals := Arrivals()) as write:
            ours = _writing(hub, write, arrivals, peers, writes)
            with counting_requests() as requests:
                sleep(idle)
        holding = _holding(hub, tokens[:held], idle)
    with serving_pycrdt(folder / "y.db") as hub, _their_peers(hub, peers, arrivals := Arrivals()) as write:
        theirs = _writing(hub, write, arrivals, peers, writes)
    rows = [["Work", "Target", "Result"], ["---"] * 3]
    works = f"the hub's CPU for a write that reaches {peers} peers", "its median delay, over all peers"
    for work, limit, one, other in zip(works, (3, 2), ours, theirs, strict=True):
        result = f"{one / other:.2f}× ({duration(one)} / {duration(other)}){verdict(one / other, limit)}"
        rows.append([f"{work}, against pycrdt-websocket", f"≤ {limit}×", result])
    rows.append(
        [f"requests of {peers} idle peers in {idle:g} s", "0", f"{len(requests)}{verdict(len(requests), 0)}"]
    )
    return "\n".join(f"| {' | '.join(row)} |" for row in [*rows, holding])


@contextmanager
def counting_requests() -> Iterator[list[str]]:
    """Yield a list of the requests that this process makes in the block."""
    requests, send = [], urllib3.HTTPConnectionPool.urlopen

    def counted(pool: urllib3.HTTPConnectionPool, method: str, *rest: object, **options: object) -> object:
        requests.append(method)
        return send(pool, method, *rest, **options)

    with patch.object(urllib3.HTTPConnectionPool, "urlopen", counted):
        yield requests


def _writing(hub: Hub, write: Write, arrivals: Arrivals, peers: int, writes: int) -> _Figures:
    def delays(subject: str) -> list[float]:
        sleep(_PAUSE)
        began = perf_counter()
        write(subject)
        return [arrivals.get(timeout=60) - began for _ in range(peers)]

    for number in range(5):
        delays(f"warm-{number}")
    cpu = hub.cpu()
    times = [each for number in range(writes) for each in delays(f"item-{number}")]
    sleep(_PAUSE)
    return _Figures((hub.cpu() - cpu) / writes, median(times))


@contextmanager
def _our_peers(hub: Hub, tokens: list[str], arrivals: Arrivals) -> Iterator[Write]:
    with ExitStack() as stack:
        writer, *readers = memories = [stack.enter_context(Memory()) for _ in tokens]
        for memory, token in zip(memories, tokens, strict=True):
            memory.sync(hub.url, token=token)  # It takes the token's identity.
            memory.background_sync({"hub": hub.url}, token=token)
        for reader in readers:
            reader.subscribe(lambda _: arrivals.put(perf_counter()))
        yield lambda subject: writer.add_claim("bench", subject, "status", "new")


@contextmanager
def _their_peers(hub: Hub, peers: int, arrivals: Arrivals) -> Iterator[Write]:
    loop, ready = asyncio.new_event_loop(), SimpleQueue()

    async def peer(is_writer: bool) -> None:
        doc = pycrdt.Doc()
        facts = doc.get("facts", type=pycrdt.Map)
        async with connect(hub.url, compression=None, proxy=None) as line:

            async def write(subject: str) -> None:
                before = doc.get_state()
                facts[subject] = "new"
                await line.send(pycrdt.create_update_message(doc.get_update(before)))

            if not is_writer:
                facts.observe(lambda _: arrivals.put(perf_counter()))
            await line.recv()  # The room has it as a client now.
            ready.put(write)
            async for message in line:
                if message[0] == pycrdt.YMessageType.SYNC:
                    pycrdt.handle_sync_message(message[1:], doc)

    (thread := Thread(target=loop.run_forever, daemon=True)).start()
    start = partial(asyncio.run_coroutine_threadsafe, loop=loop)
    tasks = []
    for number in range(peers + 1):
        tasks.append(start(peer(number == peers)))
        write = ready.get(timeout=60)
    yield lambda subject: start(write(subject))
    for task in tasks:
        task.cancel()
    start(asyncio.sleep(0.5)).result()
    loop.call_soon_threadsafe(loop.stop)
    thread.join()


def _holding(hub: Hub, tokens: list[str], idle: float) -> list[str]:
    """Hold streams as bare sockets, as so many replicas would crowd the hub off the machine."""

    def read_until(line: socket.socket, mark: bytes) -> None:
        seen = b""
        while mark not in seen:
            seen += (chunk := line.recv(65_536))
            assert chunk, "the hub hung up"

    address, before = urlsplit(hub.url), hub.megabytes()
    with ExitStack() as stack:
        lines = []
        for token in tokens:
            lines.append(
                line := stack.enter_context(socket.create_connection((address.hostname, address.port), 60))
            )
            headers = f"Host: hub\r\nAuthorization: Bearer {token}\r\nStatefuse-Ops: *"
            line.sendall(f"GET /v1/events HTTP/1.1\r\n{headers}\r\n\r\n".encode())
            read_until(line, b"event: following")
        cpu = hub.cpu()
        sleep(idle)
        share, grown = (hub.cpu() - cpu) / idle, hub.megabytes() - before
        (writer := Memory()).sync(hub.url)
        began = perf_counter()
        writer.add_claim("bench", "to all", "status", "new")
        writer.sync(hub.url)
        for line in lines:
            read_until(line, b"event: ops")
        spread = perf_counter() - began
    result = f"{grown:.0f} MB, {share:.1%} of a core; a write reaches all in {duration(spread)}"
    return [f"{len(tokens):,} idle streams, each with its own token", "held", result]
