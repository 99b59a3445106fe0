"""Remake the README's picture: python -m tests.console.screenshot"""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from examples.console_demo import fill
from statefuse import Memory
from tests.server.kit import ROOT, Running

if __name__ == "__main__":
    fill(memory := Memory(replica_id="dispatch"))
    hub = Running(memory)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 760})
        page.goto(f"{hub.url}/#token={ROOT}")
        page.get_by_text("conflicts to review").click()
        page.wait_for_selector(".side.suggested")
        page.screenshot(path=Path(__file__).parents[2] / "docs" / "images" / "console.png")
    hub.stop()
