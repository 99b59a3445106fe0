from random import Random

from statefuse import ConflictError
from statefuse.recall import Recall

WORDS = [
    "red",
    "green",
    "blue",
    "port",
    "porto",
    "running",
    "runs",
    "café",
    "图书馆",
    "the",
    "of",
    "42",
    "tall",
]


def found(memory, query, namespace="n", **options):
    return [each.key.subject for each in Recall(memory).search(query, namespace=namespace, **options)]


def said(memory, subject, predicate, value, quote, *, by="someone", labels=None, namespace="n"):
    source = memory.add_source("message", actor_id=by)
    evidence = memory.add_evidence("m://1", quote, source_id=source)
    return memory.add_claim(namespace, subject, predicate, value, evidence_ids=[evidence], labels=labels)


def phrase(chance, most=3):
    return " ".join(chance.choices(WORDS, k=chance.randint(1, most)))


def churn(memory, seed, steps):
    """Write at random, and yield after each step."""
    chance = Random(seed)
    for _ in range(steps):
        key = "n", f"{chance.choice(WORDS)} {chance.randrange(3)}", chance.choice(["colour", "dueDate"])
        answer, move = memory.get(*key), chance.random()
        if move < 0.5 or not answer.claims:
            said(memory, *key[1:], phrase(chance), phrase(chance, 6))
        elif move < 0.65:
            memory.retract_claim(chance.choice(answer.claims).claim_id)
        elif move < 0.8 and answer.conflicts:
            memory.resolve(answer.conflicts[0], select=answer.conflicts[0].candidates[-1])
        else:
            try:
                memory.update_claim(*key, phrase(chance))
            except ConflictError:
                memory.retract_value(*key, answer.values[0])
        yield chance
