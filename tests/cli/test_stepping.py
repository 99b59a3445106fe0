"""`statefuse review STORE`, as a process on a real terminal."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from select import select

import pytest

from statefuse import Memory
from tests.review.votes import Voting

termios = pytest.importorskip("termios", reason="needs POSIX terminals")

# Ctrl-C reaches only the processes whose controlling terminal it is typed on.
START = """
import fcntl, signal, termios
from statefuse.cli import main
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


class Terminal:
    def __init__(self, arguments, columns):
        self.keys, device = os.openpty()
        self.usual = termios.tcgetattr(self.keys)
        self.process = subprocess.Popen(
            [sys.executable, "-c", START, "review", "a.db", *arguments],
            **dict.fromkeys(["stdin", "stdout", "stderr"], device),
            env=os.environ | {"COLUMNS": str(columns), "TERM": "dumb"},
            start_new_session=True,
        )
        os.close(device)
        self.screen = self.press("")

    def press(self, keys, until="\n> "):
        """Type, and return what is printed up to the next prompt or the end."""
        os.write(self.keys, keys.encode())
        printed = b""
        with suppress(OSError):  # The process has closed the terminal.
            while not printed.endswith(until.encode()):
                assert select([self.keys], [], [], 60)[0], printed
                if not (more := os.read(self.keys, 65536)):
                    break
                printed += more
        self.screen = printed.decode().replace("\r\n", "\n")
        return self.screen

    @property
    def subject(self):
        return re.search(r"== n/(\w+)/", self.screen)[1]

    def ended(self):
        code = self.process.wait(60)
        assert termios.tcgetattr(self.keys) == self.usual
        return code


@pytest.fixture
def memory(cli):
    with Voting.open("a.db") as memory:
        yield memory


@pytest.fixture
def review(memory):
    started = []

    def start(*arguments, columns=200):
        started.append(Terminal(arguments, columns))
        return started[-1]

    yield start
    for terminal in started:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.keys)


def dispute(memory, count):
    for number in range(count):
        memory.vote(f"s{number}", tracker="wrong", mirror="wrong", airline="right")


def test_the_suggestion_improves_and_the_command_at_the_end_accepts_the_rest(cli, memory, review):
    dispute(memory, 30)
    terminal = review("--actor", "ada", "--namespace", "n")
    assert 'Suggested: "wrong"' in terminal.screen and "30 left" in terminal.screen
    for done in range(1, 13):
        terminal.press("2" if done < 12 else "a")
        assert len(memory.conflicts(status="resolved")) == done  # Another process sees it at once.
    assert 'Suggested: "right"' in terminal.screen and "airline (right in 12 of 12)" in terminal.screen
    end = terminal.press("q")
    assert terminal.ended() == 0 and "Recorded 12 decisions" in end and "18 conflicts left, 18 can" in end
    decided = [each for conflict in memory.conflicts(status="resolved") for each in conflict.resolutions]
    assert all((each.actor_id, each.metadata) == ("ada", {}) for each in decided)
    assert "Applied 18" in cli(*shlex.split(end.splitlines()[-1])[1:])
    assert {memory.get("n", f"s{number}", "p").value for number in range(30)} == {"right"}


def test_every_kind_of_decision_is_recorded_and_can_be_undone(memory, review):
    dispute(memory, 4)
    terminal = review()
    assert "no decision to take back" in terminal.press("u")
    assert "Undo the last" in terminal.press("?") and "airline (site)" in terminal.press("e")
    terminal.press("r", until="Reason: ")
    terminal.press("by phone\n")
    terminal.press("v", until="back): ")
    terminal.press("grün\n")
    (merged,) = memory.conflicts(status="resolved")
    assert (memory.get(*merged.key).value, merged.resolutions[0].reason) == ("grün", "by phone")
    kept = terminal.subject
    terminal.press("k")
    assert memory.get("n", kept, "p").status == "multiple"
    terminal.press("p")
    assert len(memory.conflicts(status="deferred")) == 1
    for _ in range(3):
        assert "Undid" in terminal.press("u")
    assert terminal.subject == merged.key.subject and memory.get(*merged.key).values == ["wrong", "right"]
    assert sorted(each.status for each in memory.conflicts()) == ["open"] * 4
    before = memory.status().digest
    for _ in range(4):
        terminal.press("s")
    assert (terminal.ended(), memory.status().digest) == (0, before)


def test_a_conflict_that_changed_meanwhile_is_shown_again(memory, review):
    ids = memory.vote("s", one="a", two="b")
    terminal = review()
    memory.vote("s", three="late")
    assert "changed meanwhile" in terminal.press("1") and '3  "late"' in terminal.screen
    assert memory.conflicts()[0].resolutions == []
    memory.pick(ids["two"])
    assert "settled meanwhile" in terminal.press("1") and "No conflicts need review" in terminal.screen
    assert (terminal.ended(), memory.get("n", "s", "p").value) == (0, "b")


@pytest.mark.parametrize(("key", "code"), [("\x03", 130), ("\x04", 0)])
def test_stray_keys_decide_nothing_and_leaving_restores_the_terminal(memory, review, key, code):
    dispute(memory, 3)
    terminal = review()
    assert "does nothing" in terminal.press("\x1b[A\x1b[2~\x1bOP\x1b[1;5A\n9")
    terminal.press("11")
    assert "Traceback" not in terminal.press(key)
    assert (terminal.ended(), len(memory.conflicts(status="resolved"))) == (code, 1)


def test_many_sides_fit_a_narrow_terminal_and_stored_text_cannot_act_on_it(memory, review):
    memory.vote("s", **{f"\x1b[2Jsite{n}": f"v{n}\x07 " + "long" * 20 for n in range(12)})
    terminal = review(columns=30)
    assert max(map(len, terminal.screen.splitlines())) <= 30
    assert "\x1b[2J" not in terminal.screen and "\x07" not in terminal.screen
    assert "Sides 10 to 12 of 12" in terminal.press("m")
    terminal.press("2")
    assert terminal.ended() == 0 and memory.get("n", "s", "p").value.startswith("v10")


def test_a_pick_that_leaves_a_dispute_asks_for_another_and_what_was_put_off_comes_last(memory, review):
    dispute(memory, 1)
    memory.resolve(memory.conflicts()[0], outcome="abstain")
    for value, context in ("closed", {"region": "eu"}), ("open", None), ("busy", None):
        memory.add_claim("n", "shop", "p", value, context=context)
    terminal = review()
    assert terminal.subject == "shop" and "Pick a side for there too" in terminal.press("1")
    assert 'Chose "closed", otherwise "open"' in terminal.press("2") and terminal.subject == "s0"
    assert memory.get("n", "shop", "p", context={"region": "us"}).value == "open"


def test_a_detectors_conflict_is_reviewed_too(review, monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    with Memory.open("a.db") as memory:
        memory.add_claim("n", "budget", "limit", 10)
        memory.add_claim("n", "venue", "cost", 20)
    terminal = review("--app", "examples.budget_detector:over_budget")
    assert "exceed the limit" in terminal.screen and "[n/venue/cost]" in terminal.screen
    assert "No conflicts need review" in terminal.press("k")


def test_a_new_value_that_the_rule_cannot_read_is_refused(memory, review):
    memory.declare_predicate("n", "p", compare="time")
    memory.vote("s", one="15:10", two="15:20")
    terminal = review()
    terminal.press("v", until="back): ")
    assert "Not done: the rule for p cannot read '0.6'" in terminal.press("0.6\n")
