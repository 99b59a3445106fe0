"""How long the console keeps a reviewer waiting, in Chromium: python -m benchmarks.console [CONFLICTS...]"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import median

from playwright.sync_api import Page, sync_playwright

from statefuse import Memory


def fill(path: Path, conflicts: int) -> None:
    """Have three of 30 sources give two values for each key."""
    chance = Random(0)
    with Memory.open(path, replica_id="feeds") as memory, memory.batch():
        sources = [memory.add_source("feed", actor_id=f"feed-{number}") for number in range(30)]
        feeds = [memory.add_evidence(f"feed://{each}", source_id=each) for each in sources]
        for number in range(conflicts):
            for value, feed in zip("AAB", chance.sample(feeds, 3), strict=True):
                memory.add_claim("stock", f"item-{number}", "shelf", value, evidence_ids=[feed])


def waits(page: Page, address: str) -> dict[str, float]:
    """Return the seconds from each act until its result is on the page."""

    def timed(act: Callable[[], object], selector: str) -> float:
        start = time.perf_counter()
        act()
        page.locator(selector).first.evaluate("element => element.tagName")
        return time.perf_counter() - start

    def decide() -> float:
        page.wait_for_selector(".ready .side.suggested")
        page.evaluate("document.querySelectorAll('.side').forEach(side => side.classList.add('old'))")
        return timed(lambda: page.keyboard.press("1"), ".side:not(.old)")

    inbox = page.get_by_text("conflicts to review")
    return {
        "the overview": timed(lambda: page.goto(address), "text=conflicts to review"),
        "the inbox and its first conflict": timed(inbox.click, ".side"),
        "then its first suggestion": timed(lambda: None, ".side.suggested"),
        "a decision, until the next conflict": median(decide() for _ in range(11)),
        "the next page": timed(page.get_by_role("button", name="Next").click, "text=51–100"),
        "the timeline": timed(page.get_by_role("link", name="Timeline").click, "text=The last ops"),
    }


def measure(conflicts: int) -> dict[str, float]:
    """Serve a new store from another process, and use it."""
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        fill(path := Path(folder, "a.db"), conflicts)
        command = [sys.executable, "-m", "statefuse", "ui", str(path), "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                return waits(page, server.stdout.readline().split()[-1])
            finally:
                server.terminate()


if __name__ == "__main__":
    sizes = list(map(int, sys.argv[1:])) or [1_000, 10_000]
    results = list(map(measure, sizes))
    print("| Wait for |", " | ".join(f"{size:,} conflicts" for size in sizes), "|")
    print("|---" * (len(sizes) + 1) + "|")
    for name in results[0]:
        print(f"| {name} |", " | ".join(f"{each[name] * 1000:,.0f} ms" for each in results), "|")
