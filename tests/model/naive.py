"""docs/rules.md by brute force: list every pair, visit every point. It imports nothing of statefuse."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, permutations, product

from tests.model.facts import POINTS, Claim, Derivation, Fact, Key, Resolution, Rule, ValueRetraction


def strictly(value):
    return isinstance(value, bool), value


@dataclass
class Group:
    claims: list[Claim]
    status: str
    resolutions: list[Resolution]

    @property
    def ids(self):
        return frozenset(claim.id for claim in self.claims)


@dataclass
class Reading:
    status: str
    values: set
    claims: list[Claim]
    conflicts: list[Group]


class Model:
    """What a replica that holds `facts` must answer."""

    def __init__(self, facts: list[Fact]):
        self.facts = facts
        self.ended = {target for fact in facts for target in fact.ends}
        self.active = [claim for claim in self.live(Claim) if not self.is_covered(claim)]
        self.active_ids = {claim.id for claim in self.active}
        self.resolutions = self.live(Resolution)
        self.rejected = {each for resolution in self.resolutions for each in resolution.rejected}
        self.fallen = {each for r in self.resolutions if not self.decides(r) for each in r.rejected}
        self.rules = self.live(Rule)
        self.value = cache(lambda claim: self.compared(claim.key, claim.value))
        self.conflicts = cache(lambda key: self.groups(self.claims(key)))
        self.rule = cache(self._rule)

    def held(self, kind):
        return [fact for fact in self.facts if isinstance(fact, kind)]

    def live(self, kind):
        return [fact for fact in self.held(kind) if fact.id not in self.ended]

    def is_covered(self, claim):
        return any(
            (each.key, strictly(each.value)) == (claim.key, strictly(claim.value))
            and each.id not in claim.saw
            for each in self.live(ValueRetraction)
        )

    def claims(self, key: Key, day=None, context=None):
        return [claim for claim in self.active if claim.key == key and claim.applies(day, context or {})]

    # Predicate rules

    def declared(self, namespace, predicate):
        rules = (rule for rule in self.rules if (rule.namespace, rule.predicate) == (namespace, predicate))
        return {(rule.multi_valued, rule.compare) for rule in rules}

    def _rule(self, key: Key):
        declared = self.declared(key[0], key[2])
        return declared.pop() if len(declared) == 1 else (False, None)

    def disputed_rules(self):
        return {rule.id for rule in self.rules if len(self.declared(rule.namespace, rule.predicate)) > 1}

    def compared(self, key: Key, value):
        ignores_case = self.rule(key)[1] == "text" and isinstance(value, str)
        return strictly(value.lower() if ignores_case else value)

    def clash(self, a, b):
        return bool(a.points & b.points) and self.value(a) != self.value(b) and not self.rule(a.key)[0]

    # Resolutions

    def decides(self, resolution):
        return any(each in self.active_ids for each in resolution.kept)

    def disagree(self, one, other, claims):
        if any(claim.id in one.rejected and claim.id in other.kept for claim in claims):
            return True
        return any(
            a.id in one.kept and b.id in other.kept and self.clash(a, b) and not alike(one, other, a, b)
            for a, b in product(claims, claims)
        )

    def standing(self, claims, resolutions, point):
        here = [claim for claim in claims if claim.applies(*point)]
        winners, beaten = set(), set()
        for resolution in resolutions:
            if kept := [claim for each in resolution.kept for claim in here if claim.id == each]:
                ranked = [claim for claim in kept if claim.id not in self.fallen]
                beaten |= resolution.rejected | set(resolution.kept)
                winners |= {
                    c.id for c in ranked if resolution.outcome == "preserve" or not self.clash(ranked[0], c)
                }
        return [claim for claim in here if claim.id not in self.fallen | (beaten - winners)]

    def is_settled(self, claims, resolutions, point):
        preserved = [r.kept for r in resolutions if r.outcome == "preserve"]
        for a, b in combinations(self.standing(claims, resolutions, point), 2):
            if self.clash(a, b) and not any(a.id in kept and b.id in kept for kept in preserved):
                return False
        here = {claim.id for claim in claims if claim.applies(*point)}
        kept = {each for resolution in resolutions for each in resolution.kept}
        return not here & self.fallen or bool(here & kept - self.fallen)

    def status(self, claims, resolutions, points):
        deciding = [resolution for resolution in resolutions if self.decides(resolution)]
        if any(self.disagree(one, other, claims) for one, other in permutations(deciding, 2)):
            return "contested"
        if deciding and all(self.is_settled(claims, deciding, point) for point in points):
            return "resolved"
        if any(r.outcome == "abstain" and r.names >= {claim.id for claim in claims} for r in resolutions):
            return "deferred"
        return "reopened" if resolutions else "open"

    # Conflicts and answers

    def groups(self, claims):
        parts = [[claim] for claim in claims]
        for a, b in combinations(claims, 2):
            if self.clash(a, b) or any({a.id, b.id} <= r.names for r in self.resolutions):
                joined = [claim for part in parts if a in part or b in part for claim in part]
                parts = [part for part in parts if a not in part and b not in part] + [joined]
        return [group for part in parts if (group := self.conflict_among(part, POINTS))]

    def conflict_among(self, claims, points):
        ids = {claim.id for claim in claims}
        # Where none of the claims that it kept apply, a resolution that decides says nothing.
        heard = [r for r in self.resolutions if r.names & ids and (ids & set(r.kept) or not self.decides(r))]
        if any(self.clash(a, b) for a, b in combinations(claims, 2)) or any(
            resolution.rejected & ids or resolution.outcome == "reopen" for resolution in heard
        ):
            return Group(claims, self.status(claims, heard, points), heard)
        return None

    def read(self, key: Key, day, context) -> Reading:
        claims = self.claims(key, day, context)
        points = [p for p in POINTS if day in (None, p[0]) and context.items() <= p[1].items()]
        found, disputes, in_play = [], [], []
        for whole in self.conflicts(key):
            if part := self.conflict_among([claim for claim in whole.claims if claim in claims], points):
                found.append(whole)
                if "resolved" not in (part.status, whole.status):
                    disputes.append(whole)
                    in_play += [claim for claim in part.claims if claim.id in self.fallen]
        in_play += [claim for point in points for claim in self.standing(claims, self.resolutions, point)]
        values = {self.value(claim) for claim in in_play}
        if disputes:
            return Reading("conflicted", values, claims, disputes)
        status = (
            "unknown" if not claims else "multiple" if len(values) > 1 else "resolved" if found else "agreed"
        )
        return Reading(status, values, claims, found)

    # Derivations

    def unsupported(self):
        claims = {claim.id for claim in self.held(Claim)}
        bad = (claims - self.active_ids) | (claims & self.rejected)
        derivations = self.held(Derivation)
        grounds = {c: [d.inputs for d in derivations if c in d.outputs] for c in claims}
        # Those that rest on something bad by some path, then less those with a derivation that does not.
        suspect = set()
        for _ in claims:
            suspect |= {c for c in claims if any((bad | suspect) & set(inputs) for inputs in grounds[c])}
        for _ in claims:
            suspect -= {c for c in claims if any(not (bad | suspect) & set(inputs) for inputs in grounds[c])}
        return suspect

    # What a call means

    def in_dispute(self, claims):
        """Tell whether an update may not replace `claims`, which share their context and validity."""
        unresolved = [
            g for key in {c.key for c in claims} for g in self.conflicts(key) if g.status != "resolved"
        ]
        return any(claim in group.claims for group in unresolved for claim in claims)

    def selection(self, candidates, selected):
        """Return the claims that selecting keeps, in rank order."""
        equal = [
            claim
            for chosen in selected
            for claim in candidates
            if self.value(claim) == self.value(chosen) and not any(self.clash(claim, s) for s in selected)
        ]
        return list(dict.fromkeys(selected + equal))

    def leaves_a_clash(self, candidates, kept):
        return any(
            self.clash(a, b)
            for point in POINTS
            if not any(claim.applies(*point) for claim in kept)
            for a, b in combinations([claim for claim in candidates if claim.applies(*point)], 2)
        )


def alike(one, other, a, b):
    """Tell whether two resolutions both preserve two claims, or both rank them in the same order."""
    if not all(claim.id in resolution.kept for claim in (a, b) for resolution in (one, other)):
        return False
    orders = {
        None if r.outcome == "preserve" else r.kept.index(a.id) < r.kept.index(b.id) for r in (one, other)
    }
    return len(orders) == 1
