"""What the tests against real systems share: no telemetry, embeddings, and loopback only."""

import os
import sys
import tempfile

import pytest

os.environ |= {
    "AGNO_TELEMETRY": "false",
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "GRAPHITI_TELEMETRY_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "MEM0_DIR": (_mem0_folder := tempfile.TemporaryDirectory()).name,
    "MEM0_TELEMETRY": "False",
    "OPENAI_API_KEY": "unused",
    "OTEL_SDK_DISABLED": "true",
}
for _name in ("OPENAI_API_BASE", "OPENROUTER_API_KEY"):  # Mem0 would send its requests there.
    os.environ.pop(_name, None)

_LOOPBACK = (None, "127.0.0.1", "::1", "localhost", b"127.0.0.1", b"::1", b"localhost")


@pytest.fixture(scope="session")
def embeddings_url(request):
    """The base URL of a real embedding model. Once it is loaded, other hosts cannot be looked up."""
    from integrations.embeddings import serving

    with serving() as url:
        os.environ["OPENAI_BASE_URL"] = url
        request.getfixturevalue("loopback_only")
        yield url


@pytest.fixture(scope="session")
def loopback_only():
    """From here on, this process cannot look up other hosts."""
    sys.addaudithook(_refuse_other_hosts)


def _refuse_other_hosts(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in _LOOPBACK:
        raise ConnectionError(f"a test tried to reach {arguments[0]}")
