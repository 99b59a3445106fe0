"""Each example runs as a process, and prints what it says it does."""

import json
import re
import subprocess
import sys
from pathlib import Path

from statefuse import Memory

ROOT = Path(__file__).parent.parent


def python(*arguments, cwd):
    done = subprocess.run([sys.executable, *arguments], cwd=cwd, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def example(name, folder):
    printed = python(ROOT / "examples" / name, cwd=folder)
    assert list(folder.iterdir()) == []
    return printed


def test_the_demo_shows_a_conflict_found_resolved_and_reopened_by_three_processes(tmp_path):
    apart, synced, shown, resolved, reopened, caught = re.split(r"\n\d\. ", example("demo.py", tmp_path))[1:]
    assert "suspects that ACME Corp and Acme Corporation are one" in caught
    assert "plan conflicted: Enterprise | Pro" in caught
    assert len(set(re.findall(r"process (\d+)", apart))) == 3
    digests = re.findall(r"deadline conflicted: 2026-04-10 \| 2026-05-01  \(digest (\w+)\)", synced)
    assert len(digests) == 3 and len(set(digests)) == 1
    assert "venue agreed: Lisbon" in synced
    assert "deadline is open" in shown
    assert '2026-04-10  planner  calendar: "Launch: 10 April."' in shown
    assert '2026-05-01  support  release-notes: "Moved to 1 May."' in shown
    assert "support  deadline resolved: 2026-05-01" in resolved
    assert "deadline is reopened" in reopened
    assert re.findall(r"^    (\S+) .*\"( \(rejected\))?$", reopened, re.MULTILINE) == [
        ("2026-04-10", " (rejected)"),
        ("2026-05-01", ""),
        ("2026-06-15", ""),
    ]


def test_two_agents_diverge_then_hold_both_values_then_agree(tmp_path):
    assert example("diverge_and_merge.py", tmp_path).splitlines()[3:] == [
        "Apart",
        "  phone: seat agreed ['aisle'], meal None",
        "  laptop: seat agreed ['window'], meal vegetarian",
        "Merged",
        "  phone: seat conflicted ['aisle', 'window'], meal vegetarian",
        "  laptop: seat conflicted ['aisle', 'window'], meal vegetarian",
        "Resolved",
        "  phone: seat resolved ['window'], meal vegetarian",
        "  laptop: seat resolved ['window'], meal vegetarian",
        "Same digest: True",
    ]


def test_an_offline_review_does_not_overrule_a_claim_that_it_never_saw(tmp_path):
    assert example("offline_review.py", tmp_path).splitlines()[-4:] == [
        "Back in the live store",
        "  SF-100 resolved: ['A1']",
        "  SF-200 deferred: ['C3', 'C4']",
        "  SF-300 reopened: ['D6', 'E7']",
    ]


def test_the_budget_is_exceeded_only_by_the_merged_costs(tmp_path):
    assert example("budget_detector.py", tmp_path).splitlines() == [
        "rooms alone: within budget",
        "food alone: within budget",
        "merged: over budget",
        "  execution conflict: costs of 1150 exceed the limit of 1000",
        "    offsite/budget/limit = 1000 (rooms)",
        "    offsite/venue/cost = 700 (rooms)",
        "    offsite/catering/cost = 450 (food)",
        "with cheaper catering: within budget",
    ]


def test_the_budget_detector_works_from_the_command_line(tmp_path):
    with Memory.open(store := tmp_path / "plan.db") as memory:
        memory.add_claim("offsite", "budget", "limit", "1000")
        for subject, cost in ("venue", "700"), ("catering", "450"), ("band", "unknown"), ("bus", "NaN"):
            memory.add_claim("offsite", subject, "cost", cost)
    app = "examples.budget_detector:over_budget"
    (conflict,) = json.loads(python("-m", "statefuse", "conflicts", store, "--app", app, "--json", cwd=ROOT))
    assert conflict["reason"] == "costs of 1150 exceed the limit of 1000"


def test_an_agent_derails_is_rewound_fixed_on_a_branch_and_merged(tmp_path):
    lines = example("rewind.py", tmp_path).splitlines()
    assert lines[0].startswith("derailed: budget 900000, venue the castle")
    assert lines[1] == "before step 15: budget 9000, venue None, plan ''"
    assert lines[-4:] == [
        "rolled back on a branch: budget 9000, venue None, plan ''",
        "fixed on the branch: budget 9000, venue the boathouse, plan 'Book the boathouse.\\n'",
        "the colleague: budget 9000, venue the boathouse, plan 'Book the boathouse.\\n'",
        "guests: 12 conflicts: 0",
    ]
