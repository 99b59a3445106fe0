from statefuse import Memory, review


def said(memory, source, subject, predicate, value, **more):
    cited = memory.add_evidence(source, source_id=memory.add_source("agent", actor_id=source))
    return memory.add_claim("crm", subject, predicate, value, evidence_ids=[cited], **more)


def two(first, second, memory=None):
    """A memory in which one source said `first` and another `second`."""
    memory = memory or Memory()
    said(memory, "sales", *first)
    said(memory, "billing", *second)
    return memory


def respelled(memory=None):
    return two(("Nordwind GmbH", "tier", "gold"), ("nordwind", "tier", "silver"), memory)


def likely(memory, kind=None, **more):
    return [each for each in review.suspects(memory, kind=kind, **more) if each.score >= 0.5]


def values(suspect):
    return {claim.value for claim in suspect.claims}
