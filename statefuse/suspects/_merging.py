"""What an alias would put in dispute, before anyone writes it."""

from collections.abc import Sequence

from statefuse.materialize import Answer, first_clash, span_of
from statefuse.memory import Memory
from statefuse.ops import key_topic, topic_key
from statefuse.ops.kinds import KeyPart
from statefuse.session import session_of
from statefuse.suspects._facts import standing


def merge_clashes(
    memory: Memory, namespace: str, kind: KeyPart, names: Sequence[str], limit: int | None = None
) -> list[tuple[Answer, Answer]]:
    """Return the answers of the pairs of keys that would conflict if two subjects or predicates were one.

    It writes nothing, and counts only the claims that the caller may read.
    """
    with session_of(memory).view() as view:
        one, other = (view.rules.names(namespace).of(kind, name)[0] for name in names)
        keys = map(topic_key, view.keys(namespace, one) if kind == "subject" else view.keys(namespace))
        ours = [key for key in keys if getattr(key, kind) == one != other]
        theirs = [key._replace(**{kind: other}) for key in ours]
        found: list[tuple[Answer, Answer]] = []
        for pair in zip(
            *(view.folds(key_topic(*key) for key in side) for side in (ours, theirs)), strict=True
        ):
            if len(found) == limit:
                break
            if not all(fold.spans for fold in pair):
                continue
            predicates = [topic_key(fold.topic).predicate for fold in pair]
            declared = [each for each in predicates if view.rules.declarations(namespace, each)]
            rule = view.rules.find(namespace, (declared or predicates)[0])
            hidden = view.screen.verdicts(span.claim.id for fold in pair for span in fold.spans)
            sides = (
                [span_of(s.claim, rule) for s in standing(fold) if not hidden[s.claim.id]] for fold in pair
            )
            if not rule.multi_valued and first_clash(*sides):
                found.append((view.answer(pair[0]), view.answer(pair[1])))
        return found
