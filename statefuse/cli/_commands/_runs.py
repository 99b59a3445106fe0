"""`runs`: listing, reading and writing run streams."""

import json
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Annotated, Any

from typer import Argument, Option

from statefuse.cli._json import show_json
from statefuse.cli._loading import load_named
from statefuse.cli._opening import opened
from statefuse.cli._options import (
    App,
    AsJson,
    AsOf,
    IdempotencyKey,
    Limit,
    Offset,
    PricesFile,
    Reason,
    Replica,
    SigningKeyFile,
    Store,
)
from statefuse.cli._paging import show_page
from statefuse.cli._parsing import read_step, read_value
from statefuse.cli._resolvers import Actor
from statefuse.cli._run_views import show_events, show_fork, show_streams, show_usage
from statefuse.cli._terminal import progress_bar, say
from statefuse.errors import UsageError, ValidationError
from statefuse.ops import Op
from statefuse.runs import Runs, Stream, StreamInfo, Usage, tree_of
from statefuse.values import clean_value
from statefuse.wording import short

# The options that mean nothing without one of some others. The empty name stands for showing the events.
_GOES_WITH = {
    "step": ("", "state", "usage", "fork", "cite"),
    "reducer": ("state",),
    "prices": ("usage",),
    "data": ("append",),
    "expected-seq": ("append",),
    "after": ("append",),
    "idempotency-key": ("append",),
    "reason": ("keep",),
    "actor": ("keep",),
}


def runs(
    store: Store,
    namespace: Annotated[str | None, Argument(metavar="NAMESPACE", help="Only its streams.")] = None,
    agent: Annotated[str | None, Argument(metavar="AGENT", help="Only its streams.")] = None,
    thread: Annotated[str | None, Argument(metavar="THREAD", help="Show this stream's events.")] = None,
    forked: Annotated[bool, Option("--forked", help="List only the streams that have forked.")] = False,
    step: Annotated[str | None, Option("--step", metavar="STEP", help="Up to a step, or an event.")] = None,
    state: Annotated[bool, Option("--state", help="Show the state that its events fold to.")] = False,
    reducers: Annotated[
        list[str] | None, Option("--reducer", metavar="KIND=MODULE:NAME", help="For --state. Repeatable.")
    ] = None,
    usage: Annotated[bool, Option("--usage", help="Show tokens, latency, errors and cost.")] = False,
    prices: PricesFile = None,
    kind: Annotated[str | None, Option("--append", metavar="KIND", help="Add an event.")] = None,
    data: Annotated[str | None, Option("--data", metavar="JSON", help="Its data, an object.")] = None,
    expected_seq: Annotated[
        int | None, Option(metavar="N", help="Only if the stream is at this step.")
    ] = None,
    after: Annotated[str | None, Option(metavar="EVENT", help="On a forked stream, after this head.")] = None,
    idempotency_key: IdempotencyKey = None,
    fork: Annotated[str | None, Option(metavar="THREAD", help="Start a new thread from it.")] = None,
    keep: Annotated[str | None, Option(metavar="EVENT", help="Resolve its fork for this head.")] = None,
    reason: Reason = "",
    actor_id: Actor = None,
    cite: Annotated[bool, Option("--cite", help="Record its last event, or --step, as evidence.")] = False,
    as_of: AsOf = None,
    limit: Limit = None,
    offset: Offset = 0,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List run streams, or show or add to one.

    Example:
      statefuse runs a.db
      statefuse runs a.db support triage ticket-7 --append message --data '{"text": "Hello"}'
      statefuse runs a.db support triage ticket-7 --state --step 1
      statefuse runs a.db support --usage --prices prices.yaml
    """
    actions = {"state": state, "usage": usage, "append": kind, "fork": fork, "keep": keep, "cite": cite}
    given = (
        step,
        reducers or None,
        prices,
        data,
        expected_seq,
        after,
        idempotency_key,
        reason or None,
        actor_id,
    )
    action = _action_of(actions, dict(zip(_GOES_WITH, given, strict=True)))
    if thread is None and (step is not None or action not in ("", "usage")):
        raise ValidationError(
            "runs", f"--{action or 'step'} needs the NAMESPACE, AGENT and THREAD of a stream"
        )
    if forked and (action or thread is not None):
        raise ValidationError("forked", "is only for the list of streams")
    with opened(store, app, replica_id, signing_key) as memory:
        reader = Runs(memory, prices=prices, as_of=as_of)
        if namespace is None or agent is None or thread is None:
            if usage:
                with progress_bar("Summing") as progress:
                    used = reader.usage(namespace=namespace, agent=agent, progress=progress)
                _show_usage(used, as_json)
            else:
                streams = reader.streams(namespace=namespace, agent=agent)
                _show_list([each for each in streams if each.forked or not forked], limit, offset, as_json)
            return
        stream = reader.stream(namespace, agent, thread)
        if kind is not None:
            fields = None if data is None else read_value(data, True, "data")
            event = stream.append(
                kind, fields, expected_seq=expected_seq, after=after, idempotency_key=idempotency_key
            )
            _written(memory.op(event.event_id), f"Added step {event.seq}", as_json)
            return
        if not stream.heads():
            raise ValidationError(
                "thread", f"there is no stream {namespace}/{agent}/{thread}; list them first"
            )
        at = read_step(stream, step)
        if fork is not None:
            (start,) = stream.fork(fork, at=at).heads()
            _written(memory.op(start.event_id), f"Started {fork} from step {start.seq - 1}", as_json)
        elif keep is not None:
            event = stream.resolve(keep, reason=reason, actor_id=actor_id)
            _written(memory.op(event.event_id), f"Resolved the fork at step {event.seq}", as_json)
        elif cite:
            _written(memory.op(stream.cite(stream.seq if at is None else at)), "Added evidence", as_json)
        elif usage:
            _show_usage(stream.usage(as_of=at), as_json)
            if not as_json and tree_of(stream).inherited():
                say("Calls from before this stream's fork count where they were made.")
        elif state:
            _show_state(reader, stream, at, reducers or [], as_json)
        else:
            _show_stream(stream, at, limit, offset, as_json)


def _action_of(actions: Mapping[str, object], options: Mapping[str, object]) -> str:
    action, *more = [name for name, value in actions.items() if value not in (None, False)] or [""]
    if more:
        raise ValidationError("runs", f"--{action} and --{more[0]} cannot go together")
    for name, value in options.items():
        if value is not None and action not in _GOES_WITH[name]:
            why = f"cannot go with --{action}" if "" in _GOES_WITH[name] else f"needs --{_GOES_WITH[name][0]}"
            raise ValidationError("runs", f"--{name} {why}")
    return action


def _written(op: Op, done: str, as_json: bool) -> None:
    if as_json:
        show_json(op)
    else:
        say(f"{done}: {short(op.op_id)}")


def _show_list(streams: list[StreamInfo], limit: int | None, offset: int, as_json: bool) -> None:
    if as_json:
        show_json(streams[offset:][:limit])
    elif streams:
        show_page(streams, "stream", limit, offset, show_streams)
    else:
        say("No runs match.")


def _show_usage(usage: Usage, as_json: bool) -> None:
    (show_json if as_json else show_usage)(usage)


def _show_stream(
    stream: Stream, step: int | str | None, limit: int | None, offset: int, as_json: bool
) -> None:
    heads = stream.heads()
    is_forked = step is None and len(heads) > 1
    events = stream.history() if is_forked else stream.events(as_of=step)
    if as_json:
        show_json(events[offset:][:limit])
        return
    show_page(events, "event", limit, offset, show_events)
    if is_forked:
        show_fork(heads)


def _show_state(
    reader: Runs, stream: Stream, step: int | str | None, specs: list[str], as_json: bool
) -> None:
    for spec in specs:
        kind, _, named = spec.rpartition("=")
        if not kind:
            raise ValidationError("reducers", f"{spec!r} must be like vote=myapp.runs:count_vote")
        reader.register_reducer(kind, load_named(named, "reducers", "vote=myapp.runs:count_vote"))
    with redirect_stdout(sys.stderr):  # What a reducer prints must not get into our JSON.
        folded = stream.state(as_of=step)
    try:
        plain: Any = clean_value(folded, "state")
    except ValidationError as error:
        raise UsageError(f"the reducers made a state that cannot be shown: it {error.problem}") from None
    if as_json:
        show_json(plain)
    elif not plain:
        say("The state is empty. Only message and state events change it, and those that --reducer names.")
    else:
        for line in json.dumps(plain, ensure_ascii=False, indent=2).split("\n"):
            say(line)
