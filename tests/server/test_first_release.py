"""Our peers and hubs, with the real code of the first release at the other end."""

import os
import subprocess
import sys

import pytest

from statefuse import Memory
from statefuse.server import issue_token
from statefuse.server._tokens import access_of, save_last_uses
from tests.server.kit import KEY, ROOT, Running, eventually
from tests.services import unpack_first_release
from tests.sync.peers import ids

AGENT = """
import sys, time
from statefuse import Memory
url, *tokens = sys.argv[1:]
for number, token in enumerate(tokens):
    memory = Memory(replica_id="agent")
    memory.add_claim("ours", "old", str(number), 1)
    assert memory.sync(url, token=token).sent == 1 and memory.get("ours", "launch", "date").values == [1]
with memory.background_sync({"hub": url}, token=token, interval=3600):
    memory.add_claim("ours", "old", "live", 1)
    while not memory.get("ours", "new", "live").values:
        time.sleep(0.01)
"""
TOKENS = """
import sys
from statefuse import Memory
from statefuse.server._tokens import access_of, issue_token
memory = Memory.open("hub.db")
print(*(bool(access_of(memory.store, token)) for token in sys.argv[1:]), issue_token(memory, "old").token)
"""
HUB = """
import sys
from statefuse import Memory
from statefuse.server import create_app
from statefuse.server._running import Server
app = create_app(Memory.open("hub.db"), token=sys.argv[2])
server = Server(app, "127.0.0.1", int(sys.argv[1]), None, None)
print(flush=True)
server.run()
"""


@pytest.fixture
def released(tmp_path):
    """Starts scripts that import the first release."""
    unpack_first_release(tmp_path)
    started = []

    def start(*arguments):
        command, environment = [sys.executable, "-c", *arguments], os.environ | {"PYTHONPATH": str(tmp_path)}
        started.append(subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def test_it_takes_none_of_our_tokens_that_it_would_misjudge_and_we_take_its(released, tmp_path):
    with Memory.open(tmp_path / "hub.db") as memory:
        ours = [issue_token(memory, "a", **each) for each in ({}, {"expires": "1d"}, {"rights": ["metrics"]})]
        save_last_uses(memory.store, {each.token_id: each.issued_at for each in ours})
        said = released(TOKENS, *(each.token for each in ours)).stdout.read().decode().split()
        assert said[:-1] == ["True", "False", "False"]
        assert access_of(memory.store, said[-1]).identity == "old"


def test_its_peers_sync_with_our_hub(hub, released):
    hub.memory.add_claim(**KEY, value=1)
    agent = released(AGENT, hub.url, ROOT, hub.token(namespaces=["ours"]))
    eventually(lambda: hub.memory.get("ours", "old", "live").values or agent.poll())
    hub.memory.add_claim("ours", "new", "live", 1)
    assert (agent.wait(60), len(ids(hub.memory))) == (0, 5)


def test_our_peers_sync_with_its_hub_even_where_ours_was_before(released, tmp_path):
    with Memory.open(tmp_path / "hub.db", replica_id="hub") as memory:
        tokens = ROOT, issue_token(memory, "agent", namespaces=["ours"]).token
        agents, ours = {token: Memory(replica_id="agent") for token in tokens}, Running(memory)
        for token, agent in agents.items():
            agent.sync(ours.url, token=token)
        ours.stop()
        assert released(HUB, str(ours.port), ROOT).stdout.readline()
        for number, (token, agent) in enumerate(agents.items()):
            agent.add_claim("ours", "up", str(number), 1), memory.add_claim("ours", "down", str(number), 1)
            assert agent.sync(ours.url, token=token).sent == 1
            assert ids(agent) == ids(memory)
        with agent.background_sync({"hub": ours.url}, token=token, interval=3600):
            for value in 1, 2:
                memory.add_claim(**KEY, value=value)
                eventually(lambda: ids(agent) == ids(memory))
