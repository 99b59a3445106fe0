"""docs/reference/rules.md by brute force: every pair, every point. It imports nothing of statefuse."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import combinations, permutations, product

from tests.model.facts import (
    POINTS,
    Alias,
    Claim,
    Derivation,
    Dispute,
    Fact,
    Key,
    Resolution,
    Rule,
    Supersession,
    ValueRetraction,
)


def strictly(value):
    return isinstance(value, bool), value


@dataclass
class Group:
    claims: list[Claim]
    status: str
    resolutions: list[Resolution]
    court: "Court"

    @property
    def ids(self):
        return frozenset(claim.id for claim in self.claims)


@dataclass
class Reading:
    status: str
    values: set
    claims: list[Claim]
    conflicts: list[Group]


class Court:
    """The active claims of one key, or of one dispute, under its resolutions."""

    def __init__(
        self, claims, resolutions, value, *, multi_valued=False, is_dispute=False, beaten=frozenset()
    ):
        self.claims, self.resolutions, self.value = claims, resolutions, value
        self.multi_valued, self.is_dispute = multi_valued, is_dispute
        self.ids = {claim.id for claim in claims}
        self.fallen = beaten | {each for r in resolutions if not self.decides(r) for each in r.rejected}

    @cached_property
    def conflicts(self):
        return self.groups(self.claims)

    @cached_property
    def losers(self):
        settled = [group for group in self.conflicts if group.status == "resolved"]
        return {each for group in settled for each in self.lost(group.claims, POINTS)}

    def without(self, ids):
        """Judge again, less the claims that others have ruled out."""
        if not (out := (ids & self.ids) - self.losers):
            return self
        options = {"multi_valued": self.multi_valued, "is_dispute": self.is_dispute, "beaten": self.losers}
        return Court([c for c in self.claims if c.id not in out], self.resolutions, self.value, **options)

    def clash(self, a, b):
        return bool(a.points & b.points) and self.value(a) != self.value(b) and not self.multi_valued

    def lost(self, claims, points):
        standing = self.standing_ids(claims, points)
        values = {self.value(claim) for claim in claims if claim.id in standing}
        rejected = self.fallen.union(*(each.rejected for each in self.resolutions))
        return {c.id for c in claims if c.id in rejected or self.value(c) not in values} - standing

    def standing_ids(self, claims, points):
        return {claim.id for point in points for claim in self.standing(claims, self.resolutions, point)}

    def decides(self, resolution):
        return any(each in self.ids for each in resolution.kept)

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
        if (
            ids & self.fallen
            or any(self.clash(a, b) for a, b in combinations(claims, 2))
            or any(resolution.rejected & ids or resolution.outcome == "reopen" for resolution in heard)
        ):
            return Group(claims, self.status(claims, heard, points), heard, self)
        return None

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


class Model:
    """What a replica that holds `facts` must answer."""

    def __init__(self, facts: list[Fact]):
        self.facts = facts
        self.ended = {target for fact in facts for target in fact.ends}
        self.rules, said = self.live(Rule), self.live(Alias)
        self.aliases = [one for one in said if all(each.same for each in said if each.pair == one.pair)]
        self.names, self.home, self.rule = cache(self._names), cache(self._home), cache(self._rule)
        self.value = cache(lambda claim: self.compared(claim.key, claim.value))
        self.conflicts = cache(self._conflicts)
        superseded = {each.claim for each in self.live(Supersession) if self.still_one(each.aliases)}
        self.active = [c for c in self.live(Claim) if not self.is_covered(c) and c.id not in superseded]
        self.active_ids = {claim.id for claim in self.active}

    def held(self, kind):
        return [fact for fact in self.facts if isinstance(fact, kind)]

    def live(self, kind):
        return [fact for fact in self.held(kind) if fact.id not in self.ended]

    def is_covered(self, claim):
        return any(
            (self.home(each.key), strictly(each.value)) == (self.home(claim.key), strictly(claim.value))
            and each.id not in claim.saw
            for each in self.live(ValueRetraction)
        )

    def claims(self, key: Key, day=None, context=None):
        return [
            claim
            for claim in self.active
            if self.home(claim.key) == self.home(key) and claim.applies(day, context or {})
        ]

    # Aliases

    def _names(self, namespace, part, name):
        found = {name}
        for each in self.aliases * len(self.aliases):
            if each.pair[:2] == (namespace, part) and found & each.pair[2]:
                found |= each.pair[2]
        return found

    def _home(self, key: Key):
        def first(part):
            pointing = {each.name for each in self.aliases if each.pair[:2] == (key[0], part)}
            names = self.names(key[0], part, key[part])
            return min(names - pointing or names)

        return key[0], first(1), first(2)

    def still_one(self, alias_ids):
        held = [each for each in self.held(Alias) if each.id in alias_ids]
        return len(held) == len(alias_ids) and all(
            a.to in self.names(a.namespace, a.part, a.name) for a in held
        )

    # Rules

    def rules_of(self, namespace, predicate):
        names = self.names(namespace, 2, predicate)
        return [rule for rule in self.rules if rule.namespace == namespace and rule.predicate in names]

    def declared(self, namespace, predicate):
        return {(rule.multi_valued, rule.compare) for rule in self.rules_of(namespace, predicate)}

    def _rule(self, key: Key):
        declared = self.declared(key[0], key[2]) or self.declared(key[0], None)
        return declared.pop() if len(declared) == 1 else (False, None)

    def disputed_rules(self):
        return {rule.id for rule in self.rules if len(self.declared(rule.namespace, rule.predicate)) > 1}

    def compared(self, key: Key, value):
        ignores_case = self.rule(key)[1] == "text" and isinstance(value, str)
        return strictly(value.lower() if ignores_case else value)

    # Conflicts and answers

    def side(self, claim):
        return self.home(claim.key), self.value(claim)

    def court(self, key, claims=(), resolutions=()):
        """Return a court for a key's own claims, or with no key for a dispute."""
        if key is None:
            return Court(claims, resolutions, self.side, is_dispute=True)
        return Court(claims, resolutions, self.value, multi_valued=self.rule(key)[0])

    def _key_court(self, home):
        claims = self.claims(home)
        ids = {claim.id for claim in claims}
        own = [
            r for r in self.live(Resolution) if r.names & ids and not r.disputes and self.still_one(r.aliases)
        ]
        return self.court(home, claims, [r for r in own if not any(r.id in other.hides for other in own)])

    def _dispute_courts(self):
        decided = {}
        for dispute in sorted(self.live(Dispute), key=lambda each: each.id):
            resolutions = [r for r in self.live(Resolution) if dispute.id in r.disputes]
            named = dispute.names.union(*(r.names for r in resolutions))
            sides = {self.side(claim) for claim in self.active if claim.id in named}
            claims = tuple(claim for claim in self.active if self.side(claim) in sides)
            decided[claims] = list(dict.fromkeys(decided.get(claims, []) + resolutions))
        return [self.court(None, list(claims), resolutions) for claims, resolutions in decided.items()]

    @cached_property
    def courts(self):
        """The court of each key, and those of the disputes, once each has heard the others."""
        keys = {home: self._key_court(home) for home in {self.home(claim.key) for claim in self.active}}
        if not (disputes := self._dispute_courts()):
            return keys, []
        lost = set().union(*(court.losers for court in [*keys.values(), *disputes]))
        return {home: court.without(lost) for home, court in keys.items()}, [
            c.without(lost) for c in disputes
        ]

    def own_court(self, key):
        return self.courts[0].get(self.home(key)) or self.court(key)

    def _conflicts(self, key: Key):
        ids = {claim.id for claim in self.claims(key)}
        disputes = [group for court in self.courts[1] for group in court.conflicts if group.ids & ids]
        shared = []
        for candidates in dict.fromkeys(group.ids for group in disputes):
            same = [group for group in disputes if group.ids == candidates]
            first = next((group for group in same if group.status != "resolved"), same[0])
            shared.append(replace(first, resolutions=[r for group in same for r in group.resolutions]))
        return self.own_court(key).conflicts + shared

    def read(self, key: Key, day, context) -> Reading:
        claims, own = self.claims(key, day, context), self.own_court(key)
        points = [p for p in POINTS if day in (None, p[0]) and context.items() <= p[1].items()]
        found, disputes, fallen, lost = [], [], [], set()
        for whole in self.conflicts(key):
            court, here = whole.court, [claim for claim in whole.claims if claim.applies(day, context)]
            if set(here) & set(claims) and (part := court.conflict_among(here, points)):
                found.append(whole)
                if "resolved" not in (part.status, whole.status):
                    disputes.append(whole)
                    fallen += [claim for claim in here if court is own and claim.id in own.fallen]
                elif court.is_dispute:
                    lost |= court.lost(here, points)
        beaten = own.ids - own.standing_ids([claim for claim in claims if claim.id in own.ids], points)
        standing = [claim for claim in claims if claim.id not in beaten]
        left = [claim for claim in standing if claim.id not in lost]
        if disputes:
            return Reading("conflicted", set(map(self.value, (left or standing) + fallen)), claims, disputes)
        values = set(map(self.value, left))
        status = (
            "unknown" if not values else "multiple" if len(values) > 1 else "resolved" if found else "agreed"
        )
        return Reading(status, values, claims, found)

    # Derivations

    def unsupported(self):
        claims = {claim.id for claim in self.held(Claim)}
        rejected = {each for resolution in self.live(Resolution) for each in resolution.rejected}
        bad = (claims - self.active_ids) | (claims & rejected)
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


def alike(one, other, a, b):
    """Tell whether two resolutions both preserve two claims, or both rank them in the same order."""
    if not all(claim.id in resolution.kept for claim in (a, b) for resolution in (one, other)):
        return False
    orders = {
        None if r.outcome == "preserve" else r.kept.index(a.id) < r.kept.index(b.id) for r in (one, other)
    }
    return len(orders) == 1
