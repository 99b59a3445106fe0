"""What suspects say about the few claims or keys that a caller is reading or writing."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, product
from typing import Any

from statefuse._collections import grouped
from statefuse.access import Visibility
from statefuse.language import Embedder
from statefuse.materialize import Names as Aliases
from statefuse.materialize import narrow, span_of
from statefuse.memory import Memory
from statefuse.ops import ClaimKey, key_topic, topic_key
from statefuse.ops.kinds import Claim, KeyPart
from statefuse.session import session_of
from statefuse.suspects._facts import Fact
from statefuse.suspects._finding import SuspectFinder
from statefuse.suspects._judges import Judge
from statefuse.suspects._names import NameIndex
from statefuse.suspects._sentences import text_of
from statefuse.suspects._spelling import unspaced
from statefuse.suspects._survey import Survey, survey_near, surveyed
from statefuse.suspects._suspect import LIKELY, Doubt
from statefuse.values import Time


def doubts(
    memory: Memory,
    claims: Iterable[Claim],
    *,
    valid_at: Time | None = None,
    context: Mapping[str, Any] | None = None,
    embedder: Embedder | None = None,
    judge: Judge | None = None,
) -> dict[str, list[Doubt]]:
    """Return, by claim id, the likely suspects that doubt some claims, such as those of an answer.

    It goes by what is committed now, and shows nothing that the caller's scope or policy hides. It reads a
    namespace's names once, and after that only the keys near those given. In a large namespace whose
    names this process has not read, with no model it looks only under nearly the same subjects. Do not call
    it in a transaction.

    Args:
        valid_at, context: Where a rival must hold, as for `Memory.get`.
    """
    finder, found = (
        SuspectFinder(session := session_of(memory), embedder, judge, None),
        dict[str, list[Doubt]](),
    )
    for namespace, some in grouped(claims, lambda claim: claim.key.namespace).items():
        is_plain = embedder is None and judge is None
        near = survey_near(session, [claim.key for claim in some]) if is_plain else None
        with surveyed(session, namespace, near) as survey:
            topics = list(dict.fromkeys(survey.view.rules.home(key_topic(*claim.key)) for claim in some))
            hidden = survey.view.screen.verdicts(bytes.fromhex(claim.claim_id) for claim in some)
            wanted = {claim_id for claim_id, verdict in hidden.items() if not verdict}
            facts = [fact for of_key in survey.read(topics) for fact in of_key]
        agreeing = {fact.claims[0].hex(): fact.claims for fact in facts}
        likely = [
            e
            for e in finder.find(namespace, topics, ["contradiction", "withdrawn"], None, near)
            if e.score >= LIKELY
        ]
        view = session.view(valid_at=valid_at, context=context)
        sides = view.log.entries({bytes.fromhex(claim.claim_id) for each in likely for claim in each.claims})
        spans = narrow([span_of(each) for each in sides if each.body], view.time, view.context)
        holding = {span.claim.id.hex() for span in spans}
        for suspect in (each for each in likely if holding.issuperset(c.claim_id for c in each.claims)):
            for at, claim in enumerate(suspect.claims):
                rival = suspect.claims[1 - at] if suspect.kind == "contradiction" else None
                doubted = agreeing.get(claim.claim_id, ()) if rival else [bytes.fromhex(claim.claim_id)]
                for each in wanted.intersection(doubted):
                    found.setdefault(each.hex(), []).append(Doubt(suspect, rival))
    return found


def distinct(doubted: Mapping[str, list[Doubt]]) -> list[tuple[str, Doubt]]:
    """List each suspect that `doubts` gave once, with the first claim that it doubts, the likeliest first."""
    pairs = [(claim_id, each) for claim_id in sorted(doubted, reverse=True) for each in doubted[claim_id]]
    once = {pair[1].suspect.suspect_id: pair for pair in pairs}
    return sorted(once.values(), key=lambda pair: (-pair[1].suspect.score, pair[1].suspect.suspect_id))


def is_sentence(claim: Claim) -> bool:
    """Tell whether a claim's value is compared as free text."""
    return text_of(claim.value, claim.key.predicate) is not None


def held_spelling(memory: Memory, key: ClaimKey) -> ClaimKey:
    """Respell each new name of a key as one in use that differs only in case, spacing or separators."""
    session = session_of(memory)
    with surveyed(session, key.namespace, survey_near(session, [key])) as survey:
        rules = survey.view.rules

        def held(names: NameIndex, name: str) -> str:
            is_declared = names.part == "predicate" and rules.declarations(key.namespace, name)
            if is_declared or (said := rules.names(key.namespace)).of(names.part, name)[1:]:
                return name
            alike = sorted(names.written_like(name), key=lambda e: (e != name, -len(names.keys[e]), e))
            homes = chain(zip(alike, alike, strict=True), _aliased_like(said, names.part, name))
            in_use = (e for e, home in homes if home in names.keys and _is_known(survey, names.facts(home)))
            typed = sorted(rules.schemas(key.namespace)) if names.part == "predicate" else []
            return next(chain(in_use, (each for each in typed if unspaced(each) == unspaced(name))), name)

        return ClaimKey(
            key.namespace, held(survey.subjects, key.subject), held(survey.predicates, key.predicate)
        )


def similar_keys(memory: Memory, key: ClaimKey) -> list[ClaimKey]:
    """List the keys that are likely to be one with a key that has claims, the likeliest first."""
    session = session_of(memory)
    with surveyed(session, key.namespace, survey_near(session, [key])) as survey:
        _, *own = topic_key(home := survey.view.rules.home(key_topic(*key)))
        scores = (
            {name: 1.0} | {other: match.score for other, match in survey.matches(names, name).items()}
            for names, name in zip((survey.subjects, survey.predicates), own, strict=True)
        )
        alike = {
            key_topic(key.namespace, s, p): a * b for (s, a), (p, b) in product(*(e.items() for e in scores))
        }
        likely = (topic for topic, score in alike.items() if score >= LIKELY and topic != home)
        known = [topic for topic in likely if survey.has(topic) and _is_known(survey, survey.read([topic]))]
    return [topic_key(topic) for topic in sorted(known, key=lambda topic: (-alike[topic], topic))]


def _aliased_like(said: Aliases, part: KeyPart, name: str) -> Iterator[tuple[str, str]]:
    """Yield the aliases that are written like a name, each with the name that it goes by."""
    letters = unspaced(name)
    for alias in (op.content() for op in said.aliases):
        if alias.part == part and unspaced(alias.name) == letters:
            yield alias.name, said.of(part, alias.name)[0]


def _is_known(survey: Survey, keys: list[list[Fact]]) -> bool:
    """Tell whether a claim stands on some keys that the caller may know of."""
    verdicts = survey.view.screen.verdicts(claim for facts in keys for fact in facts for claim in fact.claims)
    return any(verdict is not Visibility.DENY for verdict in verdicts.values())
