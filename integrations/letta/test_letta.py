import json
import os
import secrets
import subprocess
import sys
from datetime import datetime

import httpx
import pytest
from letta_client import AsyncLetta, Letta

from integrations.letta import servers
from statefuse import Memory
from statefuse.errors import AdapterError, UsageError, ValidationError
from statefuse.integrations import Item, LettaAdapter, ProjectionService, SearchRequest, _letta
from statefuse.testing import AdapterContract

LOOPBACK = "http://127.0.0.1:8283"  # For clients that send nothing.


class Wire(httpx.HTTPTransport):
    """Records requests to the real server, and can spoil them or lose replies."""

    def __init__(self):
        super().__init__()
        self.paths = []
        self.lose_reply_to = None
        self.drop_field = None

    def handle_request(self, request):
        self.paths.append(request.url.path)
        if self.drop_field and request.content:
            body = {
                key: value for key, value in json.loads(request.content).items() if key != self.drop_field
            }
            request = httpx.Request(request.method, request.url, json=body)
        response = super().handle_request(request)
        if request.method == "POST" and self.lose_reply_to and request.url.path.endswith(self.lose_reply_to):
            self.lose_reply_to = None
            response.close()
            raise httpx.ReadTimeout("the reply was lost")
        return response


@pytest.fixture(scope="session")
def server():
    if not any(servers.INSTALLED.glob(".installed-*")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Letta server: run integrations/run letta")
    with servers.running() as server:
        yield server


@pytest.fixture
def wire():
    return Wire()


@pytest.fixture
def client(server, wire):
    with Letta(base_url=server.url, http_client=httpx.Client(transport=wire)) as client:
        yield client


@pytest.fixture
def embedding(embeddings_url):
    return servers.embedding_config(embeddings_url)


@pytest.fixture
def letta(client, embedding):
    return LettaAdapter(client, embedding=embedding)


@pytest.fixture
def name():
    return secrets.token_hex(6)


@pytest.fixture
def memory():
    with Memory() as memory:
        yield memory


@pytest.fixture
def projection(memory, letta):
    with ProjectionService(memory, letta) as service:
        yield service


def desks(count, start=0):
    return [Item(f"{at:032x}", f"pointer {at}", f"desk {at}") for at in range(start, start + count)]


def put(letta, name, items):
    return dict(zip(letta.put(name, items), items, strict=True))


def archives(client, name):
    return [archive.id for archive in client.archives.list(name=f"statefuse:{name}", order="asc")]


def texts(server, name):
    """What the database holds, asked without the adapter."""
    passages = "archival_passages p JOIN archives a ON a.id = p.archive_id"
    return server.sql(
        f"SELECT text FROM {passages} WHERE a.name = 'statefuse:{name}' ORDER BY 1"
    ).splitlines()


def stop_clock(monkeypatch):
    class Stopped(datetime):
        @classmethod
        def now(cls, zone):
            return datetime(2026, 1, 1, tzinfo=zone)

    monkeypatch.setattr(_letta, "datetime", Stopped)


class TestContract(AdapterContract):
    @pytest.fixture
    def adapter(self, letta):
        return letta


def test_a_page_may_end_among_passages_of_one_instant(letta, name, monkeypatch):
    stop_clock(monkeypatch)
    held = {}
    for batch in range(3):  # Threes at each instant, so the first page ends inside one.
        held |= put(letta, name, desks(35, 35 * batch))
    assert letta.stored(name) == held


def test_a_foreign_batch_of_one_instant_hides_nothing_and_is_left_alone(server, client, letta, name):
    held = put(letta, name, desks(2))
    (archive,) = archives(client, name)
    instant = datetime.now().astimezone().replace(microsecond=0).isoformat()
    notes = [{"text": "a note", "created_at": instant, "metadata": {"statefuse_item": 1}}] * 101
    client.archives.passages.with_raw_response.create_many(archive, passages=notes)
    held |= put(letta, name, desks(2, 2))
    assert letta.stored(name) == held
    assert letta.search(name, "a note", 3) == [None] * 3
    assert len(letta.search(name, "desk", 4_000)) == 100
    with Memory() as empty, ProjectionService(empty, letta) as service:
        assert service.rebuild(name).deleted == 4
    assert texts(server, name) == ["a note"] * 101


def test_a_listing_that_might_be_short_fails(server, client, wire, letta, projection, name):
    held = put(letta, name, desks(101))
    (archive,) = archives(client, name)
    assert letta.stored(name) == held

    wire.drop_field = "start_date"
    with pytest.raises(AdapterError, match="does not page by time"):
        letta.stored(name)
    wire.drop_field = None

    update = f"UPDATE archival_passages SET {{}} WHERE archive_id = '{archive}'".format
    server.sql(update("created_at = '2026-01-01Z'"))  # As a server that ignored our dates would have it.
    (failure,) = projection.verify(name).failed
    assert "100 or more passages are dated 2026-01-01" in failure.error

    # Foreign passages fill the page, at an instant that one of ours could have.
    server.sql(update("created_at = '2026-01-01 00:00:00.000573Z', metadata_ = '{}'"))
    with pytest.raises(AdapterError, match="100 or more passages are dated"):
        letta.stored(name)


@pytest.mark.parametrize("path", ["/archives/", "/passages/batch"])
def test_a_create_whose_reply_is_lost_is_made_once(server, client, wire, memory, projection, name, path):
    memory.add_claim(name, "office", "city", "Ghent")
    wire.lose_reply_to = path
    assert len(projection.synchronize(name).failed) == 1
    assert projection.synchronize(name).failed == []
    assert texts(server, name) == ["office city: Ghent"]
    assert len(archives(client, name)) == 1


def test_two_archives_of_one_name_are_both_read(server, client, letta, memory, projection, name):
    memory.add_claim(name, "office", "city", "Ghent")
    projection.synchronize(name)
    (first,) = archives(client, name)
    client.archives.update(first, name="hidden, as from a writer who looked before it was made")
    memory.add_claim(name, "launch", "deadline", "May")
    projection.synchronize(name)
    client.archives.update(first, name=letta.scope(name))
    assert len(archives(client, name)) == 2
    found = projection.search(SearchRequest("launch", name))
    assert {claim.value for claim in found.claims} == {"Ghent", "May"}
    assert projection.verify(name).unchanged == 2
    memory.erase(namespace=name)
    assert projection.synchronize(name).deleted == 2
    assert texts(server, name) == []


def test_a_deleted_archive_is_made_again(server, client, memory, projection, name):
    memory.add_claim(name, "office", "city", "Ghent")
    memory.add_claim(name, "launch", "deadline", "May")
    projection.synchronize(name)
    client.archives.delete(*archives(client, name))
    assert projection.search(SearchRequest("office", name)).claims == []
    assert archives(client, name) == []
    memory.update_claim(name, "office", "city", "Porto")
    assert projection.synchronize(name).failed == []
    assert projection.verify(name).created == 1
    assert texts(server, name) == ["launch deadline: May", "office city: Porto"]


def test_one_change_costs_three_requests_and_none_costs_none(wire, memory, projection, name):
    memory.add_claim(name, "office", "city", "Ghent")
    projection.synchronize(name)
    wire.paths.clear()
    projection.synchronize(name)
    assert wire.paths == []
    memory.update_claim(name, "office", "city", "Porto")
    assert projection.synchronize(name).updated == 1
    assert len(wire.paths) == 3


def test_what_erasure_leaves_is_what_the_warning_says(server, memory, projection, name):
    marker = secrets.token_hex(12)

    def places():
        server.sql("CHECKPOINT")
        found = subprocess.run(
            ["grep", "-rlF", marker, "data", "home"], cwd=server.folder, capture_output=True
        )
        return {"/".join(path.split("/")[:2]) for path in found.stdout.decode().splitlines()}

    memory.add_claim(name, "door", "code", marker)
    projection.synchronize(name)
    memory.erase(namespace=name)
    (warning,) = projection.synchronize(name).warnings
    assert texts(server, name) == []
    assert places() == {"data/base", "data/pg_wal"}
    assert "VACUUM FULL archival_passages" in warning
    server.sql("VACUUM FULL archival_passages")
    assert places() == {"data/pg_wal"}


def test_without_an_embedding_model_it_says_so_and_leaves_no_archive(client, letta, name):
    with pytest.raises(AdapterError, match="give LettaAdapter `embedding`"):
        LettaAdapter(client).put(name, desks(1))
    assert archives(client, name) == []
    theirs = client.archives.create(name=letta.scope(name)).id
    with pytest.raises(AdapterError, match=f"{theirs} has no embedding model"):
        letta.put(name, desks(1))
    assert archives(client, name) == [theirs]


def test_a_handle_names_one_of_the_servers_models(server, client, embeddings_url, name):
    # The one model that every server lists is hosted, so it is pointed at the local one.
    server.sql(f"UPDATE providers SET base_url = '{embeddings_url}'")
    adapter = LettaAdapter(client, embedding="letta/letta-free")
    archive = client.archives.retrieve(adapter._archive_to_write(name))
    assert archive.embedding_config.embedding_endpoint == embeddings_url
    held = put(adapter, name, desks(1))
    assert adapter.stored(name) == held


def test_the_default_target_holds_no_secret(monkeypatch):
    monkeypatch.delenv("LETTA_API_KEY", raising=False)
    assert LettaAdapter(Letta(base_url="http://me:secret@127.0.0.1:8283/a/")).target == f"letta {LOOPBACK}/a"
    assert LettaAdapter(Letta(base_url=LOOPBACK, api_key="secret")).target is None
    assert LettaAdapter(Letta(base_url=LOOPBACK, default_headers={"user_id": "user-1"})).target is None
    assert LettaAdapter(Letta(base_url=LOOPBACK, api_key="secret"), target="team").target == "team"


@pytest.mark.parametrize(
    ("field", "value"), [("client", AsyncLetta(base_url=LOOPBACK)), ("embedding", 384), ("target", 1)]
)
def test_a_wrong_argument_is_named(field, value):
    with pytest.raises(ValidationError) as caught:
        LettaAdapter(**{"client": Letta(base_url=LOOPBACK), field: value})
    assert caught.value.field == field


def test_a_missing_sdk_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "letta_client", None)
    with pytest.raises(UsageError, match=r"pip install '\.\[letta\]'"):
        LettaAdapter(object())


def test_the_recipe_runs(server, embeddings_url):
    command = [sys.executable, "-m", "integrations.letta.recipe", server.url, embeddings_url]
    output = subprocess.check_output(command, cwd=servers.HERE.parents[1], text=True)
    assert "Letta finds: launch deadline: 2026-04-10" in output
    assert "DISPUTED" in output
    assert "2026-05-01" in output
