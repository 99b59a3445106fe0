"""An endpoint and a stream for each test."""

import gc
import ssl
from functools import cache

import pytest

from integrations.clients.endpoint import serving
from statefuse import Memory
from statefuse.runs import Runs


@pytest.fixture(autouse=True, scope="session")
def _quick_tests(loopback_only):
    """Or each new client would load all certificates, and each collection walk all of the SDKs."""
    gc.freeze()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ssl, "create_default_context", cache(ssl.create_default_context))
        yield


@pytest.fixture
def endpoint():
    with serving() as served:
        yield served


@pytest.fixture
def memory(tmp_path):
    with Memory.open(tmp_path / "runs.db") as opened:
        yield opened


@pytest.fixture
def stream(memory):
    return Runs(memory).stream("support", "triage", "ticket-7")
