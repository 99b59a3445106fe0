"""Remake the console's pictures: python -m tests.console.screenshot"""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from examples.console_demo import add_runs, fill
from statefuse import Memory
from tests.server.kit import ROOT, Running

if __name__ == "__main__":
    fill(memory := Memory(replica_id="dispatch"))
    add_runs(memory)
    clone = Path(__file__).parents[2]
    hub = Running(memory, prices=clone / "examples" / "console_prices.yaml")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 760})
        page.goto(f"{hub.url}/#token={ROOT}")
        page.get_by_text("conflicts to review").click()
        page.wait_for_selector(".side.suggested")
        page.screenshot(path=clone / "docs" / "images" / "console.png")
        page.set_viewport_size({"width": 1360, "height": 1040})
        page.get_by_role("link", name="Runs").click()
        page.get_by_text("shipment-4113").click()
        page.wait_for_selector(".part")
        page.screenshot(path=clone / "docs" / "images" / "runs.png")
    hub.stop()
