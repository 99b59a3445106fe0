"""Indexes that fail on request, for the tests of the service itself."""

import asyncio
import re
from itertools import count

from statefuse.integrations import Adapter, AsyncAdapter, SearchRequest


class Appending(Adapter):
    """Like Mem0, it picks its own ids and never overwrites. `fault` sees each call, and may raise."""

    target = "appending"

    def __init__(self):
        self.shelves = {}
        self.calls = []
        self.fault = lambda step, item: None
        self._ids = count()

    def shelf(self, namespace):
        return self.shelves.setdefault(namespace, {})

    def texts(self, namespace="n"):
        return sorted(item.text for item in self.shelf(namespace).values())

    def put(self, namespace, items):
        self.calls.append("put")
        ids = []
        for item in items:
            self.fault("put", item)
            ids.append(str(next(self._ids)))
            self.shelf(namespace)[ids[-1]] = item
            self.fault("stored it", item)
        return ids

    def delete(self, namespace, external_ids):
        self.calls.append("delete")
        for each in external_ids:
            self.fault("delete", self.shelf(namespace).get(each))
            self.shelf(namespace).pop(each, None)

    def stored(self, namespace, item_ids=None):
        self.calls.append("stored")
        self.fault("stored", None)
        return dict(self.shelf(namespace))

    def search(self, namespace, query, limit):
        self.calls.append("search")
        self.fault("search", None)
        words = set(re.findall(r"\w+", query))
        scored = [
            (sum(w in item.text for w in words), item.pointer) for item in self.shelf(namespace).values()
        ]
        return [pointer for score, pointer in sorted(scored, key=lambda each: -each[0]) if score][:limit]

    def purge(self, namespace):
        self.calls.append("purge")
        self.fault("purge", None)
        return ["the journal keeps it"]


class AsyncAppending(AsyncAdapter):
    target = "appending"

    def __init__(self):
        self.inner = Appending()

    async def put(self, namespace, items):
        return await asyncio.to_thread(self.inner.put, namespace, items)

    async def delete(self, namespace, external_ids):
        await asyncio.to_thread(self.inner.delete, namespace, external_ids)

    async def stored(self, namespace, item_ids=None):
        return await asyncio.to_thread(self.inner.stored, namespace, item_ids)

    async def search(self, namespace, query, limit):
        return await asyncio.to_thread(self.inner.search, namespace, query, limit)


def failing(*steps, text=""):
    """Return a fault that raises at some steps, for the items that hold `text`."""

    def fault(step, item):
        if step in steps and (not text or (item and text in item.text)):
            raise ConnectionError("refused")

    return fault


def counts(report):
    return report.created, report.updated, report.deleted, report.unchanged, len(report.failed)


def found(service, query, **options):
    return [claim.value for claim in service.search(SearchRequest(query, "n", **options)).claims]
