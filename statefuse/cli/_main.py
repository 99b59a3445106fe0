"""Running a command line, and turning whatever goes wrong into one line and an exit code."""

import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

import typer

from statefuse.cli._program import PROGRAM, build_program
from statefuse.cli._secrets import FOLDER_HINT, STORE_HINT
from statefuse.cli._terminal import complain
from statefuse.errors import EncryptionError, StateFuseError, ValidationError

DONE, FAILED, WRONG_USAGE, INTERRUPTED = 0, 1, 2, 130


def main() -> NoReturn:
    """Run the `statefuse` command on this process's arguments, and exit."""
    if sys.stdout is None:  # It was closed, as by `>&-`.
        sys.stdout = io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    code = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:
        # What cannot be written is still in the buffer, and Python would complain of it on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(code)


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit code."""
    try:
        with _warnings_as_lines():
            code = _invoke(list(arguments) or ["--help"])
        sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        return DONE
    except KeyboardInterrupt:
        complain("interrupted; no batch was half written, so it is safe to run this again")
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("STATEFUSE_TRACEBACK"):
            raise
        code, message = _explain(error)
        complain(f"error: {message}")
    return code


def _invoke(arguments: list[str]) -> int:
    # Typer's own `main` has other ideas about interrupts, broken pipes and how errors look.
    program = build_program()
    try:
        with program.make_context(PROGRAM, arguments) as context:
            program.invoke(context)
    except typer.Exit as stop:
        return stop.exit_code
    return DONE


def _explain(error: Exception) -> tuple[int, str]:
    match error:
        case typer.TyperException():
            command = getattr(getattr(error, "ctx", None), "command_path", PROGRAM)
            cause = " ".join(error.format_message().split())
            return error.exit_code, f"{cause}{'' if cause[-1] in '.?' else '.'} See `{command} --help`."
        case ValidationError():
            return WRONG_USAGE, str(error)
        case EncryptionError():
            return FAILED, f"{error} {FOLDER_HINT if 'the folder ' in str(error) else STORE_HINT}"
        case StateFuseError():
            return FAILED, str(error)
        case OSError():
            return FAILED, f"{error.filename or 'cannot read or write'}: {error.strerror or error}"
        case _:
            return FAILED, f"unexpected {error!r}; set STATEFUSE_TRACEBACK=1 to see where it came from"


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        cause = f": {record.exc_info[1]}" if record.exc_info else ""
        with suppress(OSError):
            complain(f"warning: {record.getMessage()}{cause}")


@contextmanager
def _warnings_as_lines() -> Iterator[None]:
    """Keep the library's log from reaching Python's last resort, which prints tracebacks unescaped."""
    logger, handler = logging.getLogger("statefuse"), _OneLine(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
