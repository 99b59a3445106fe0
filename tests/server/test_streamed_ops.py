"""Live peers get ops on their open stream."""

import asyncio
from base64 import b64decode
from contextlib import ExitStack

import pytest

from statefuse import Memory
from statefuse.live._background import _Follower
from statefuse.server import _tails, issue_token, revoke_token
from statefuse.sync import from_frame
from statefuse.sync._delivery import open_push
from statefuse.sync._news import FEW_OPS
from tests.server.kit import KEY, ROOT, bearer, counting, eventually
from tests.sync.peers import ids


def following(stack, hub, token=ROOT, **options):
    """Return a memory in background sync, once only the stream is left to bring it ops."""
    memory = Memory(replica_id="agent")
    (follower,) = stack.enter_context(
        memory.background_sync({"hub": hub.url}, token=token, **options)
    )._followers

    def is_idle():
        with follower._turn:
            return follower._is_streaming and not follower._is_due and not follower._woken.is_set()

    eventually(is_idle)
    return memory


def streaming(hub, token=ROOT, names="*"):
    return hub.http.stream("GET", "/v1/events", headers=bearer(token) | {"Statefuse-Ops": names})


@pytest.mark.parametrize("namespaces", [None, ["ours"]])
def test_ops_arrive_with_no_request_and_are_encoded_once(serve, monkeypatch, namespaces):
    hub = serve(wrap=counting(requests := []))
    encoded, encode = [], _tails.to_frame
    monkeypatch.setattr(_tails, "to_frame", lambda news: encoded.append(news) or encode(news))
    with ExitStack() as stack:
        peers = [following(stack, hub, hub.token(namespaces=namespaces), interval=3600) for _ in range(3)]
        (log,) = hub.app.state.hub.logs
        hub.memory.add_claim(**KEY, value=0)  # After it, all wait together.
        eventually(lambda: all(ids(peer) for peer in peers) and len(log.watcher._groups[False]._waiting) == 3)
        requests.clear(), encoded.clear()
        with hub.memory.batch():
            hub.memory.add_claim(**KEY, value=1, evidence_ids=[hub.memory.add_evidence("note")])
        eventually(lambda: all(ids(peer) == ids(hub.memory) for peer in peers))
        assert (requests, len(encoded)) == ([], 1)
        assert [peer.status().peers[0].unsent for peer in peers] == [0] * 3


def test_an_idle_peer_sends_nothing_as_intervals_pass(serve, monkeypatch):
    hub, intervals, take = serve(wrap=counting(requests := [])), [], _Follower._take
    monkeypatch.setattr(_Follower, "_take", lambda *given: intervals.append(take(*given)))
    with ExitStack() as stack:
        following(stack, hub, interval=0.01)
        eventually(lambda: intervals)
        requests.clear(), intervals.clear()
        eventually(lambda: len(intervals) > 3)
        assert requests == []


def test_a_large_commit_and_an_erasure_reach_a_live_peer(hub):
    with ExitStack() as stack:
        peer = following(stack, hub, interval=3600)
        with hub.memory.batch():
            for number in range(FEW_OPS + 1):
                hub.memory.add_claim("ours", str(number), "p", 1)
        eventually(lambda: peer.get("ours", "7", "p").values)
        hub.memory.erase(namespace="ours", subject="7")
        eventually(lambda: not peer.get("ours", "7", "p").values)


def test_a_limited_stream_has_only_its_ops_and_ends_at_a_revocation(hub):
    issued = issue_token(hub.memory, "agent", namespaces=["ours"])
    with streaming(hub, issued.token, "theirs") as response:
        assert response.status_code == 403
    with streaming(hub, issued.token) as response:
        frames = (line[6:] for line in response.iter_lines() if line.startswith("data: ") and "{" not in line)
        hub.memory.add_claim("theirs", "s", "p", 1, evidence_ids=[hub.memory.add_evidence("secret")])
        own = hub.memory.add_claim(**KEY, value=1)
        news = from_frame(b64decode(next(frames)))
        assert ([op.op_id for unit in open_push(news) for op in unit], news.position) == ([own], 0)
        revoke_token(hub.memory, issued.token_id)
        hub.memory.add_claim(**KEY, value=2)
        assert list(frames) == []


def test_a_reader_that_is_stuck_holds_one_event_and_delays_nobody(serve):
    sent, freed = [], []

    def wrap(app):
        async def proxy(scope, receive, send):
            async def stuck(message):
                if b"data: " in (body := message.get("body", b"")) and b"following" not in body:
                    sent.append(body)
                    while not freed:
                        await asyncio.sleep(0.01)
                await send(message)

            await app(
                scope, receive, stuck if (b"statefuse-ops", b"ours") in scope.get("headers", ()) else send
            )

        return proxy

    hub = serve(wrap=wrap)
    with ExitStack() as stack:
        stack.enter_context(streaming(hub, names="ours"))
        peer = following(stack, hub, interval=3600)
        for number in range(5):
            hub.memory.add_claim("ours", str(number), "p", "x" * 100_000)
            eventually(lambda: ids(peer) == ids(hub.memory) and sent)
        freed.append(True)
        eventually(lambda: len(sent) > 1)
    assert sent[1:] == [b"event: change\ndata: {}\n\n"]  # All that it missed, it must fetch.
