"""Writing to a stream: events, forks, resolutions and citations."""

from collections.abc import Sequence
from functools import partial
from urllib.parse import quote

import msgspec

from statefuse.errors import ConflictError, ValidationError
from statefuse.log import NEVER, Snapshot
from statefuse.materialize import by_id
from statefuse.ops import Entry, Role, hash_idempotency_key, stream_of
from statefuse.ops.kinds import EVIDENCE, RUN_EVENT, SOURCE, EvidenceBody, RunEvent, RunEventBody
from statefuse.reads import clean_short_id
from statefuse.runs._kinds import FORK, RESOLUTION
from statefuse.runs._lines import Tree, name_of, seq_of
from statefuse.values import clean_optional_text
from statefuse.wording import short
from statefuse.writes import Draft, key_collision, link, same_content


class Last(msgspec.Struct):
    """The event that a `Stream` appended last. It is read and set inside the write's transaction."""

    id: bytes | None = None


class Placing(msgspec.Struct):
    """Where an event is to go."""

    after: object
    expected_seq: object
    last: Last


def find_event(events: list[Entry], named: object, field: str, among: str) -> Entry:
    """Return the one of `events` that is named by its record, its id, or the start or end of its id."""
    text = clean_short_id(named.event_id if isinstance(named, RunEvent) else named, field)
    found = [each for each in events if (full := each.id.hex()).startswith(text) or full.endswith(text)]
    if len(found) != 1:
        raise ValidationError(field, f"{short(text)} matches {len(found) or 'none'} of {among}")
    return found[0]


def append(draft: Draft, topic: str, body: RunEventBody, placing: Placing, key: object) -> Entry:
    """Write an event. Its `seq` is filled in here."""
    key_hash = None if key is None else hash_idempotency_key(key)
    if key_hash and (earlier := _earlier(draft, topic, body, key, key_hash)):
        return earlier
    tree = Tree(draft.log(NEVER - 1), topic)
    ends = tree.ends()
    heads = tree.heads(ends)
    before = _predecessor(tree, heads, placing, draft.replica_id)
    if placing.expected_seq is not None:
        _check_expected(tree, heads, placing, seq_of(before) if before else 0)
        held = Snapshot(draft.store).live([topic])
        draft.conditions.append(partial(_check_unmoved, Snapshot(draft.store), topic, set(map(by_id, held))))
    # On a forked stream there is no telling which line a spare marker belongs to, so it waits.
    event = follow(draft, topic, body, before, ends if len(heads) == 1 else [], key_hash)
    placing.last.id = event.id
    return event


def follow(
    draft: Draft,
    topic: str,
    body: RunEventBody,
    before: Entry | None,
    closing: Sequence[Entry] = (),
    key_hash: bytes | None = None,
) -> Entry:
    """Write an event after another, and close the other ends among `closing`."""
    links = link(Role.REPLACES, [before, *(end for end in closing if end.id != before.id)] if before else [])
    placed = msgspec.structs.replace(body, seq=seq_of(before) + 1 if before else 1)
    draft.add(RUN_EVENT, stream_of(topic)[0], placed, links, key_hash)
    return draft.entries[-1]


def _earlier(draft: Draft, topic: str, body: RunEventBody, key: object, key_hash: bytes) -> Entry | None:
    earlier = draft.written_with(key_hash)
    for entry in earlier:
        if entry.topic == topic and same_content(
            msgspec.structs.replace(entry.content(), seq=body.seq), body
        ):
            return entry
    if earlier:
        raise key_collision(key, earlier[0])
    return None


def _predecessor(tree: Tree, heads: list[Entry], placing: Placing, replica_id: str) -> Entry | None:
    """On a forked stream a writer goes on with its own line, or starts one, so that it picks no side."""
    if placing.after is not None:
        return find_event(heads, placing.after, "after", f"the heads of {name_of(tree.topic)}")
    if len(heads) < 2:
        return heads[0] if heads else None
    own = [head for head in heads if head.id == placing.last.id] or [
        head for head in heads if head.header.replica_id == replica_id
    ]
    return own[-1] if own else next(reversed(tree.shared(heads)), None)


def _check_expected(tree: Tree, heads: list[Entry], placing: Placing, seq: int) -> None:
    if type(placing.expected_seq) is not int or placing.expected_seq < 0:
        raise ValidationError("expected_seq", "must be a whole number; an empty stream is at 0")
    if len(heads) > 1 and placing.after is None:
        raise tree.forked(heads)
    if placing.expected_seq != seq:
        raise ConflictError(
            f"the stream {name_of(tree.topic)} is at step {seq}, not {placing.expected_seq}; read it again"
        )


def _check_unmoved(log: Snapshot, topic: str, ends: set[bytes]) -> None:
    if set(map(by_id, log.live([topic]))) != ends:
        raise ConflictError(
            f"the stream {name_of(topic)} moved on while the batch was open; nothing was committed"
        )


def fork(draft: Draft, base: Entry, topic: str) -> None:
    """Start a stream with a marker that follows an event of another."""
    if draft.log().ever([topic]):
        raise ValidationError("thread", f"the stream {name_of(topic)} exists; name a new thread")
    namespace, agent, thread = stream_of(topic)
    origin: RunEventBody = base.content()
    body = RunEventBody(agent, thread, origin.seq + 1, FORK, {"agent": origin.agent, "thread": origin.thread})
    draft.add(RUN_EVENT, namespace, body, link(Role.SAW, [base]))


def resolve(draft: Draft, topic: str, keep: object, data: dict[str, str]) -> Entry:
    """Write the marker that continues one line and sets the others aside."""
    tree = Tree(draft.log(), topic)
    ends = tree.ends()
    if len(tips := tree.heads(ends) + tree.set_aside()) < 2:
        raise ValidationError("keep", f"the stream {name_of(topic)} has not forked")
    kept = find_event(tips, keep, "keep", f"the heads of {name_of(topic)}, or those that are set aside")
    return follow(draft, topic, RunEventBody(*stream_of(topic)[1:], 1, RESOLUTION, data), kept, ends)


def cite(draft: Draft, event: Entry, content: object, source_id: object) -> str:
    """Write evidence that points to an event, and is erased with it."""
    name = "/".join(quote(part, safe="") for part in stream_of(event.topic or ""))
    body = EvidenceBody(f"run:{name}@{event.id.hex()}", clean_optional_text(content, "content"))
    sources = [] if source_id is None else draft.held([source_id], "source_id", SOURCE)
    return draft.add(EVIDENCE, None, body, link(Role.CITES, sources) + link(Role.QUOTES, [event]))
