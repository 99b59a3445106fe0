import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from subprocess import PIPE
from threading import Timer

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@contextmanager
def watching(arguments):
    command = [sys.executable, "-m", "statefuse", "sync", "--watch", *arguments.split()]
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True) as process:
        guard = Timer(60, process.kill)  # A line that never comes must not hang the suite.
        guard.start()
        try:
            yield process
        finally:
            guard.cancel()
            process.kill()


def test_a_watch_prints_what_arrives_and_syncs_once_more_on_ctrl_c(cli):
    cli("add a.db trip t1 seat aisle")
    cli("init b.db")
    with watching("a.db b.db") as process:
        assert process.stdout.readline() == "Watching b.db.\n"
        cli("add b.db trip t1 seat window")
        assert process.stdout.readline() == "trip/t1/seat is conflicted, with 2 values in play\n"
        conflict = cli.json("conflicts a.db")[0]["conflict_id"]
        assert process.stdout.readline() == f"New conflict {conflict[-12:]} on trip/t1/seat.\n"
        cli("add a.db trip t1 meal fish")
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == ("", 0)
    assert cli.json("get b.db trip t1 meal")["values"] == ["fish"]


def test_a_watch_reports_a_peers_error_and_recovery_and_ends_on_sigterm(cli):
    cli("add a.db n s p x")
    with watching("a.db office=b.jsonl --json") as process:
        events = map(json.loads, process.stdout)
        assert next(events) == {"event": "start", "peer": "office", "error": None, "change": None}
        assert "no store at b.jsonl" in next(events)["error"]
        row = cli("status a.db").splitlines()[7]
        assert " ".join(row.split()).startswith("office never - - there is no store")
        cli("init b.jsonl")
        recovery = next(event for event in events if event["event"] != "error")
        assert (recovery["event"], recovery["peer"]) == ("recovery", "office")
        process.terminate()
        assert (process.communicate()[1], process.returncode) == ("", 0)
    cli("add a.db n s q y")
    name, _, _, behind, unsent = cli("status a.db").splitlines()[-1].split()
    assert (name, behind, unsent) == ("office", "0", "1")


def test_a_watch_keeps_level_with_a_folder(cli):
    cli("add a.db trip t1 seat aisle")
    cli("add b.db trip t1 seat window")
    with watching("a.db shared/") as process:
        assert process.stdout.readline() == "Watching shared.\n"
        cli.run("sync b.db shared/")  # It warns if it meets a file that is being written.
        assert process.stdout.readline() == "trip/t1/seat is conflicted, with 2 values in play\n"
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert cli.json("sync b.db shared/")["sent"] == 0
    assert cli.json("status a.db")["digest"] == cli.json("status b.db")["digest"]
