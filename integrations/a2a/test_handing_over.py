"""A real A2A client, and a real A2A server in another process."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest
from a2a.helpers import get_message_text
from a2a.types import TaskState

from integrations.a2a.recipe import agent_on, hand_over
from statefuse import FormatError, Memory, SigningKey
from statefuse.integrations.a2a import bundle_artifact, merge_artifact

pytestmark = pytest.mark.usefixtures("loopback_only")

DEADLINE = "project", "launch", "deadline"
BIG = 2**53 + 1


def status_of(responses):
    last = responses[-1]
    status = last.task.status if last.HasField("task") else last.status_update.status
    return status.state, get_message_text(status.message)


@pytest.mark.parametrize("streaming", [True, False], ids=["streamed", "as a task"])
def test_memory_goes_both_ways(tmp_path, streaming):
    keys = {"planner": SigningKey.generate(), "support": SigningKey.generate()}
    # Each side admits only signed ops, so one that changed on the way would be quarantined.
    (trust := tmp_path / "trust.toml").write_text(
        "".join(
            f'[[keys]]\nname = "{name}"\nkey = "{key.public_key}"\nreplica_ids = ["{name}"]\n'
            'write = ["project"]\n'
            for name, key in keys.items()
        )
    )
    planner, support = (
        Memory.open(tmp_path / f"{name}.db", replica_id=name, signing_key=key, trust=trust)
        for name, key in keys.items()
    )
    planner.add_claim(*DEADLINE, "2026-04-10")
    planner.add_claim("project", "order", "number", BIG)
    support.add_claim(*DEADLINE, "2026-05-01")
    support.add_claim("project", "ticket", "number", {"id": -BIG})
    support.add_claim("project", "ticket", "scan", os.urandom(300_000).hex())  # Several chunks.

    with planner, support, agent_on(tmp_path / "support.db") as url:

        def trade(artifact):
            responses = asyncio.run(hand_over(url, artifact, streaming=streaming))
            return responses, merge_artifact(planner, responses)

        responses, report = trade(first := bundle_artifact(planner))
        assert status_of(responses) == (TaskState.TASK_STATE_COMPLETED, "ops taken: 2, new conflicts: 1")
        assert (sum(each.artifact_update.append for each in responses) > 3) == streaming
        assert (report.applied, report.duplicates, report.quarantined) == (3, 2, 0)
        assert [each.conflict_id for each in report.new_conflicts] == [support.conflicts()[0].conflict_id]
        assert planner.status().digest == support.status().digest
        for side in planner, support:
            assert side.get(*DEADLINE).values == ["2026-04-10", "2026-05-01"]
            assert repr(side.get("project", "order", "number").value) == "9007199254740993"
            assert repr(side.get("project", "ticket", "number").value) == "{'id': -9007199254740993}"
            assert [len(side.signed_by(key.public_key)) for key in keys.values()] == [2, 3]

        digest = planner.status().digest
        responses, report = trade(first)
        assert status_of(responses)[1] == "ops taken: 0, new conflicts: 0"
        assert (report.applied, report.duplicates, report.new_conflicts) == (0, 5, [])
        assert planner.status().digest == support.status().digest == digest

        planner.add_claim("project", "launch", "owner", "marketing")
        trade(second := bundle_artifact(planner, since=first))
        assert support.get("project", "launch", "owner").value == "marketing"

        planner.add_claim("billing", "card", "limit", 9000)
        refused = asyncio.run(hand_over(url, bundle_artifact(planner, since=second), streaming=streaming))
        state, text = status_of(refused)
        assert state == TaskState.TASK_STATE_REJECTED and "may not write in 'billing'" in text
        assert support.quarantine() == []
        with pytest.raises(FormatError, match="holds no statefuse bundle"):
            merge_artifact(planner, refused)


def test_the_recipe_runs():
    command = [sys.executable, "-m", "integrations.a2a.recipe"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert sorted(printed.splitlines()) == [
        "project/launch/deadline: planner says 2026-04-10",
        "project/launch/deadline: support says 2026-05-01",
    ]
