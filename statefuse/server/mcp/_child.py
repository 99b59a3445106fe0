"""The process of a proxied server."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic, sleep

from statefuse.errors import ValidationError

POLL_SECONDS = 0.02
_TERM_SECONDS = 1  # A client gives the proxy itself little more.

Child = subprocess.Popen[bytes]


def start(command: Sequence[str]) -> Child:
    """Start a server with our environment and stderr. It leads a group, as `npx` and the like start more."""
    if sys.platform == "win32":  # There, `npx` is `npx.cmd`, which is not found without its ending.
        command = [shutil.which(command[0]) or command[0], *command[1:]]
    try:
        return Child(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ValidationError("command", f"cannot start {command[0]!r:.200}: {cause}") from None


def stop(child: Child) -> None:
    """End a server and all that it started, by force if asking does not do it."""
    if sys.platform == "win32":  # It has neither groups nor a way to ask.
        if child.poll() is None:
            with suppress(OSError):
                subprocess.run(["taskkill", "/T", "/F", "/PID", str(child.pid)], capture_output=True)
            child.kill()
            child.wait()
        return
    for number in signal.SIGTERM, signal.SIGKILL:
        deadline = monotonic() + _TERM_SECONDS
        with suppress(ProcessLookupError, PermissionError):  # The group is gone.
            os.killpg(child.pid, number)
            while child.poll() is None or number == signal.SIGTERM:
                os.killpg(child.pid, 0)
                if monotonic() > deadline:
                    break
                sleep(POLL_SECONDS)


def ending_of(code: int | None) -> str:
    """Say how a server ended, given its exit code if it has one."""
    if code is None:
        return "the MCP server closed its output"
    return f"the MCP server {f'was killed by signal {-code}' if code < 0 else f'exited with code {code}'}"
