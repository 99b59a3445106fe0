"""`Runs`: the streams of a memory, with the reducers and prices by which they are read."""

import os
from collections.abc import Iterator
from datetime import datetime

import msgspec

from statefuse.errors import ValidationError
from statefuse.formats import check_progress
from statefuse.memory import Memory
from statefuse.ops import stream_of
from statefuse.ops.kinds import RUN_EVENT, RunEvent, run_event_of
from statefuse.runs._kinds import MODEL_CALL, TOOL_CALL
from statefuse.runs._lines import Tree
from statefuse.runs._prices import Price, PriceList
from statefuse.runs._reducers import BUILT_IN, Reducer
from statefuse.runs._stream import Setting, Stream
from statefuse.runs._usage import Usage, usage_of
from statefuse.session import Point, position_of, session_of
from statefuse.stores import StorePath
from statefuse.values import Progress, clean_name, optional_name


class StreamInfo(msgspec.Struct, frozen=True):
    """A stream. `seq` is that of its longest line, and `heads` are ids: more than one if it is forked."""

    namespace: str
    agent: str
    thread: str
    seq: int
    heads: list[str]
    forked: bool
    updated_at: datetime


class Runs:
    """The run streams of a memory. It is cheap to make.

    Args:
        prices: The path of a YAML file of prices.
        as_of: Read the streams as they were at a position of the log, a time or a tag.
    """

    def __init__(
        self, memory: Memory, *, prices: StorePath | None = None, as_of: Point | None = None
    ) -> None:
        session_of(memory)
        position = None if as_of is None else position_of(memory.store, as_of, "as_of")
        self._setting = Setting(memory, position, dict(BUILT_IN), PriceList())
        if not isinstance(prices, str | os.PathLike | None):
            raise ValidationError("prices", "must be the path of a file; in code, use register_price")
        if prices is not None:
            self._setting.prices.load(prices)

    def register_reducer(self, kind: str, reducer: Reducer) -> None:
        """Say how a kind of event changes a stream's `state`.

        Args:
            kind: The events' kind.
            reducer: A function of (state, event), which changes the state or returns a new one.
        """
        if not callable(reducer):
            raise ValidationError("reducer", "must be a function of (state, event)")
        self._setting.reducers[clean_name(kind, "kind")] = reducer

    def register_price(self, price: Price, *, model: str | None = None, tool: str | None = None) -> None:
        """Set the `price` of the calls, past ones too, of a model or a tool.

        Args:
            model, tool: Give the name of one. A `*` in it stands for any text.
        """
        if not isinstance(price, Price):
            raise ValidationError("price", "must be a Price")
        if (model is None) == (tool is None):
            raise ValidationError("model", "give either model or tool")
        if tool is None:
            self._setting.prices.register(MODEL_CALL, clean_name(model, "model"), price)
        else:
            self._setting.prices.register(TOOL_CALL, clean_name(tool, "tool"), price)

    def stream(self, namespace: str, agent: str, thread: str) -> Stream:
        """Return the stream of an `agent` in a `thread`, such as a ticket. It exists once it has an event."""
        return Stream(self._setting, namespace, agent, thread)

    def streams(self, *, namespace: str | None = None, agent: str | None = None) -> list[StreamInfo]:
        """List the streams that are committed, in order: all, or those of a namespace or of an `agent`."""
        log, found = self._setting.view().log, []
        for topic in self._topics(namespace, agent):
            if heads := list(map(run_event_of, Tree(log, topic).heads())):
                seq, latest = max(head.seq for head in heads), max(head.recorded_at for head in heads)
                ids = [head.event_id for head in heads]
                found.append(StreamInfo(*stream_of(topic), seq, ids, len(heads) > 1, latest))
        return found

    def usage(
        self, *, namespace: str | None = None, agent: str | None = None, progress: Progress | None = None
    ) -> Usage:
        """Sum the calls of all streams, or a namespace's or an `agent`'s. Shared events count once."""
        check_progress(progress)
        log, topics = self._setting.view().log, self._topics(namespace, agent)

        def events() -> Iterator[RunEvent]:
            for done, topic in enumerate(topics, 1):
                yield from map(run_event_of, log.ever([topic]))
                if progress:
                    progress(done, len(topics))

        return usage_of(events(), self._setting.prices)

    def _topics(self, namespace: str | None, agent: str | None) -> list[str]:
        name = optional_name(namespace, "namespace")
        whose = optional_name(agent, "agent")
        topics = self._setting.view().topics(RUN_EVENT, name)
        return [topic for topic in topics if whose in (None, stream_of(topic)[1])]
