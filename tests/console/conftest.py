"""A real server and a real Chromium. STATEFUSE_TEST_CHROMIUM names one that is not on the PATH."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.review.votes import Voting
from tests.server.conftest import serve, spawn
from tests.server.kit import ROOT
from tests.services import absent, postgres_url

__all__ = ["postgres_url", "serve", "spawn"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")  # While it is open, the thread has a running event loop.
def browser():
    if not (path := os.environ.get("STATEFUSE_TEST_CHROMIUM") or shutil.which("chromium")):
        absent("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def shared_tab(browser):
    return browser.new_context(
        locale="en-US", timezone_id="America/New_York", ignore_https_errors=True
    ).new_page()


@pytest.fixture
def tab(shared_tab):
    """One tab serves a module, as a new one costs more than most tests do."""
    return shared_tab


@pytest.fixture
def page(tab):
    """A tab in which any error of a script, or breach of the content policy, fails the test."""
    errors = []
    listeners = {
        "pageerror": lambda error: errors.append(error),
        "console": lambda line: "Content Security Policy" in line.text and errors.append(line.text),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_default_timeout(60_000)
    tab.set_viewport_size({"width": 1280, "height": 800})
    yield tab
    tab.evaluate("location.protocol.startsWith('http') && sessionStorage.clear()")
    tab.goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert errors == []


@pytest.fixture
def memory():
    """Five conflicts, on the subjects a to e."""
    memory = Voting(replica_id="hub")
    for subject in "abcde":
        memory.vote(subject, x="red", y="red", z="green")
    return memory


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
