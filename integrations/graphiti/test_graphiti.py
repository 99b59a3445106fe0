import asyncio
import os
import subprocess
import sys
import time
from datetime import datetime, timezone
from pathlib import Path

import pytest
from graphiti_core.driver.driver import GraphProvider
from graphiti_core.driver.falkordb_driver import FalkorDriver
from graphiti_core.edges import EntityEdge
from graphiti_core.embedder import EmbedderClient, OpenAIEmbedder
from graphiti_core.nodes import EntityNode
from graphiti_core.search.search_config_recipes import COMBINED_HYBRID_SEARCH_RRF
from graphiti_core.search.search_filters import SearchFilters
from graphiti_core.search.search_utils import edge_fulltext_search
from redis import Redis, ResponseError

from integrations.graphiti.server import MODULE, connect, falkordb
from statefuse import ValidationError
from statefuse.integrations import AsyncGraphitiAdapter, Item
from statefuse.testing import AdapterContract

CITY = Item("1", '["office", "city", ""]', "office city: Ghent")
DEADLINE = Item("2", '["launch", "deadline", ""]', "launch deadline: 2026-04-10")


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("falkordb")


@pytest.fixture(scope="session")
def port(folder):
    if not MODULE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no FalkorDB; run: integrations/run graphiti")
    # Uncompressed, so that its files can be searched for text.
    with falkordb(folder, "--rdbcompression", "no", "--appendonly", "yes") as port:
        yield port


@pytest.fixture
def redis(port):
    with Redis("127.0.0.1", port, decode_responses=True, protocol=2) as client:
        yield client


@pytest.fixture
def graphiti(port, embeddings_url, run):
    graphiti = connect(port, embeddings_url)
    yield graphiti

    async def close():
        # Each of Graphiti's own searches leaves a task that builds indexes.
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        await graphiti.embedder.client.close()
        await graphiti.close()

    run(close())


@pytest.fixture
def group(adapter, namespace):
    return adapter.scope(namespace)


@pytest.fixture
def cypher(graphiti, group, run):
    return lambda query: run(graphiti.driver.client.select_graph(group).query(query)).result_set


@pytest.fixture
def by_keyword(graphiti, run):
    """The keyword half of Graphiti's search, whose failures the other half would hide."""

    def search(group, query):
        driver = graphiti.driver.with_database(group)
        return [edge.fact for edge in run(edge_fulltext_search(driver, query, SearchFilters(), [group]))]

    return search


class TestGraphiti(AdapterContract):
    @pytest.fixture
    def adapter(self, graphiti):
        return AsyncGraphitiAdapter(graphiti)

    def test_graphitis_own_searches_find_items_by_meaning(self, graphiti, index, namespace, group, run):
        index.put(namespace, [CITY, DEADLINE])
        query = "when is the release due?"
        assert run(graphiti.search(query, group_ids=[group]))[0].fact == DEADLINE.text
        found = run(graphiti.search_(query, COMBINED_HYBRID_SEARCH_RRF, [group]))
        assert (found.edges[0].fact, found.nodes) == (DEADLINE.text, [])

    @pytest.mark.parametrize(
        "name", ["team-red", "the", "a", "_", "É 会", "x" * 800, "é" * 400], ids=range(7)
    )
    def test_keywords_work_in_any_namespace(self, adapter, index, by_keyword, name):
        index.put(name, [CITY, DEADLINE])
        assert by_keyword(adapter.scope(name), "Ghent") == [CITY.text]

    def test_scopes_are_readable_and_distinct(self, adapter):
        names = ["Project1", "a_b", "a-b", "a_2db", "é"]
        scopes = ["Project1", "a__b", "a_2db", "a__2db", "_c3_a9"]
        assert [adapter.scope(name) for name in names] == [f"statefuse_{each}" for each in scopes]

    def test_replaced_text_is_no_longer_a_keyword(self, index, namespace, group, by_keyword):
        index.put(namespace, [CITY])
        index.put(namespace, [Item(CITY.item_id, CITY.pointer, "office city: Porto")])
        assert (by_keyword(group, "Ghent"), by_keyword(group, "Porto")) == ([], ["office city: Porto"])

    def test_a_long_query_still_matches_keywords(self, index, namespace):
        near = [Item(f"a{at}", f"near {at}", f"office city {at}: Ghent") for at in range(4)]
        index.put(namespace, [*near, Item("b", "exact", "serial: xk4112")])
        assert "exact" in index.search(namespace, "xk4112" + " workplace town" * 60, 2)

    def test_no_character_is_a_syntax_error(self, index, namespace):
        index.put(namespace, [CITY])
        for character in [*map(chr, range(128)), *"\x85\xa0²’—会🙂\u0301", "inf", "1e999"]:
            assert index.search(namespace, f"{character} {character}x{character}", 1) == [CITY.pointer]

    def test_a_delete_leaves_no_node(self, index, namespace, cypher):
        index.delete(namespace, index.put(namespace, [CITY, DEADLINE]))
        assert cypher("MATCH (n) RETURN n") == []

    def test_other_peoples_facts_are_left_alone(self, graphiti, index, namespace, group, cypher, run):
        [ours] = index.put(namespace, [CITY])
        driver, now = graphiti.driver.with_database(group), datetime.now(timezone.utc)
        node = EntityNode(name="Ada", group_id=group)
        ends = {"source_node_uuid": node.uuid, "target_node_uuid": ours}
        edge = EntityEdge(**ends, name="VISITS", fact="Ada visits the office", group_id=group, created_at=now)
        run(node.generate_name_embedding(graphiti.embedder))
        run(edge.generate_embedding(graphiti.embedder))
        run(node.save(driver))
        run(edge.save(driver))
        assert index.stored(namespace) == {ours: CITY}
        assert index.search(namespace, "Ada visits the office", 5) == [None, CITY.pointer]
        index.delete(namespace, [ours, node.uuid, edge.uuid])
        assert cypher("MATCH ()-[e]->() RETURN e.fact") == [[edge.fact]]
        assert "office" not in str(cypher("MATCH (n) RETURN properties(n)"))

    def test_a_cap_on_result_rows_hides_no_item(self, index, namespace, redis):
        index.put(namespace, [CITY, DEADLINE])
        redis.execute_command("GRAPH.CONFIG", "SET", "RESULTSET_SIZE", 1)
        try:
            assert index.texts(namespace) == [DEADLINE.text, CITY.text]
        finally:
            redis.execute_command("GRAPH.CONFIG", "SET", "RESULTSET_SIZE", -1)

    def test_verify_restores_a_dropped_graph(self, memory, service, namespace, group, redis, by_keyword):
        memory.add_claim(namespace, "office", "city", "Ghent")
        service.synchronize(namespace)
        redis.execute_command("GRAPH.DELETE", group)
        assert service.verify(namespace).created == 1
        assert by_keyword(group, "Ghent") == [CITY.text]

    def test_one_change_costs_one_query(self, memory, service, namespace, redis):
        memory.add_claim(namespace, "office", "city", "Ghent")
        service.synchronize(namespace)
        memory.update_claim(namespace, "office", "city", "Porto")
        redis.config_resetstat()
        assert service.synchronize(namespace).updated == 1
        commands = redis.info("commandstats").items()
        assert sum(stats["calls"] for name, stats in commands if "graph." in name) == 1

    def test_erased_text_remains_only_where_the_report_says(self, memory, service, namespace, redis, folder):
        def files():
            return {p.suffix for p in folder.rglob("*") if p.is_file() and b"zq8007" in p.read_bytes()}

        memory.add_claim(namespace, "office", "city", "Ghent")
        service.synchronize(namespace)
        secret = memory.add_claim(namespace, "zq8007", "code", "zq8007")
        service.synchronize(namespace)
        redis.save()
        memory.erase(claim_ids=[secret])
        [warning] = service.synchronize(namespace).warnings
        assert "BGSAVE" in warning and "BGREWRITEAOF" in warning
        assert files() == {".rdb", ".aof"}
        assert "zq8007" not in str(redis.slowlog_get(-1))

        time.sleep(4)  # FalkorDB logs queries up to three seconds late.
        redis.save()
        redis.bgrewriteaof()
        while redis.info("persistence")["aof_rewrite_in_progress"]:
            time.sleep(0.05)
        assert files() == set()

    def test_a_purge_clears_the_slow_log(self, index, namespace, group, cypher, redis):
        cypher("UNWIND range(1, 1000000) AS i RETURN 'slow text', sum(i)")
        assert "slow text" in str(redis.execute_command("GRAPH.SLOWLOG", group))
        index.purge(namespace)
        assert "slow text" not in str(redis.execute_command("GRAPH.SLOWLOG", group))

    def test_a_purge_does_not_wait_for_a_log_that_is_off(self, index, namespace, redis):
        redis.execute_command("GRAPH.CONFIG", "SET", "CMD_INFO", "no")
        try:
            assert len(index.purge(namespace)) == 1
        finally:
            redis.execute_command("GRAPH.CONFIG", "SET", "CMD_INFO", "yes")

    def test_a_failed_write_stores_nothing_and_logs_no_text(
        self, graphiti, index, namespace, monkeypatch, caplog
    ):
        async def broken(texts):
            return [await graphiti.embedder.create(texts[0]), "no vector"]

        monkeypatch.setattr(graphiti.embedder, "create_batch", broken)
        with pytest.raises(ResponseError):
            index.put(namespace, [CITY, DEADLINE])
        assert index.stored(namespace) == {}
        assert "Ghent" not in caplog.text

    def test_an_embedder_need_not_batch(self, index, namespace, monkeypatch):
        monkeypatch.setattr(OpenAIEmbedder, "create_batch", EmbedderClient.create_batch)
        index.put(namespace, [CITY, DEADLINE])
        assert index.search(namespace, "when is the release due?", 1) == [DEADLINE.pointer]

    def test_the_target_is_the_address_with_no_password(self, graphiti, port, redis, monkeypatch):
        redis.acl_setuser("ada", enabled=True, passwords="+hunter2", commands=["+@all"])
        with monkeypatch.context() as patch:
            patch.setattr(graphiti, "driver", FalkorDriver("127.0.0.1", port, "ada", "hunter2"))
            assert AsyncGraphitiAdapter(graphiti).target == f"graphiti falkor://127.0.0.1:{port}/0"
        assert AsyncGraphitiAdapter(graphiti, target="mine").target == "mine"

    def test_wrong_arguments_are_named(self, graphiti, monkeypatch):
        with pytest.raises(ValidationError, match=r"^graphiti: must be"):
            AsyncGraphitiAdapter(graphiti.driver)
        with pytest.raises(ValidationError, match=r"^target: "):
            AsyncGraphitiAdapter(graphiti, target=7)
        monkeypatch.setattr(graphiti.driver, "provider", GraphProvider.NEO4J)
        with pytest.raises(ValidationError, match=r"^graphiti: .* neo4j is not supported"):
            AsyncGraphitiAdapter(graphiti)


@pytest.mark.usefixtures("port")
def test_the_recipe_runs_with_no_key():
    env = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
    command = [sys.executable, "-m", "integrations.graphiti.recipe"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Graphiti finds: launch deadline: 2026-04-10" in done.stdout
    assert "DISPUTED" in done.stdout and "2026-05-01" in done.stdout
