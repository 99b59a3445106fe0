"""Which subjects, and which predicates, the aliases of a namespace make one."""

from collections.abc import Iterable, Sequence
from typing import get_args

from statefuse._collections import grouped
from statefuse.ops import SEPARATOR, Entry, key_topic, topic_key
from statefuse.ops.kinds import AliasBody, KeyPart

_Name = tuple[KeyPart, str]


class Names:
    """What the live alias ops of one namespace come to.

    Attributes:
        aliases: The ops in force: those that say "same" of a pair of which none says "different".
        apart: The pairs, each a kind and two names in order, of which all ops say "different".
        contested: The pairs of which ops say both. They stay apart, and need review.
    """

    def __init__(self, live: Iterable[Entry] = ()) -> None:
        self.aliases: list[Entry] = []
        self.apart: set[tuple[KeyPart, str, str]] = set()
        self.contested: set[tuple[KeyPart, str, str]] = set()
        self._edges: dict[_Name, dict[str, Entry]] = {}
        self._pointing: set[_Name] = set()
        self._joined: dict[_Name, tuple[str, ...]] = {}
        for ops in grouped(sorted(live, key=lambda op: op.id), lambda op: op.topic).values():
            bodies: list[AliasBody] = [op.content() for op in ops]
            part, name, to = bodies[0].part, bodies[0].name, bodies[0].to
            if all(body.same for body in bodies):
                self.aliases += ops
                self._pointing.update((part, body.name) for body in bodies)
                self._edges.setdefault((part, name), {})[to] = ops[0]
                self._edges.setdefault((part, to), {})[name] = ops[0]
            else:
                pairs = self.contested if any(body.same for body in bodies) else self.apart
                pairs.add((part, min(name, to), max(name, to)))

    def of(self, part: KeyPart, name: str) -> tuple[str, ...]:
        """Return all the names that are one with `name`. The first is the one that answers go by."""
        if (part, name) not in self._edges:
            return (name,)
        if (part, name) not in self._joined:
            names = sorted(self._reach(part, name), key=lambda each: ((part, each) in self._pointing, each))
            self._joined.update(dict.fromkeys(((part, each) for each in names), tuple(names)))
        return self._joined[part, name]

    def spellings(self, topic: str) -> list[str]:
        """Return the topics of all the keys that are one with a key. The first is its home."""
        if not self._edges:
            return [topic]
        namespace, subject, predicate = topic.split(SEPARATOR)
        predicates = self.of("predicate", predicate)
        return [key_topic(namespace, s, p) for s in self.of("subject", subject) for p in predicates]

    def joining(self, topics: Sequence[str]) -> list[Entry]:
        """Return enough aliases to join some spellings of a key: those on a shortest way from the first."""
        found: dict[bytes, Entry] = {}
        keys = [topic_key(topic) for topic in topics]
        for part in get_args(KeyPart):
            start, *ends = (getattr(key, part) for key in keys)
            came_from = self._reach(part, start)
            for name in filter(came_from.__contains__, ends):
                while name != start:
                    op, name = self._edges[part, name][came_from[name]], came_from[name]
                    found[op.id] = op
        return list(found.values())

    def all_of(self, part: KeyPart, names: Iterable[str]) -> set[str]:
        """Return some names, and all that are one with them."""
        found: set[str] = set()
        for name in names:
            found.update(() if name in found else self.of(part, name))
        return found

    def _reach(self, part: KeyPart, start: str) -> dict[str, str]:
        """Map each name that can be reached to the one before it."""
        came_from, queue = {start: start}, [start]
        for name in queue:
            for other in self._edges.get((part, name), ()):
                if other not in came_from:
                    came_from[other] = name
                    queue.append(other)
        return came_from


NO_NAMES = Names()
