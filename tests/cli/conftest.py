import json
import sys
from functools import cache

import pytest

from statefuse.cli import _main
from statefuse.cli._program import build_program


class Shell:
    """Runs command lines in this process. A command is split at spaces; further arguments are not."""

    def __init__(self, capsys):
        self._capsys = capsys

    def run(self, command, *more):
        code = _main.run([*command.split(), *more])
        return code, *self._capsys.readouterr()

    def __call__(self, command, *more):
        code, out, err = self.run(command, *more)
        assert (code, err) == (0, "")
        return out

    def json(self, command, *more):
        return json.loads(self(command, *more, "--json"))

    def id(self, command, *more):
        return self.json(command, *more)["op_id"]

    def fails(self, expected, command, *more):
        code, out, err = self.run(command, *more)
        assert (code, out) == (expected, "")
        assert err.startswith("statefuse: ") and err.count("\n") == 1
        return err


_program = cache(build_program)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_main, "build_program", _program)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("COLUMNS", "80")
    for name in "TRACEBACK", "TOKEN", "SIGNING_KEY", "PASSPHRASE", "STORE_PASSPHRASE", "STORE_KEY":
        monkeypatch.delenv(f"STATEFUSE_{name}", raising=False)
    return Shell(capsys)


@pytest.fixture
def dispute(cli):
    """The ids of a conflict in a.db between an aisle and a window seat, and of its two claims."""
    aisle = cli.id("add a.db trip t1 seat aisle --replica phone --source chat --evidence", "Aisle, please.")
    window = cli.id("add a.db trip t1 seat window --replica laptop")
    return cli.json("conflicts a.db")[0]["conflict_id"], aisle, window
