"""Two hub processes on one PostgreSQL, and one of them killed under load."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import httpx

from statefuse import Memory, PeerUnavailableError
from statefuse.server import issue_token
from tests.server.kit import Client, client_of

WRITERS, REPLICAS, TURNS, FATAL_TURN = 4, 2, 12, 4


def test_nothing_acknowledged_is_lost_or_doubled_when_one_of_two_hubs_is_killed(spawn, postgres_url):
    with Memory.open(postgres_url) as log:
        processes = [spawn("-m", "statefuse", "serve", postgres_url, "--port", 0) for _ in range(2)]
        doomed, survivor = (client_of(each).url for each in processes)
        # All wait for each other just before the kill, so that it finds them at work.
        together = Barrier(WRITERS + REPLICAS, timeout=60)

        def take_turns(name, write):
            acknowledged, url = [], doomed
            for turn in range(TURNS):
                if turn == FATAL_TURN:
                    together.wait()
                if (name, turn) == ("writer-0", FATAL_TURN + 1):
                    processes[0].kill()
                    processes[0].wait()
                try:
                    acknowledged += write(url, turn)
                except (httpx.TransportError, PeerUnavailableError):
                    acknowledged += write(url := survivor, turn)
            return acknowledged, url

        def writer(name):
            token, hubs = issue_token(log, name).token, {url: Client(url) for url in (doomed, survivor)}

            def write(url, turn):
                claim = {"call": "add_claim", "namespace": "n", "subject": f"{name} {turn}", "value": turn}
                writes = [claim | {"predicate": each} for each in "ab"]
                reply = hubs[url].post("/v1/batch", token, writes=writes, idempotency_key=str(turn))
                return reply.raise_for_status().json()["op_ids"]

            acknowledged, url = take_turns(name, write)
            assert write(survivor, 0) == acknowledged[:2]  # As if the dead hub's reply had been lost.
            return acknowledged, url

        def replica(name):
            token, memory = issue_token(log, name).token, Memory(replica_id=name)

            def write(url, turn):
                op_id = memory.add_claim("n", f"{name} {turn}", "a", turn, idempotency_key=f"{name} {turn}")
                memory.sync(url, token=token)
                return [op_id]

            return take_turns(name, write)

        with ThreadPoolExecutor(WRITERS + REPLICAS) as pool:
            running = [pool.submit(writer, f"writer-{n}") for n in range(WRITERS)]
            running += [pool.submit(replica, f"replica-{n}") for n in range(REPLICAS)]
            outcomes = [each.result() for each in running]

        assert outcomes[0][1] == survivor and processes[0].returncode == -9
        acknowledged = [op_id for ids, _ in outcomes for op_id in ids]
        assert len(acknowledged) == TURNS * (2 * WRITERS + REPLICAS)
        assert sorted(op.op_id for op in log.ops()) == sorted(acknowledged)
        assert log.verify().ok
        assert Client(survivor).get("/v1/status").json()["digest"] == log.status().digest
