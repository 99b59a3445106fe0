"""Standing between a client and a server. Lines pass as they are, so no part of the protocol is lost."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Lock, Thread
from time import monotonic, sleep
from typing import Any

from statefuse.errors import PeerUnavailableError, StoreError
from statefuse.runs import Stream
from statefuse.server._shutdown import on_stop_signals
from statefuse.server.mcp import _child
from statefuse.server.mcp._recorder import Recorder
from statefuse.wording import counted

_LEAVING_SECONDS = 5  # For a server to finish once its input is closed.
_EXIT_SECONDS = 1  # For it to exit once its output is closed.
_DRAIN_SECONDS = 5  # For its last answers to reach the client.


class Relay:
    """One session over this process's standard input and output."""

    def __init__(self, stream: Stream) -> None:
        self._recorder = Recorder(stream)
        self._sending = Lock()
        self._has_client = True
        self._is_told_to_stop = False

    def run(self, command: Sequence[str]) -> None:
        """Relay until either side ends, and leave no process behind."""
        with on_stop_signals(lambda: setattr(self, "_is_told_to_stop", True)):
            child = _child.start(command)
            try:
                _in_thread(self._pass_requests, child)
                answers = _in_thread(self._pass_answers, child)
                self._wait(lambda: not self._has_client or not answers.is_alive() or child.poll() is not None)
                was_asked = self._is_told_to_stop or not self._has_client
                self._wait(lambda: child.poll() is not None, _LEAVING_SECONDS if was_asked else _EXIT_SECONDS)
                code = child.poll()
            finally:
                _child.stop(child)
            answers.join(_DRAIN_SECONDS)
            ending = "the session ended" if was_asked and not code else _child.ending_of(code)
            errors = self._recorder.give_up(f"{ending} before the answer came")
            # In a thread, as a client that has stopped reading must not keep us.
            _in_thread(self._send, b"".join(map(_line_of, errors))).join(_EXIT_SECONDS)
        if code or not was_asked:
            raise PeerUnavailableError(f"{ending}; run the command without the proxy to see why")
        if self._recorder.lost:
            raise StoreError(f"{counted(self._recorder.lost, 'call')} could not be recorded")

    def _wait(self, is_over: Callable[[], bool], seconds: float = float("inf")) -> None:
        deadline = monotonic() + seconds
        while not (self._is_told_to_stop or is_over()) and monotonic() < deadline:
            sleep(_child.POLL_SECONDS)

    def _pass_requests(self, child: _child.Child) -> None:
        assert child.stdin
        # Not `sys.stdin`: Python cannot exit while a thread waits on that.
        with suppress(OSError), child.stdin, open(0, "rb", closefd=False) as lines:
            try:
                for line in lines:
                    for message in _messages_in(_parsed(line)):
                        self._recorder.from_client(message)
                    with suppress(BrokenPipeError):  # The server's end is noticed, and told, elsewhere.
                        child.stdin.write(line)
                        child.stdin.flush()
            finally:
                self._has_client = False

    def _pass_answers(self, child: _child.Child) -> None:
        assert child.stdout
        with child.stdout:
            for line in child.stdout:
                given = _messages_in(parsed := _parsed(line))
                passed = list(map(self._recorder.from_server, given))
                if passed == given:
                    self._send(line if line.endswith(b"\n") else line + b"\n")
                else:
                    self._send(_line_of(passed if isinstance(parsed, list) else passed[0]))

    def _send(self, lines: bytes) -> None:
        with self._sending:
            rest = memoryview(lines)
            try:
                while rest:
                    rest = rest[os.write(1, rest) :]
            except OSError:
                self._has_client = False


def _in_thread(work: Callable[[Any], None], argument: object) -> Thread:
    thread = Thread(target=work, args=[argument], name="statefuse-mcp-proxy", daemon=True)
    thread.start()
    return thread


def _parsed(line: bytes) -> object:
    """Read leniently: what an op cannot hold is still an answer, and the record must say that it came."""
    try:
        return json.loads(line.decode(errors="surrogateescape"))
    except (ValueError, RecursionError):
        return None


def _messages_in(parsed: object) -> list[dict[str, Any]]:
    return [each for each in (parsed if isinstance(parsed, list) else [parsed]) if isinstance(each, dict)]


def _line_of(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"
