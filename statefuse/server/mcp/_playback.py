"""Finding the recorded answer to a question."""

from bisect import bisect_left, bisect_right
from collections import Counter

from statefuse._collections import grouped
from statefuse.errors import ConflictError, UsageError, ValidationError
from statefuse.runs import TOOL_CALL, Step, Stream, events_until, name_of, topic_of
from statefuse.server.mcp._record import TOOLS, Json, question_of, recorded
from statefuse.wording import clipped, counted


class Playback:
    """One line of a stream, and how far its calls have been replayed. A place is an index of its events."""

    def __init__(self, stream: Stream, step: Step | None) -> None:
        try:
            line = events_until(stream, step, "step")
        except ConflictError as error:
            cause = str(error).rpartition("; ")[0]
            remedy = "replay one line with --step EVENT, or keep one with `statefuse runs --keep EVENT`"
            raise ConflictError(f"{cause}; {remedy}") from None
        self._events = events = recorded(line)
        if not events:
            raise ValidationError(
                "replay",
                f"nothing is recorded in {name_of(topic_of(stream))}; `statefuse runs` lists the streams",
            )
        places = range(len(events))
        self._places = grouped(places, lambda at: question_of(events[at].kind, events[at].data))
        self._calls = [at for at in places if events[at].kind == TOOL_CALL]
        self._used: Counter[object] = Counter()
        self._horizon = self._call_after(-1)

    def description(self, kind: str, cursor: str | None = None) -> Json | None:
        """Return the server or a page of its tools, as the next call found it, or else as first seen."""
        places = self._places.get(question_of(kind, {"cursor": cursor}))
        return self._events[places[max(bisect_left(places, self._horizon) - 1, 0)]].data if places else None

    def take(self, call: Json) -> tuple[Json, bool]:
        """Use up the next record of a call. Return it, and whether the tools changed after it."""
        places = self._places.get(question := question_of(TOOL_CALL, call), [])
        if (used := self._used[question]) == len(places):
            raise UsageError(self._why_not(call["tool"], used))
        self._used[question] += 1
        horizon = max(self._horizon, self._call_after(places[used]))
        passed = [
            each.data.get("cursor") for each in self._events[self._horizon : horizon] if each.kind == TOOLS
        ]
        cursors = [each for each in passed if isinstance(each, str | None)]
        before = [self.description(TOOLS, each) for each in cursors]
        self._horizon = horizon
        return self._events[places[used]].data, before != [self.description(TOOLS, each) for each in cursors]

    def _call_after(self, place: int) -> int:
        index = bisect_right(self._calls, place)
        return self._calls[index] if index < len(self._calls) else len(self._events)

    def _why_not(self, tool: str, used: int) -> str:
        if used:
            return f"it was recorded {counted(used, 'time')}, and has been replayed as often"
        calls = [data for at in self._calls if (data := self._events[at].data).get("tool") == tool]
        why = f"no call of {clipped(tool, 80)} was recorded{' with these arguments' if calls else ''}"
        blind = sum("arguments" not in each for each in calls)
        return f"{why}; the arguments of {counted(blind, 'call')} were not kept" if blind else why
