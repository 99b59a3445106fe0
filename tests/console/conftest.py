"""A real server and a real Chromium. STATEFUSE_TEST_CHROMIUM names one that is not on the PATH."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from statefuse.server import _running
from tests.console.kit import show
from tests.review.votes import Voting
from tests.server.conftest import serve, spawn
from tests.server.kit import ROOT
from tests.services import absent, postgres_url

__all__ = ["postgres_url", "serve", "spawn"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")  # While it is open, the thread has a running event loop.
def browser():
    if not (path := os.environ.get("STATEFUSE_TEST_CHROMIUM") or shutil.which("chromium")):
        absent("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="package")
def listener():
    """Each test's server listens here in turn, so the page need not load again."""
    with _running._listen("127.0.0.1", 0) as shared:
        yield shared


@pytest.fixture(scope="package")
def shared_tab(browser):
    return browser.new_context(
        locale="en-US", timezone_id="America/New_York", ignore_https_errors=True
    ).new_page()


@pytest.fixture
def tab(shared_tab):
    """One tab serves all, as a new one costs more than most tests do."""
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
    tab.evaluate("document.querySelector('#bar > button')?.click()")  # Signs out, which drops all state.
    tab.wait_for_selector("#bar", state="detached")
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
def visit(serve, page, listener, monkeypatch):
    """Serves a memory, signs in, and opens a view. To be stopped, a server needs its `own_port`."""

    def start(memory, view="inbox", token=ROOT, own_port=False, **options):
        with monkeypatch.context() as patch:
            if not own_port:
                patch.setattr(_running, "_listen", lambda *_: listener.dup())
            hub = serve(memory, **options)
        page.goto(f"{hub.url}/console/#token={token}")
        page.wait_for_selector(".live.on")
        show(page, view)
        return hub

    return start
