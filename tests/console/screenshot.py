"""Remake the console's pictures: python -m tests.console.screenshot"""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

from examples.console_demo import add_customers, add_runs, fill
from statefuse import Memory
from tests.console.kit import show
from tests.server.kit import ROOT, Running

PICTURES = [  # The name, the view, what to click, what to wait for, and the height.
    ("console", "inbox", None, ".ready .suggested", 780),
    ("suspects", "suspects", ".rows button:has-text('same subject')", ".ready .clashes td", 780),
    ("subject", "subject?namespace=crm&subject=Acme+Corp", None, ".history", 1000),
    ("source", "source?source_type=feed&actor_id=tracker-site", None, ".source td", 780),
    ("runs", "runs", "text=shipment-4113", ".part", 1040),
]

if __name__ == "__main__":
    fill(memory := Memory(replica_id="dispatch"))
    add_customers(memory)
    add_runs(memory)
    clone = Path(__file__).parents[2]
    hub = Running(memory, prices=clone / "examples" / "console_prices.yaml")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"{hub.url}/#token={ROOT}")
        page.wait_for_selector(".live.on")
        for name, view, target, drawn, height in PICTURES:
            page.set_viewport_size({"width": 1360, "height": height})
            show(page, view)
            if target:
                page.locator(target).first.click()
            page.wait_for_selector(drawn)
            page.screenshot(path=clone / "docs" / "images" / f"{name}.png")
    hub.stop()
