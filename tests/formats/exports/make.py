"""Makes the files in this folder with the tools that write them: make.py TOOL [ARGUMENT].

Each tool stores some memories and is saved as `NAME-1`, then edits one, deletes one and adds one, and is
saved as `NAME-2`. It was run with mem0ai 2.2.1, langgraph-checkpoint-sqlite 3.2.0 and -postgres 3.3.1,
XlsxWriter 3.3.7, a server of letta 0.16.8 and @modelcontextprotocol/server-memory 2026.8.31.
"""

import asyncio
import datetime
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

HERE = Path(__file__).parent


def save(name, content):
    (HERE / name).write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8")


def mem0(folder):
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder)}
    from mem0 import Memory
    from mem0.embeddings.mock import MockEmbeddings

    unused = {"provider": "openai", "config": {"api_key": "none", "openai_base_url": "http://127.0.0.1"}}
    vectors = {"provider": "qdrant", "config": {"path": str(folder / "q"), "embedding_model_dims": 10}}
    memory = Memory.from_config({"vector_store": vectors, "llm": unused, "embedder": unused})
    memory.embedding_model = MockEmbeddings()

    def add(text, user, **options):
        return memory.add(text, user_id=user, infer=False, **options)["results"][0]["id"]

    home = add("Lives in São Paulo", "ana", metadata={"topic": "home"})
    tea = add("Likes tea", "ana")
    add("Is on call", "bo", agent_id="pager", expiration_date="2026-01-31")
    save("mem0-1.json", memory.get_all(filters={"user_id": "*"}, show_expired=True))
    memory.update(home, "Lives in Porto")
    memory.delete(tea)
    add("Plays chess", "bo")
    save("mem0-2.json", memory.get_all(filters={"user_id": "*"}, show_expired=True))


def langgraph(folder):
    from langgraph.store.sqlite import SqliteStore

    def dump(name):
        with sqlite3.connect(folder / "store.db") as database:
            (HERE / name).write_text("\n".join(database.iterdump()) + "\n", "utf-8")

    with SqliteStore.from_conn_string(str(folder / "store.db")) as store:
        store.setup()
        store.put(("users", "ana"), "home", {"city": "São Paulo"})
        store.put(("users", "ana"), "drink", {"content": "Likes tea"})
        store.put(("bo",), "role", {"title": "engineer", "level": 3})
        dump("langgraph-1.sql")
        store.put(("users", "ana"), "home", {"city": "Porto"})
        store.delete(("users", "ana"), "drink")
        store.put(("bo",), "game", {"content": "Plays chess"})
        dump("langgraph-2.sql")


def langgraph_postgres(_, url, pg_dump):
    from langgraph.store.postgres import PostgresStore

    with PostgresStore.from_conn_string(url) as store:
        store.setup()
        store.put(("users", "ana"), "home", {"city": "São Paulo"})
        store.put(("users", "ana"), "drink", {"content": "Likes tea"})
        store.put(("bo",), "role", {"title": "engineer", "level": 3})
    dump = subprocess.check_output([pg_dump, "--inserts", "--no-owner", "--table=store", url], text=True)
    statements = re.findall(r"^(?:CREATE TABLE|INSERT).*?;$", dump, re.MULTILINE | re.DOTALL)
    (HERE / "langgraph-postgres.sql").write_text("\n".join(statements).replace("public.", "") + "\n", "utf-8")


def mcp(folder, server):
    from mcp import Client, StdioServerParameters

    file = folder / "memory.jsonl"

    async def run():
        command = StdioServerParameters(command="node", args=[server], env={"MEMORY_FILE_PATH": str(file)})
        async with Client(command, mode="legacy") as client:
            call = client.call_tool
            ana = {"name": "Ana", "entityType": "person", "observations": ["Lives in São Paulo", "Likes tea"]}
            others = [
                {"name": name, "entityType": "company", "observations": []} for name in ("Acme", "Bolt")
            ]
            await call("create_entities", {"entities": [ana, *others]})
            jobs = [{"from": "Ana", "to": name, "relationType": "works_at"} for name in ("Acme", "Bolt")]
            await call("create_relations", {"relations": jobs})
            shutil.copy(file, HERE / "mcp-1.jsonl")
            save("mcp-graph.json", (await call("read_graph", {})).structured_content)
            old = {"entityName": "Ana", "observations": ["Lives in São Paulo"]}
            await call("delete_observations", {"deletions": [old]})
            new = [{"entityName": "Ana", "contents": ["Lives in Porto"]}]
            new.append({"entityName": "Acme", "contents": ["Makes anvils"]})
            await call("add_observations", {"observations": new})
            await call("delete_relations", {"relations": jobs[1:]})
            shutil.copy(file, HERE / "mcp-2.jsonl")

    asyncio.run(run())


def letta(_, url):
    import httpx

    def call(method, path, **options):
        return httpx.request(method, f"{url}/v1/{path}", timeout=120, **options).raise_for_status().json()

    blocks = {"human": "Ana lives in São Paulo.", "persona": "I am brief.", "drink": "Tea"}
    model = {"model": "none", "model_endpoint_type": "openai", "model_endpoint": url, "context_window": 8000}
    settings = {"name": "helper", "system": "Help.", "include_base_tools": False, "llm_config": model}
    settings["memory_blocks"] = [{"label": label, "value": value} for label, value in blocks.items()]
    agent = call("POST", "agents/", json=settings)
    path = f"agents/{agent['id']}"
    save("letta-1.af", call("GET", f"{path}/export"))
    call("PATCH", f"{path}/core-memory/blocks/human", json={"value": "Ana lives in Porto."})
    drink = next(block["id"] for block in agent["blocks"] if block["label"] == "drink")
    call("PATCH", f"{path}/core-memory/blocks/detach/{drink}")
    game = call("POST", "blocks/", json={"label": "game", "value": "Chess"})["id"]
    call("PATCH", f"{path}/core-memory/blocks/attach/{game}")
    save("letta-2.af", call("GET", f"{path}/export"))


def xlsx(_):
    from xlsxwriter import Workbook

    for number, rows in enumerate(
        [
            [("Ana", "city", "São Paulo"), ("Ana", "drink", "tea")],
            [("Ana", "city", "Porto"), ("Bo", "game", "chess")],
        ],
        1,
    ):
        with Workbook(HERE / f"sheet-{number}.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
            book.add_worksheet("Read me").write(0, 0, "Kept by the sales team")
            sheet = book.add_worksheet("Facts")
            sheet.write(0, 0, "Customer facts")
            sheet.write_row(2, 0, ["Subject", "Predicate", "Value", "Valid From"])
            sheet.write_row(3, 0, ["Acme", "seats"])
            sheet.write_formula(3, 2, "=6*7", None, 42)
            sheet.write(3, 3, datetime.date(2026, 3, 4))
            sheet.write_row(4, 0, ["Acme", "postcode", 1234], book.add_format({"num_format": "00000"}))
            sheet.write_row(5, 0, ["Acme", "since", datetime.date(2020, 2, 1)])
            for line, row in enumerate(rows, 6):
                sheet.write_row(line, 0, row)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        globals()[sys.argv[1]](Path(scratch), *sys.argv[2:])
