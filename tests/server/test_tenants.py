from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

import pytest

from statefuse import Memory, ValidationError
from statefuse.server import Tenant
from statefuse.server._tenants import load_tenants
from tests.server.kit import KEY, ROOT, bearer, problem


def test_the_token_picks_the_log(serve):
    acme, other = Memory(), Memory()
    hub = serve({"acme": Tenant(acme), "other": Tenant(other)})
    hub.write("/v1/claims", f"acme.{ROOT}", **KEY, value=1)
    assert (acme.status().ops, other.status().ops) == (1, 0)
    for token in ROOT, f"nobody.{ROOT}", "acme.", "acme":
        assert problem(hub.get("/v1/status", token)) == (401, "unauthorized")


@pytest.mark.parametrize("region", ["us", None])
def test_a_tenant_of_another_region_is_refused_and_never_opened(serve, region):
    opened = []
    hub = serve({"acme": Tenant(lambda: opened.append(1), "eu")}, region=region)
    assert problem(hub.get("/v1/status", f"acme.{ROOT}")) == (403, "wrong_region")
    assert hub.get("/readyz").status_code == 200 and not opened


def test_a_request_may_insist_on_a_region(serve):
    def status(hub, region):
        return hub.http.get("/v1/status", headers=bearer(ROOT) | {"Statefuse-Region": region}).status_code

    in_eu, nowhere = serve(region="eu"), serve()
    assert [status(in_eu, "EU"), status(in_eu, "us"), status(nowhere, "eu")] == [200, 403, 403]


def test_a_store_that_is_away_fails_alone_and_recovers(serve, tmp_path, caplog):
    late = partial(Memory.open, tmp_path / "late.db", create=False)
    hub = serve({"acme": Tenant(Memory()), "late": Tenant(late)})
    for response in hub.get("/readyz", None), hub.get("/v1/status", f"late.{ROOT}"):
        assert problem(response) == (503, "unavailable") and response.headers["Retry-After"]
        assert "late.db" not in response.text
    assert caplog.text.count("late.db") == 1 and not list(tmp_path.iterdir())
    assert hub.get("/v1/status", f"acme.{ROOT}").status_code == hub.get("/healthz", None).status_code == 200
    Memory.open(tmp_path / "late.db").close()
    assert hub.get("/readyz", None).json() == {"status": "ok"}
    assert hub.get("/v1/status", f"late.{ROOT}").json()["ops"] == 0


def test_a_store_that_hangs_holds_up_no_other(serve):
    back = Event()
    hub = serve({"acme": Tenant(Memory()), "slow": Tenant(lambda: back.wait(60) and Memory())})
    with ThreadPoolExecutor(50) as pool:
        stuck = [pool.submit(hub.get, "/v1/status", f"slow.{ROOT}") for _ in range(50)]
        for value in range(20):
            hub.write("/v1/claims", f"acme.{ROOT}", **KEY, value=value)
        assert not any(each.done() for each in stuck)
        back.set()
        assert {each.result().status_code for each in stuck} == {200}


def test_an_open_store_that_fails_is_not_ready_until_it_is_back(serve, tmp_path):
    with Memory.open(path := tmp_path / "hub.jsonl") as memory:
        hub = serve(memory)
        moved = path.rename(tmp_path / "away")
        for route in "/readyz", "/v1/status", "/v1/events":
            assert problem(response := hub.get(route)) == (503, "unavailable")
            assert "hub.jsonl" not in response.text
        moved.rename(path)
        assert hub.get("/readyz").status_code == 200


def test_a_config_names_stores_from_its_own_folder(tmp_path):
    text = '[tenants.acme]\r\nstore = "a.db"\r\nregion = "eu"\r\n[tenants.b]\r\nstore = "postgresql:///db"'
    (tmp_path / "tenants.toml").write_text(text, encoding="utf-8-sig")
    tenants = load_tenants(str(tmp_path / "tenants.toml"), str)
    assert {name: (each.memory(), each.region) for name, each in tenants.items()} == {
        "acme": (str(tmp_path.resolve() / "a.db"), "eu"),
        "b": ("postgresql:///db", None),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no tenant"),
        ("[tenants.a", "tenants.toml"),
        ('[tenants.a]\nstore = "a.db"\nregoin = "eu"', "regoin"),
        ('[tenants.a]\nregion = "eu"', "store"),
        ('[tenants."a.b"]\nstore = "a.db"', "lower-case"),
        ('[tenants.a]\nstore = "a.db"\nregion = ""', "region"),
        ('[tenants.a]\nstore = "a.txt"', "must end in"),
        ('[tenants.a]\nstore = "c:\\new.db"', "single quotes"),
        ('[tenants.a]\nstore = "a.db"\n[tenants.b]\nstore = "./a.db"', "also that of a"),
    ],
)
def test_a_mistake_in_a_config_is_named(tmp_path, text, cause):
    (tmp_path / "tenants.toml").write_text(text)
    with pytest.raises(ValidationError, match=cause):
        load_tenants(str(tmp_path / "tenants.toml"), str)
