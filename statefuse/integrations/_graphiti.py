"""Items as facts in Graphiti, on FalkorDB.

An item is an edge that loops on a node of its own. The text is on the edge alone, so no node can
outlive it with any. The Cypher is ours because Graphiti's bulk save makes a query and an embedding
for every node, and can stop halfway.
"""

import asyncio
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timezone
from hashlib import sha256
from typing import Any
from uuid import NAMESPACE_URL, uuid4, uuid5

from statefuse._extras import require
from statefuse.errors import ValidationError
from statefuse.integrations._adapter import AsyncAdapter, Item

# Graphiti skips its keyword search when a query has more.
_MAX_KEYWORDS = 63
_MAX_GROUP = 100
_LOG_POLLS, _LOG_POLL_SECONDS = 100, 0.1

_PUT = """
UNWIND $rows AS row
MERGE (n:Entity {uuid: row.uuid})
ON CREATE SET n.name = 'statefuse_item', n.summary = '', n.group_id = $group, n.created_at = $now
MERGE (n)-[e:RELATES_TO {uuid: row.uuid}]->(n)
SET e = {
    uuid: row.uuid, name: 'STATEFUSE_ITEM', group_id: $group, created_at: $now, episodes: [],
    fact: row.text, fact_embedding: vecf32(row.vector),
    statefuse_id: row.item_id, statefuse_pointer: row.pointer
}
"""

# A node stays if somebody has linked to it, as their edge would go with it.
_DELETE = """
UNWIND $uuids AS uuid
MATCH (n:Entity {uuid: uuid})-[e:RELATES_TO {uuid: uuid}]->(n)
WHERE e.statefuse_id IS NOT NULL
DELETE e
WITH n WHERE indegree(n) + outdegree(n) = 0
DELETE n
"""

# One row holds them all, because a server may cut a result short without saying so.
_STORED = """
MATCH ()-[e:RELATES_TO]->()
WHERE e.statefuse_id IS NOT NULL AND ($item_ids IS NULL OR e.statefuse_id IN $item_ids)
RETURN collect([e.uuid, e.statefuse_id, coalesce(e.statefuse_pointer, ''), coalesce(e.fact, '')]) AS rows
"""


class AsyncGraphitiAdapter(AsyncAdapter):
    """Keeps items as facts that `Graphiti.search` finds. It uses the embedder, and never the LLM.

    Args:
        graphiti: A `Graphiti` with a `FalkorDriver`. It stays yours to close.
        target: As `Adapter.target`. The default is the server's address.
    """

    def __init__(self, graphiti: Any, *, target: str | None = None) -> None:
        if not isinstance(graphiti, require("graphiti_core", "graphiti").Graphiti):
            raise ValidationError("graphiti", "must be a graphiti_core.Graphiti")
        if (provider := graphiti.driver.provider.value) != "falkordb":
            raise ValidationError("graphiti", f"must have a FalkorDriver; {provider} is not supported")
        if target is not None and not (isinstance(target, str) and target):
            raise ValidationError("target", "must be a string that is not empty")
        self._graphiti = graphiti
        self._redis = graphiti.driver.client.connection
        self._indexed: set[str] = set()
        self.target = target or _address(self._redis)

    def scope(self, namespace: str) -> str:
        """Return the group id of a namespace's items, which also names their graph.

        It is `statefuse_` and the namespace, with `_` doubled and any other byte that is not an
        ASCII letter or digit as `_` and two hexadecimal digits. A long one is cut, and ends in a hash.
        """
        # Keyword search silently finds nothing if a group id has a hyphen, is a stop word or is long.
        group = "statefuse_" + re.sub("[^A-Za-z0-9]", _escaped, namespace)
        if len(group) < _MAX_GROUP:  # Only those with a hash have the full length.
            return group
        return f"{group[: _MAX_GROUP - 33]}_{sha256(group.encode()).hexdigest()[:32]}"

    async def put(self, namespace: str, items: Sequence[Item]) -> Sequence[str]:
        """Embed `items` in one request, and write them in one transaction, over any earlier copies."""
        if not items:
            return []
        group, driver = self.scope(namespace), self._driver(namespace)
        if namespace not in self._indexed:
            await driver.build_indices_and_constraints()
            self._indexed.add(namespace)
        uuids = [str(uuid5(NAMESPACE_URL, f"{group}/{item.item_id}")) for item in items]
        vectors = await self._embedded([item.text for item in items])
        rows = [
            {"uuid": uuid, "item_id": item.item_id, "pointer": item.pointer, "text": item.text, "vector": at}
            for uuid, item, at in zip(uuids, items, vectors, strict=True)
        ]
        await self._query(namespace, _PUT, group=group, now=datetime.now(timezone.utc).isoformat(), rows=rows)
        return uuids

    async def delete(self, namespace: str, external_ids: Sequence[str]) -> None:
        """Remove the edges and nodes of the items with `external_ids`."""
        await self._query(namespace, _DELETE, uuids=list(external_ids))

    async def search(self, namespace: str, query: str, limit: int) -> Sequence[str | None]:
        """Search for `query` by keyword and meaning as `Graphiti.search` does, with no least similarity."""
        config = _sdk("search.search_config_recipes").EDGE_HYBRID_SEARCH_RRF.model_copy(deep=True)
        config.limit, config.edge_config.sim_min_score = limit, 0
        # Not through the Graphiti object, which sends its 13 index definitions again with each search.
        found = await _sdk("search.search").search(
            self._graphiti.clients,
            _keywords(query),
            [self.scope(namespace)],
            config,
            _sdk("search.search_filters").SearchFilters(),
            query_vector=await self._graphiti.embedder.create(input_data=[query.replace("\n", " ")]),
            driver=self._driver(namespace),
        )
        return [edge.attributes.get("statefuse_pointer") for edge in found.edges]

    async def stored(self, namespace: str, item_ids: Collection[str] | None = None) -> Mapping[str, Item]:
        """Return the items in a namespace's graph. `item_ids` is as for `Adapter.stored`."""
        self._indexed.discard(namespace)  # The graph may have been dropped, and its indexes with it.
        [[rows]] = await self._query(namespace, _STORED, item_ids=None if item_ids is None else [*item_ids])
        return {uuid: Item(*fields) for uuid, *fields in rows}

    async def purge(self, namespace: str) -> list[str]:
        """Clear the graph's query log and slow log, which quote what was written."""
        group = self.scope(namespace)
        caught_up = await self._await_query_log(namespace)
        await self._redis.delete(_query_log(group))
        await self._redis.execute_command("GRAPH.SLOWLOG", group, "RESET")
        late = f"FalkorDB's query log was behind, so deleted text may yet reach the key {_query_log(group)}"
        files = (
            "FalkorDB keeps deleted text in its snapshot until the next BGSAVE, "
            "and in its append-only file, if it has one, until the next BGREWRITEAOF"
        )
        return [files] if caught_up else [files, late]

    async def _await_query_log(self, namespace: str) -> bool:
        """Wait for the queries so far to be logged, which takes the server up to a few seconds."""
        mark = uuid4().hex
        await self._query(namespace, f"RETURN '{mark}'")
        if not await self._graphiti.driver.client.config_get("CMD_INFO"):
            return True
        seen = "-"
        for _ in range(_LOG_POLLS):
            for entry_id, fields in await self._redis.xrange(_query_log(self.scope(namespace)), seen):
                if mark in fields["Query"]:
                    return True
                seen = entry_id
            await asyncio.sleep(_LOG_POLL_SECONDS)
        return False

    async def _embedded(self, texts: list[str]) -> Any:
        embedder = self._graphiti.embedder
        try:
            return await embedder.create_batch(texts)
        except NotImplementedError:
            return [await embedder.create(input_data=[text]) for text in texts]

    def _driver(self, namespace: str) -> Any:
        return self._graphiti.driver.with_database(self.scope(namespace))

    async def _query(self, namespace: str, cypher: str, **parameters: object) -> Any:
        # Not through the driver, which writes the parameters of a failed query to the program's log.
        graph = self._graphiti.driver.client.select_graph(self.scope(namespace))
        return (await graph.query(cypher, parameters)).result_set


def _sdk(module: str) -> Any:
    return require(f"graphiti_core.{module}", "graphiti")


def _keywords(query: str) -> str:
    """Keep what FalkorDB can parse: a control character or a lone `_` is a syntax error."""
    words = [word for word in re.findall(r"(?:\w|[^\s\x00-\x7f])+", query) if word.strip("_")]
    # Given a blank query, Graphiti would not search by meaning either.
    return " ".join(words[:_MAX_KEYWORDS]) or "?"


def _escaped(character: re.Match[str]) -> str:
    return "__" if character[0] == "_" else "_" + character[0].encode().hex("_")


def _query_log(group: str) -> str:
    return f"telemetry{{{group}}}"


def _address(redis: Any) -> str | None:
    """Name a server that is reached over TCP. An embedded one's socket differs from run to run."""
    settings = getattr(getattr(redis, "connection_pool", None), "connection_kwargs", {})
    if "host" not in settings:
        return None
    return f"graphiti falkor://{settings['host']}:{settings.get('port', 6379)}/{settings.get('db', 0)}"
