"""A scripted model, and two replicas that disagree."""

import os
import tempfile

import pytest

os.environ |= {
    "DSPY_CACHEDIR": (_cache := tempfile.TemporaryDirectory()).name,
    "HAYSTACK_TELEMETRY_ENABLED": "False",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
}

from integrations.agno.scripted import scripted_model
from statefuse import Memory


@pytest.fixture
def model(loopback_only):
    with scripted_model() as server:
        yield server


@pytest.fixture
def memory():
    here, there = Memory(replica_id="here"), Memory(replica_id="there")
    here.add_claim("memories", "flight-12", "gate", "B7")
    there.add_claim("memories", "flight-12", "gate", "C2")
    here.add_claim("memories", "flight-12", "gate code", "door-4711", labels=["secret"])
    here.sync(there)
    return here
