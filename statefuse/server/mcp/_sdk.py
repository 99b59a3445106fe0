"""Checking for the MCP SDK, before the modules that import it are loaded."""

from importlib.metadata import version

from statefuse._extras import require
from statefuse.errors import UsageError


def require_mcp() -> None:
    """Raise unless version 2 or later is installed. CrewAI, for one, installs version 1."""
    require("mcp", "mcp")
    if (found := version("mcp")).startswith(("0.", "1.")):
        raise UsageError(
            f"this needs mcp 2, and found {found}; install the extra [mcp] in an environment of its own"
        )
