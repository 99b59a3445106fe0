"""The proxy as a process, between a real client and a real server. Servers of a few lines inject faults."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import anyio
import pytest
from mcp import MCPError, StdioServerParameters

from statefuse import FormatError, Memory, UsageError, ValidationError
from statefuse.cli._main import run
from statefuse.runs import Runs
from statefuse.server import run_mcp_proxy
from statefuse.server.mcp._playback import Playback
from tests.mcp.kit import connected
from tests.server.kit import eventually

pytestmark = pytest.mark.anyio

STREAM = "default", "mcp-proxy", "default"
OWN_WORDS = ["--replay", "--key", "hunter2", "-h", "--", "--namespace"]
UPSTREAM = [sys.executable, str(Path(__file__).with_name("upstream.py")), *OWN_WORDS]
STORED = Path(__file__).parents[1] / "stored" / "v1_mcp_proxy" / "record.jsonl"

# Answers each call with the JSON text that it is given as the argument `say`.
PARROT = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    said = asked["params"]["arguments"]["say"]
    print('{"jsonrpc": "2.0", "id": %d, "result": %s}' % (asked["id"], said), flush=True)
"""


@pytest.fixture
def store(tmp_path):
    Memory.open(tmp_path / "a.db").close()
    return tmp_path / "a.db"


def proxy(store, *words, **options):
    environment = {"UPSTREAM_PIDS": str(store.with_name("pids")), "UPSTREAM_EXPECTS": " ".join(OWN_WORDS)}
    arguments = ["-m", "statefuse", "mcp-proxy", str(store), *words]
    return connected(
        StdioServerParameters(command=sys.executable, args=arguments, env=environment), **options
    )


@contextmanager
def bare(*arguments):
    """A proxy whose client is the test itself."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, *map(str, arguments)], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def around(store, script):
    return bare("-m", "statefuse", "mcp-proxy", store, "--", sys.executable, "-c", script)


def ask(process, **arguments):
    params = {"name": "t", "arguments": arguments}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    print(json.dumps(request), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def events_in(store, kind="tool_call"):
    with Memory.open(store) as memory:
        return [each.data for each in Runs(memory).stream(*STREAM).events() if each.kind == kind]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


async def all_tools(client):
    first = await client.list_tools()
    return first.tools + (await client.list_tools(cursor=first.next_cursor)).tools


async def conversation(client, arguments):
    """Return all that a client learns from the same few requests."""
    told = {"server": (client.server_info.name, client.instructions), "tools": await all_tools(client)}
    calls = [("count", arguments), ("picture", None), ("count", arguments), ("fail", {}), ("whoami", {})]
    results = [await client.call_tool(*call) for call in [*calls, ("unlock", {})]]
    told["results"] = [(each.content, each.structured_content, each.is_error) for each in results]
    with pytest.raises(MCPError) as refusal:
        await client.call_tool("refuse")
    return told | {"refusal": refusal.value.error, "later": await all_tools(client)}


async def test_what_is_recorded_is_replayed_on_another_replica(store):
    heard = []

    async def hear(message):
        heard.append(message.method)

    async with proxy(store, "--", *UPSTREAM, mode="auto") as agent:
        live = await conversation(agent.client, {"a": 1, "z": {"x": [1], "y": None}})
        assert (await agent.client.list_prompts()).prompts[0].name == "greet"
        calls = events_in(store)  # While the proxy still runs.
        await all_tools(agent.client)
    assert live["server"] == ("orders", "Count first.")
    assert (len(live["tools"]), live["later"][-1].name) == (10, "unlocked")
    assert live["tools"][0].output_schema["required"] == ["n"] and live["tools"][1].annotations.read_only_hint
    first, picture, second, failed, whoami, _ = live["results"]
    assert (first[1], second[1], picture[0][0].data, failed[2]) == ({"n": 1}, {"n": 2}, "iVBORw0K", True)
    assert whoami[0][0].text == "True"  # It got its own flags, and the environment.
    assert (live["refusal"].code, live["refusal"].data) == (-32602, {"retry": False})

    assert [each.get("error") for each in calls] == [*[None] * 3, "no such order", None, None, "not today"]
    assert calls[0]["arguments"]["a"] == 1 and calls[0]["result"]["structuredContent"] == {"n": 1}
    assert all(each["latency_ms"] > 0 and each["started_at"] for each in calls)
    assert [page["cursor"] for page in events_in(store, "mcp_tools")] == [None, "6", "6"]
    assert b"hunter2" not in store.read_bytes() and b"upstream.py" not in store.read_bytes()

    other = store.with_name("b.db")
    with Memory.open(store) as ours, Memory.open(other) as theirs:
        theirs.sync(ours)
        before = theirs.store.head()
    async with proxy(other, "--replay", "--", *UPSTREAM, mode="legacy", message_handler=hear) as agent:
        reordered = {"z": {"y": None, "x": [1]}, "a": 1}
        assert await conversation(agent.client, reordered) == live
        assert "recorded 2 times" in await agent.refused("count", **reordered)
        assert "no call of count was recorded with these" in await agent.refused("count", a=2)
        assert "no call of die was recorded." in await agent.refused("die")
    assert heard == ["notifications/tools/list_changed"]
    (pid,) = store.with_name("pids").read_text().split()
    assert not is_running(pid)
    with Memory.open(other) as theirs:
        assert theirs.store.head() == before


async def test_calls_that_overlap_are_cancelled_are_too_large_or_kill_the_server(store):
    async with proxy(store, "--", *UPSTREAM, mode="legacy") as agent:
        client = agent.client

        async def release(*progress):
            assert progress == (1, 2, "holding")
            group.start_soon(client.call_tool, "release")

        async def cancel(*_):
            group.cancel_scope.cancel()

        for on_progress in release, cancel:
            async with anyio.create_task_group() as group:
                await client.call_tool("hold", progress_callback=on_progress)
        assert len((await client.call_tool("huge")).content[0].text) == 17 * 2**20
        with pytest.raises(MCPError, match="exited with code 3"):
            await client.call_tool("die")
    assert sorted(each["tool"] for each in events_in(store)) == ["die", "hold", "hold", "huge", "release"]

    async with proxy(store, "--replay") as agent:
        assert (await agent.client.call_tool("hold")).content[0].text == "done"
        assert "the client cancelled" in await agent.refused("hold")
        assert "not kept, as the call is larger than the 16 MiB" in await agent.refused("huge")
        assert "exited with code 3" in await agent.refused("die")


def test_what_an_op_cannot_hold_is_still_answered_and_noted(store):
    with around(store, PARROT) as process:
        for said in str(2**70), '"\\ud800"', "[" * 70 + "]" * 70, "Infinity":
            assert ask(process, say=said)["result"] == json.loads(said)
        assert ask(process, say="{}", other=2**70)["result"] == {}
        assert process.communicate() == ("", "") and process.returncode == 0
    calls = events_in(store)
    assert [("not_kept" in each, "result" in each) for each in calls] == [(True, False)] * 5
    with Memory.open(store) as memory, pytest.raises(UsageError, match="arguments of 1 call were not kept"):
        Playback(Runs(memory).stream(*STREAM), None).take({"tool": "t", "arguments": {"say": "{}"}})


def test_from_the_library_a_failure_to_record_is_told_with_the_answer():
    script = f"""
import sys
from statefuse import Memory, StoreError
from statefuse.runs import Runs
from statefuse.server import run_mcp_proxy
def full(commit): raise StoreError("the disk is full")
memory = Memory()
memory.store.write = full
run_mcp_proxy(Runs(memory).stream("n", "a", "t"), [sys.executable, "-c", {PARROT!r}])
"""
    with bare("-c", script) as process:
        result = ask(process, say='{"content": [{"type": "text", "text": "paid"}]}')["result"]
        notice, answer = (each["text"] for each in result["content"])
        assert result["isError"] and "could not record" in notice and answer == "paid"
        errors = process.communicate()[1]
    assert "the disk is full" in errors and errors.endswith("StoreError: 1 call could not be recorded\n")


def test_a_server_that_exits_early_ends_the_proxy_and_leaves_no_process(store):
    script = "import subprocess; print(subprocess.Popen(['sleep', '300']).pid)"
    with around(store, script) as process:
        assert process.wait(60) == 1  # Though our end of its input is open.
        (line,) = process.stderr.readlines()
        assert line.startswith("statefuse: error: the MCP server exited with code 0")
        pid = int(process.stdout.read())
    eventually(lambda: not is_running(pid))


def test_a_stubborn_server_is_killed_when_the_proxy_is_stopped_and_its_call_is_recorded(store):
    script = """
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
input()
print(os.getpid(), flush=True)
time.sleep(300)
"""
    with around(store, script) as process:
        pid = ask(process)
        os.kill(process.pid, signal.SIGTERM)
        assert process.wait(60) == 0 and not is_running(pid)
    assert [each["error"] for each in events_in(store)] == ["the session ended before the answer came"]


@pytest.mark.parametrize(
    ("words", "code", "told"),
    [
        (["a.db", "--", "./no-such-server", "hunter2"], 2, "cannot start './no-such-server': No such file"),
        (["a.db"], 2, "name the server"),
        (["a.db", "--replay"], 2, "nothing is recorded in default/mcp-proxy/default"),
        (["a.db", "--step", "0", "--", "true"], 2, "--step: is only for a replay"),
        (["a.db", "--thread", "", "--", "true"], 2, "--thread:"),
        (["absent.db", "--", "true"], 1, "absent.db"),
    ],
)
def test_a_mistake_gets_one_line(store, monkeypatch, capsys, words, code, told):
    monkeypatch.chdir(store.parent)
    assert run(["mcp-proxy", *words]) == code
    out, errors = capsys.readouterr()
    assert not out and told in errors and errors.count("\n") == 1 and "hunter2" not in errors


def test_the_library_checks_its_arguments():
    memory = Memory()
    stream = Runs(memory).stream(*STREAM)
    for arguments in (memory, ["true"]), (stream, "python server.py"), (stream, ["true", 1]):
        with pytest.raises(ValidationError):
            run_mcp_proxy(*arguments)
    with pytest.raises(UsageError, match="as_of"):
        run_mcp_proxy(Runs(memory, as_of=0).stream(*STREAM), ["true"])
    stream.append("tool_call", {"tool": "t", "mcp_proxy": 2})
    with pytest.raises(FormatError, match="upgrade"):
        run_mcp_proxy(stream, replay=True)


async def test_a_stored_record_is_replayed_along_one_line_whatever_a_peer_added(tmp_path, capsys):
    store = tmp_path / "record.jsonl"
    store.write_bytes(STORED.read_bytes())
    with Memory.open(store) as memory:
        (peer := Memory(replica_id="peer")).sync(memory)
        ours, theirs = (Runs(each).stream(*STREAM) for each in (memory, peer))
        call = {"mcp_proxy": 1, "tool": "new", "arguments": {}}
        ours.append("tool_call", call | {"result": {"content": []}})
        theirs.append("tool_call", {"tool": "new", "arguments": {}, "result": {"content": []}})
        theirs.append("mcp_tools", {"mcp_proxy": 1, "cursor": [{}], "tools": 5})
        head = theirs.append("tool_call", call | {"result": {"content": 5}, "protocol_error": []})
        memory.sync(peer)
    assert run(["mcp-proxy", str(store), "--replay"]) == 1
    assert "has forked" in (line := capsys.readouterr().err) and "--step EVENT" in line
    async with proxy(store, "--replay", "--step", head.event_id[-12:]) as agent:
        assert (agent.client.instructions, len(await all_tools(agent.client))) == ("Count first.", 10)
        assert (await agent.client.call_tool("count", {"a": 1})).structured_content == {"n": 1}
        assert await agent.refused("fail") == "no such order"
        assert "not a tool's result" in await agent.refused("new")
