"""What the console is told. Values come as text, as JavaScript would round large integers.

Whatever is cut says so, and names the op that has all of it.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import sha256
from itertools import islice, pairwise
from os.path import commonprefix
from typing import Any, TypeVar

from statefuse._collections import grouped
from statefuse.materialize import Answer, Conflict, KeyFold
from statefuse.ops import Op, description_of, subject_of
from statefuse.ops.kinds import Claim, Evidence, claim_of
from statefuse.reads import Origins
from statefuse.server._problems import Refusal
from statefuse.server._shapes import Json
from statefuse.session import ReadView
from statefuse.suspects import Doubt
from statefuse.values import canonical
from statefuse.wording import clipped, spelled

T = TypeVar("T")

PAGE, LONGEST = 50, 2_000
_BRIEF, _IN_A_LIST, _VALUES, _EVIDENCE, _AROUND = 120, 300, 6, 3, 20


def page(items: Iterable[T], offset: int, show: Callable[[list[T]], Sequence[object]] = list) -> Json:
    """Return a page of a list. `total` is None while an iterator has more."""
    some = list(islice(items, offset, offset + PAGE + 1))
    total = len(items) if isinstance(items, Sequence) else None if some[PAGE:] else offset + len(some)
    return {"total": total, "rows": show(some[:PAGE])}


def matching(search: str) -> Callable[[str], bool]:
    """Return a test for names that hold each word of a search, so that a key can be pasted as it is shown."""
    words = search.casefold().replace("/", " ").split()
    return lambda name: all(word in name.casefold() for word in words)


def fingerprint(parts: Iterable[str]) -> str:
    """Name what was shown, so that a write can tell if it still is so."""
    return sha256("".join(parts).encode()).hexdigest()


def changed() -> Refusal:
    """Return the error for a decision on something that is no longer as it was shown."""
    return Refusal(409, "changed", "it has changed since it was shown", "look at it again")


def brief(value: Any) -> str:
    """Return the start of a value as JSON."""
    return clipped(spelled(value), _BRIEF)


def told_apart(values: Iterable[Any], length: int) -> list[str]:
    """Return values as JSON, cut to a length. Those that would then look alike skip to where they differ."""
    texts, cut = list(map(spelled, values)), {}
    shared = dict.fromkeys(texts, 0)
    for one, other in pairwise(sorted(shared)):
        if clipped(one, length) == clipped(other, length):
            shared[other] = len(commonprefix([one, other]))  # noqa: RUF071 (they are not paths)
            shared[one] = max(shared[one], shared[other])
    for text, at in shared.items():
        cut[text] = clipped(f"{text[:_AROUND]}...{text[at - _AROUND :]}" if at else text, length)
    return [cut[text] for text in texts]


def stated(claim: Claim, text: str | None = None) -> Json:
    """Say what a claim states, and where and when. `text` is its value, if that is cut already."""
    whole = spelled(claim.value)
    shown = text or clipped(whole, _IN_A_LIST)
    return {
        "claim_id": claim.claim_id,
        "key": claim.key,
        "value": shown,
        "is_cut": shown != whole,
        "valid_from": claim.validity.valid_from,
        "valid_until": claim.validity.valid_until,
        "context": spelled(claim.context) if claim.context else None,
    }


def claim_rows(view: ReadView, claims: Sequence[Claim]) -> list[Json]:
    """Show claims with who is behind them."""
    origins, texts = Origins(view.log, claims), told_apart((claim.value for claim in claims), _IN_A_LIST)
    return [
        stated(claim, text)
        | {
            "sources": origins.sources(claim),
            "recorded_at": claim.recorded_at,
            "confidence": claim.confidence,
            "evidence": list(map(_quoted, origins.evidence(claim)[:_EVIDENCE])),
            "evidence_count": len(origins.evidence(claim)),
        }
        for claim, text in zip(claims, texts, strict=True)
    ]


def row_of(item: Conflict | Answer) -> Json:
    """Show a conflict or an answer in a list. `more` counts the values that are left out."""
    values = item.values[:_VALUES]
    row: Json = {
        "key": item.key,
        "status": item.status,
        "values": told_apart(values, _BRIEF),
        "conflict_id": None,
    }
    if isinstance(item, Conflict):
        others = [key for key in dict.fromkeys(claim.key for claim in item.candidates) if key != item.key]
        row |= {"conflict_id": item.conflict_id, "near": item.candidates[0].claim_id, "other_keys": others}
    return row | {"more": len(item.values) - len(values)}


def answer_row(
    view: ReadView,
    fold: KeyFold,
    doubted: Mapping[str, list[Doubt]] | None = None,
    beside: Iterable[Any] = (),
) -> Json:
    """Show what `get` answers, with a fact for each value that is claimed for some time and context.

    Long values are told apart from each other, and from those `beside` them.
    """
    answer, claims = view.answer(fold), [claim_of(span.claim) for span in fold.spans]
    comparable = view.rules.find(answer.key.namespace, answer.key.predicate).comparable
    answered, applying = {comparable(each): canonical(each) for each in answer.values}, set(answer.claims)
    origins = Origins(view.log, claims)

    def fact(agreeing: list[Claim], shown: Claim, text: str) -> Json:
        ids = [claim.claim_id for claim in agreeing]
        doubts = {each.suspect.suspect_id: each for i in ids for each in (doubted or {}).get(i, ())}
        standing = "stands" if comparable(shown.value) in answered else "rejected"
        return stated(shown, text) | {
            "claim_ids": ids,
            "standing": standing if shown in applying else "elsewhere",
            "is_unsupported": set(ids) <= set(answer.unsupported),
            "sources": list(dict.fromkeys(each for claim in agreeing for each in origins.sources(claim))),
            "recorded_at": max(claim.recorded_at for claim in agreeing),
            "doubts": list(map(_doubt, doubts.values())),
        }

    groups = grouped(claims, lambda c: (comparable(c.value), canonical(c.context), c.validity)).values()
    spokesmen = [
        max(g, key=lambda c: answered.get(comparable(c.value)) == canonical(c.value)) for g in groups
    ]
    texts = told_apart([*(claim.value for claim in spokesmen), *beside], _IN_A_LIST)
    return row_of(answer) | {
        "facts": list(map(fact, groups, spokesmen, texts)),
        "conflicts": list(map(row_of, answer.conflicts)),
    }


def op_row(op: Op) -> Json:
    """Put an op into words."""
    told = {name: getattr(op, name) for name in ("op_id", "kind", "replica_id", "recorded_at")}
    return told | {"about": subject_of(op), "lines": description_of(op)}


def _quoted(evidence: Evidence) -> Json:
    texts = evidence.pointer, evidence.content or ""
    pointer, content = (clipped(text, LONGEST) for text in texts)
    is_cut = (pointer, content) != texts
    return {"evidence_id": evidence.evidence_id, "pointer": pointer, "content": content, "is_cut": is_cut}


def _doubt(doubt: Doubt) -> Json:
    told = {name: getattr(doubt.suspect, name) for name in ("suspect_id", "namespace", "score", "reason")}
    return told | {"rival": doubt.rival and stated(doubt.rival)}
