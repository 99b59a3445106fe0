"""A log with a draft's ops on top, so that each call in a batch sees the ones before it."""

from collections.abc import Collection, Sequence

import msgspec

from statefuse.log import Snapshot
from statefuse.ops import Entry, Role


class Pending:
    """Indexes over drafted ops. They are built when first read, as a plain load never reads them."""

    def __init__(self) -> None:
        self._count = 0
        self.by_id: dict[bytes, Entry] = {}
        self.live: dict[str, dict[bytes, Entry]] = {}
        self.by_topic: dict[str, list[Entry]] = {}
        self.linking: dict[bytes, list[Entry]] = {}
        self.ended: set[bytes] = set()
        self.kinds: set[str] = set()

    def catch_up(self, entries: Sequence[Entry]) -> None:
        """Index the ops drafted since the last call."""
        for entry in entries[self._count :]:
            self.by_id[entry.id] = entry
            self.kinds.add(entry.header.kind)
            if entry.topic is not None:
                self.live.setdefault(entry.topic, {})[entry.id] = entry
                self.by_topic.setdefault(entry.topic, []).append(entry)
            for role, target in entry.header.links:
                self.linking.setdefault(target, []).append(entry)
                if role in (Role.REPLACES, Role.RETRACTS):
                    self.ended.add(target)
                    if target in self.by_id:
                        self.live.get(self.by_id[target].topic or "", {}).pop(target, None)
        self._count = len(entries)


class Overlay(Snapshot):
    """A snapshot and the pending ops together."""

    def __init__(self, base: Snapshot, pending: Pending) -> None:
        super().__init__(base.store, base.position)
        self._pending = pending
        self.drafted = pending.kinds

    def live_of_kind(self, namespace: str, kind: str) -> list[Entry]:
        wanted = namespace, kind
        drafted = [e for e in self._pending.by_id.values() if (e.header.namespace, e.header.kind) == wanted]
        return [
            entry for entry in self._marked(super().live_of_kind(namespace, kind) + drafted) if entry.live
        ]

    def live(self, topics: Collection[str], kind: str | None = None) -> list[Entry]:
        stored = [entry for entry in super().live(topics, kind) if entry.id not in self._pending.ended]
        drafted = (entry for topic in topics for entry in self._pending.live.get(topic, {}).values())
        return stored + [entry for entry in drafted if kind in (None, entry.header.kind)]

    def ever(self, topics: Collection[str]) -> list[Entry]:
        drafted = [entry for topic in topics for entry in self._pending.by_topic.get(topic, ())]
        return self._marked(super().ever(topics) + drafted)

    def linking(self, ids: Collection[bytes], kinds: Collection[str] | None = None) -> list[Entry]:
        return self._with_drafted(super().linking(ids, kinds), ids, kinds)

    def live_linking(self, ids: Collection[bytes], kinds: Collection[str]) -> list[Entry]:
        return [
            entry for entry in self._with_drafted(super().live_linking(ids, kinds), ids, kinds) if entry.live
        ]

    def entries(self, ids: Collection[bytes]) -> list[Entry]:
        by_id = self._pending.by_id
        drafted = [by_id[op_id] for op_id in ids if op_id in by_id]
        return self._marked(super().entries([op_id for op_id in ids if op_id not in by_id]) + drafted)

    def _with_drafted(
        self, held: list[Entry], ids: Collection[bytes], kinds: Collection[str] | None
    ) -> list[Entry]:
        drafted = {entry.id: entry for op_id in ids for entry in self._pending.linking.get(op_id, ())}
        return self._marked(held + [e for e in drafted.values() if kinds is None or e.header.kind in kinds])

    def _marked(self, entries: list[Entry]) -> list[Entry]:
        ended = self._pending.ended
        return [msgspec.structs.replace(each, live=False) if each.id in ended else each for each in entries]
