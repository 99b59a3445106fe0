"""What an index should hold for a key, and how a hit leads back to the key.

A key has one item, or one for each value if its predicate takes several. An item's text does not
depend on the time, so only a new op can outdate it.
"""

import json
from collections.abc import Hashable, Sequence
from hashlib import sha256

import msgspec

from statefuse._collections import grouped
from statefuse.access import REDACTED, Screen, Visibility
from statefuse.errors import ValidationError
from statefuse.integrations._adapter import Item
from statefuse.materialize import EVERYWHERE, KeyFold, Play, Rules, Span
from statefuse.ops import clean_topic, topic_key
from statefuse.ops.kinds import claim_of, scope_of
from statefuse.policy import Outlet
from statefuse.session import ReadView
from statefuse.wording import clipped, escaped, spelled

# Raise it when the same ops give other items, so that every index is brought up to date.
VERSION = 1
KEY_DIGITS = 32
WHOLE_KEY = ""

_MAX_TEXT = 2_000
_MAX_NAME = 200
_MIN_VALUE = 80

_decode_pointer = msgspec.json.Decoder(tuple[str, str, str]).decode


def hashed(text: str) -> str:
    """Return a hash in hexadecimal. The id of an item starts with that of its key's topic."""
    return sha256(text.encode(errors="replace")).hexdigest()[:KEY_DIGITS]


def fingerprint(item: Item) -> str:
    """Return something that changes when an item does."""
    return hashed(f"{item.pointer}\n{item.text}")


def parts_of(fold: KeyFold, play: Play, rules: Rules, screen: Screen) -> dict[str, list[Span]]:
    """Share out the claims in play among a key's items: by the hash of a value, or as `WHOLE_KEY`."""
    namespace, _, predicate = topic_key(fold.topic)
    spans = play.standing + play.fallen
    verdicts = screen.verdicts(span.claim.id for span in spans)
    known = [span for span in spans if verdicts[span.claim.id] is not Visibility.DENY]
    if play.disputed or not rules.find(namespace, predicate).multi_valued:
        return {WHOLE_KEY: spans if play.disputed else known} if known else {}

    def spelling(span: Span) -> str:  # The hash of a hidden value would let it be guessed.
        return REDACTED if verdicts[span.claim.id] else spelled(span.claim.content().value)

    known.sort(key=lambda span: span.claim.id)
    by_value = grouped(known, lambda span: None if verdicts[span.claim.id] else (span.value,))
    return {hashed(spelling(same[0])): same for same in by_value.values()}


def items_of(fold: KeyFold, view: ReadView, outlet: Outlet) -> list[Item]:
    """Return a key's items. One with a credential in its name has none, as a pointer cannot be masked."""
    namespace, subject, predicate = key = topic_key(fold.topic)
    play = fold.play(None, EVERYWHERE)
    parts = parts_of(fold, play, view.rules, view.screen)
    if not parts or outlet.masked([subject, predicate], key) != [subject, predicate]:
        return []
    title = " ".join(_one_line(name, _MAX_NAME) for name in (subject, predicate))
    names = view.rules.names(namespace)
    if others := [*names.of("subject", subject)[1:], *names.of("predicate", predicate)[1:]]:
        title += f" (also {_one_line(', '.join(outlet.masked(others, key)), 2 * _MAX_NAME)})"
    title += " (disputed): " if play.disputed else ": "
    rivals = _rivals_text(fold, play, view.screen, outlet)
    return [
        Item(
            hashed(fold.topic) + part,
            json.dumps([subject, predicate, part]),
            title + _values_text(spans, _MAX_TEXT - len(title + rivals), view.screen, outlet) + rivals,
        )
        for part, spans in parts.items()
    ]


def target_of(namespace: str, pointer: object) -> tuple[str, str] | None:
    """Return the topic and the part that a pointer leads to, or None if it is not one."""
    try:
        subject, predicate, part = _decode_pointer(pointer) if isinstance(pointer, str) else ("", "", "")
        return clean_topic(namespace, subject, predicate), part
    except (msgspec.DecodeError, UnicodeError, ValidationError):
        return None


def _rivals_text(fold: KeyFold, play: Play, screen: Screen, outlet: Outlet) -> str:
    """Say what a key is disputed with on other keys, as far as the caller may know of those."""
    own = {span.claim.id for span in fold.spans} if play.disputed else ()
    rivals = [span for group in play.disputed for span in group.spans if span.claim.id not in own]
    verdicts = screen.verdicts(span.claim.id for span in rivals)
    known = (span for span in rivals if verdicts[span.claim.id] is not Visibility.DENY)
    phrases = (
        f"; against {_one_line(' '.join(outlet.masked([*key[1:]], key)), _MAX_NAME)}: "
        + _values_text(spans, _MAX_NAME, screen, outlet)
        for key, spans in grouped(known, lambda span: topic_key(span.claim.topic or "")).items()
    )
    return clipped("".join(phrases), _MAX_TEXT // 2)


def _values_text(spans: Sequence[Span], room: int, screen: Screen, outlet: Outlet) -> str:
    verdicts = screen.verdicts(span.claim.id for span in spans)
    distinct: dict[Hashable, Span] = {}
    for span in sorted(spans, key=lambda span: (verdicts[span.claim.id], span.claim.id)):
        distinct.setdefault((span.value, span.context, span.start, span.end), span)
    share = max(room // len(distinct) - 3, _MIN_VALUE)
    phrases = []
    for span in list(distinct.values())[:room]:
        claim = claim_of(span.claim)
        shown = REDACTED if verdicts[span.claim.id] else claim.value
        value, where = outlet.masked([shown, scope_of(claim)], claim.key)
        text = value if isinstance(value, str) and value.strip() else spelled(value)
        scope = f" ({_one_line(', '.join(where), share // 2)})" if where else ""
        phrases.append(_one_line(text, share - len(scope)) + scope)
    return clipped(" | ".join(phrases), room)


def _one_line(text: str, length: int) -> str:
    return clipped(escaped(" ".join(text[: 4 * length].split())), length)
