"""Three agents, each in a process of its own, learn apart, merge, disagree and decide.

Run it with `make demo`. The stores are in a temporary folder, which is removed at the end.
"""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rich.console import Console

from statefuse import Answer, Memory
from statefuse.review import confirm, suspects

DEADLINE = "project", "launch", "deadline"
VENUE = "project", "launch", "venue"
PLAN = "crm", "ACME Corp", "plan"
COLOURS = {"conflicted": "red", "open": "red", "reopened": "red", "resolved": "green", "agreed": "green"}

console = Console(highlight=False, markup=False, soft_wrap=True)


# What an agent can do. These run in the agent's process, on the agent's own store.


def learn(memory: Memory, key: tuple[str, str, str], value: str, source: str, quote: str) -> str:
    with memory.batch():
        source_id = memory.add_source("message", actor_id=source)
        evidence_id = memory.add_evidence(f"message://{source}", quote, source_id=source_id)
        memory.add_claim(*key, value, evidence_ids=[evidence_id])
    return f"process {os.getpid()} learns {key[1]} {key[2]} = {value}"


def exchange(memory: Memory, peer: Path) -> str:
    report = memory.sync(peer)
    news = f", new conflicts {len(report.new_conflicts)}" if report.new_conflicts else ""
    return f"syncs with {peer.stem}: ops in {report.applied}, out {report.sent}{news}"


def review(memory: Memory) -> list[tuple[str, str]]:
    """Return the lines, each with its style, that show every conflict that needs review."""
    lines = []
    for conflict in memory.conflicts():
        lines.append((f"{conflict.key} is {conflict.status.value}", COLOURS[conflict.status]))
        rejected = {claim_id for resolution in conflict.resolutions for claim_id in resolution.rejected}
        for claim in conflict.candidates:
            (evidence,) = memory.evidence(claim)
            source = memory.op(evidence.source_id).record
            line = f'  {claim.value}  {claim.replica_id:<8} {source.actor_id}: "{evidence.content}"'
            lines.append((f"{line} (rejected)", "dim") if claim.claim_id in rejected else (line, ""))
    return lines


def decide(memory: Memory, value: str, reason: str) -> str:
    (conflict,) = memory.conflicts()
    winner = next(claim for claim in conflict.candidates if claim.value == value)
    memory.resolve(conflict, select=winner, reason=reason)
    return f"selects {winner.value}: {reason}"


def suspect(memory: Memory) -> str:
    likeliest = suspects(memory, namespace="crm")[0]
    return f"suspects that {' and '.join(likeliest.names)} are one ({likeliest.score}): {likeliest.reason}"


def join_names(memory: Memory) -> str:
    report = confirm(memory, suspects(memory, namespace="crm"), min_score=0.9)
    return f"confirms it, in a run that can be undone ({report.run_id})"


def read(memory: Memory, key: tuple[str, str, str]) -> tuple[Answer, str]:
    return memory.get(*key), memory.status().digest


def act(path: Path, action: Callable[..., Any], *arguments: Any) -> Any:
    with Memory.open(path, replica_id=path.stem) as memory:
        return action(memory, *arguments)


# The story, told by the parent process.


class Agent:
    """A process and a store. Agents share nothing but what they sync."""

    def __init__(self, path: Path, process: ProcessPoolExecutor) -> None:
        self.name, self.path, self.process = path.stem, path, process

    def ask(self, action: Callable[..., Any], *arguments: Any) -> Any:
        return self.process.submit(act, self.path, action, *arguments).result()

    def do(self, action: Callable[..., str], *arguments: Any) -> None:
        self.say(self.ask(action, *arguments))

    def say(self, text: str, style: str = "") -> None:
        console.print(f"  {self.name:<8} ", style="cyan", end="")
        console.print(text, style=style)

    def show(self, key: tuple[str, str, str]) -> None:
        answer, digest = self.ask(read, key)
        values = " | ".join(answer.values)
        self.say(f"{key[2]} {answer.status.value}: {values}  (digest {digest[:8]})", COLOURS[answer.status])

    def show_conflicts(self) -> None:
        for line, style in self.ask(review):
            console.print(f"  {line}", style=style)


def heading(text: str) -> None:
    console.print(f"\n{text}", style="bold")


def tell(planner: Agent, support: Agent, sales: Agent) -> None:
    heading("1. Three agents learn things apart")
    planner.do(learn, DEADLINE, "2026-04-10", "calendar", "Launch: 10 April.")
    support.do(learn, DEADLINE, "2026-05-01", "release-notes", "Moved to 1 May.")
    sales.do(learn, VENUE, "Lisbon", "booking", "The hall in Lisbon is booked.")

    heading("2. They sync. Nothing is overwritten, and nobody picks a winner")
    planner.do(exchange, support.path)
    sales.do(exchange, support.path)
    planner.do(exchange, sales.path)
    planner.show(VENUE)
    for agent in planner, support, sales:
        agent.show(DEADLINE)

    heading("3. The conflict shows who said what, on which evidence")
    sales.show_conflicts()

    heading("4. One agent resolves it, and the decision travels")
    planner.do(decide, "2026-05-01", "the calendar is out of date")
    support.do(exchange, planner.path)
    support.show(DEADLINE)

    heading("5. A rival that the decision never saw reopens it")
    sales.do(learn, DEADLINE, "2026-06-15", "contract", "Delivery on 15 June.")
    sales.do(exchange, planner.path)
    planner.show_conflicts()

    heading("6. A contradiction under two spellings is caught, with no model")
    sales.do(learn, PLAN, "Enterprise", "call", "We're on Enterprise.")
    support.do(learn, ("crm", "Acme Corporation", "plan"), "Pro", "invoice", "Billed on the Pro plan.")
    sales.do(exchange, support.path)
    sales.do(suspect)
    sales.do(join_names)
    sales.show(PLAN)


def main() -> None:
    with TemporaryDirectory() as folder, ExitStack() as processes:
        agents = [
            Agent(
                Path(folder, f"{name}.db"),
                processes.enter_context(ProcessPoolExecutor(1, get_context("spawn"))),
            )
            for name in ("planner", "support", "sales")
        ]
        tell(*agents)


if __name__ == "__main__":
    main()
