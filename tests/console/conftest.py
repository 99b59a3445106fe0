"""A real server and a real Chromium. STATEFUSE_TEST_CHROMIUM names one that is not on the PATH."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.server.conftest import serve, spawn
from tests.server.kit import ROOT

__all__ = ["serve", "spawn"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")  # While it is open, the thread has a running event loop.
def browser():
    if not (path := os.environ.get("STATEFUSE_TEST_CHROMIUM") or shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A tab in which any error of a script, or breach of the content policy, fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
    assert errors == []


@pytest.fixture
def visit(page, serve):
    """Serves a memory, signs in, and opens a view."""

    def start(memory, view="inbox", token=ROOT, **options):
        hub = serve(memory, **options)
        page.goto(f"{hub.url}/#token={token}")
        page.wait_for_selector(".live.on")
        page.goto(f"{hub.url}/console/#/{view}")
        return hub

    return start
