"""Checking what a proxy is asked to do, and starting it."""

from collections.abc import Sequence

from statefuse.errors import ValidationError
from statefuse.runs import Step, Stream, session_for
from statefuse.server.mcp._playback import Playback
from statefuse.server.mcp._relay import Relay
from statefuse.server.mcp._sdk import require_mcp


def run_proxy(stream: object, command: object, replay: object, step: Step | None) -> None:
    """Record or replay on standard input and output."""
    if not isinstance(stream, Stream):
        raise ValidationError("stream", "must be a Stream, from Runs(memory).stream(...)")
    if not isinstance(replay, bool):
        raise ValidationError("replay", "must be True or False")
    if replay:
        playback = Playback(stream, step)
        require_mcp()
        from statefuse.server.mcp import _replay

        _replay.replay(playback)
        return
    if step is not None:
        raise ValidationError("step", "is only for a replay")
    if not command:
        raise ValidationError("command", "name the server to start, or replay a record")
    if isinstance(command, str) or not isinstance(command, Sequence) or {*map(type, command)} != {str}:
        raise ValidationError("command", 'must be a list of words, such as ["python", "server.py"]')
    session_for(stream).writer.refuse_in_batch("run_mcp_proxy")
    Relay(stream).run(command)
