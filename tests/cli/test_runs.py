import json
from pathlib import Path

import jsonschema
import pytest

RUN = "runs a.db n bot t"


def append(cli, kind, data, where=RUN):
    return cli.id(f"{where} --append {kind} --data", json.dumps(data))


@pytest.fixture
def run(cli):
    cli("init a.db --replica a")
    append(cli, "message", {"text": "hi \x1b[31m[bold]"})
    append(cli, "model_call", {"model": "m", "input_tokens": 2000, "output_tokens": 10, "latency_ms": 1500})
    return append(cli, "tool_call", {"tool": "search", "error": "down"})


def test_streams_events_and_state_are_shown(cli, run):
    assert cli("runs a.db").splitlines()[1].split()[:4] == ["n", "bot", "t", "3"]
    assert cli("runs a.db other") == cli("runs a.db --forked") == "No runs match.\n"
    assert run[-12:] in (shown := cli(RUN)) and "\x1b" not in shown and "[bold]" in shown
    assert [each["seq"] for each in cli.json(f"{RUN} --step 2")] == [1, 2]
    assert cli.json(f"{RUN} --state") == json.loads(cli(f"{RUN} --state"))
    assert "step 3: tool_call" in cli("log a.db")
    assert cli.json("runs a.db --as-of 1")[0]["seq"] == 1
    for record, command in ("StreamInfo", "runs a.db"), ("RunEvent", RUN):
        jsonschema.validate(cli.json(command)[0], json.loads(cli(f"schema {record}")))


def test_the_user_s_reducer_folds_and_its_prints_stay_out_of_the_json(cli, run):
    Path("folds.py").write_text(
        "def last(state, event):\n    print('x')\n    return {'tool': event.data['tool']}"
    )
    code, out, _ = cli.run(f"{RUN} --state --json --reducer tool_call=folds:last")
    assert (code, json.loads(out)) == (0, {"tool": "search"})


def test_an_unknown_cost_is_never_shown_as_zero(cli, run):
    assert cli("runs a.db --usage").count("unknown") == 3
    Path("prices.yaml").write_text("models:\n  m: {input: 1, output: 100}")
    shown = cli(f"{RUN} --usage --prices prices.yaml")
    assert "at least 0.003000" in shown and "leaves out 1 call with no price" in shown
    usage = cli.json("runs a.db n --usage --prices prices.yaml")
    jsonschema.validate(usage, json.loads(cli("schema Usage")))
    assert (usage["total"]["cost"], usage["by_tool"]["search"]["cost"]) == (0.003, None)


def test_a_fork_is_shown_and_resolved(cli, run):
    cli("clone a.db b.db --replica b")
    ends = [append(cli, "state", {"by": name}, f"runs {name}.db n bot t") for name in "ab"]
    assert "1 run stream forked: n/bot/t" in cli("sync a.db b.db")
    assert "2 lines" in cli("runs a.db --forked") and "has forked into 2 lines" in cli(RUN)
    assert "has forked" in cli.fails(1, f"{RUN} --state")
    assert cli.json(f"{RUN} --state --step {ends[1][-12:]}")["by"] == "b"
    cli(f"{RUN} --keep {ends[0][-12:]} --reason first --actor lead")
    assert cli.json(f"{RUN} --state")["by"] == "a"


def test_a_stream_is_forked_cited_and_erased(cli, run):
    assert "Started u from step 1" in cli(f"{RUN} --fork u --step 1")
    claim = cli.id("add a.db n s p v --cite", cli.id(f"{RUN} --cite --step 2"))
    assert "run:n/bot/t@" in cli(f"why a.db {claim}")
    assert "before this stream's fork" in cli("runs a.db n bot u --usage")
    erase = "erase a.db --namespace n --agent bot --thread t --reason r"
    assert "--with-forks" in cli.fails(1, erase)
    assert "1 evidence record, 4 other ops" in cli(erase, "--with-forks")
    assert cli.json("runs a.db") == []


@pytest.mark.parametrize(
    ("code", "command", "said"),
    [
        (1, f"{RUN} --append x --expected-seq 2", "at step 3, not 2"),
        (2, f"{RUN} --append x --data [1]", "--data: must be a dict"),
        (2, f"{RUN} --append x --data {{", "--data: is not JSON"),
        (2, f"{RUN} --append x --as-of 1", "cannot be written"),
        (2, f"{RUN} --step 9", "--step: must be an event, or a step from 0 to 3"),
        (2, f"{RUN} --state --usage", "cannot go together"),
        (2, f"{RUN} --data {{}}", "--data needs --append"),
        (2, f"{RUN} --state --reducer folds", "--reducer"),
        (2, f"{RUN} --usage --prices none.yaml", "--prices: cannot read"),
        (2, "runs a.db n --state", "needs the NAMESPACE, AGENT and THREAD"),
        (2, "runs a.db n bot other", "there is no stream"),
        (2, "erase a.db --namespace n --thread t --reason r", "--agent"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(cli, run, code, command, said):
    assert said in cli.fails(code, command)
    assert cli.json("status a.db")["ops"] == 3
