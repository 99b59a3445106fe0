import json

import msgspec
import pytest

from statefuse import Memory, ValidationError
from statefuse.cli._main import run
from statefuse.log._notes import TOKENS
from statefuse.log._rows import Commit
from statefuse.server import issue_token, list_tokens
from statefuse.server._tokens import access_of
from statefuse.sync._access import Access
from tests.server.kit import ROOT, problem


def test_the_command_issues_lists_and_revokes_for_a_running_server(serve, tmp_path, capsys):
    def token(*arguments):
        assert run(["token", path, *arguments]) == 0
        return capsys.readouterr().out

    with Memory.open(path := str(tmp_path / "hub.db")) as memory:
        hub = serve(memory)
        secret = token("issue", "ann", "--rights", "resolve,read", "--namespace", "ours", "--relay").strip()
        (listed,) = json.loads(token("list", "--json"))
        rights = frozenset({"read", "resolve"})
        assert access_of(memory.store, secret) == Access(listed["token_id"], "ann", {"ours"}, rights, True)
        assert "read, resolve, relay" in token("list")
        assert hub.get("/v1/status", secret).status_code == 200
        assert not any(secret[-64:].encode() in file.read_bytes() for file in tmp_path.iterdir())
        token("revoke", listed["token_id"])
        assert problem(hub.get("/v1/status", secret)) == (401, "unauthorized")
        assert list_tokens(memory)[0].revoked_at
        for wrong in ["issue"], ["revoke"], ["revoke", secret], ["list", "x"], ["list", "--relay"]:
            assert run(["token", path, *wrong]) == 2
        assert secret not in capsys.readouterr().err


@pytest.mark.parametrize(
    "options",
    [{"rights": "read"}, {"rights": []}, {"rights": ["admin"]}, {"namespaces": []}, {"namespaces": "ours"}],
)
def test_unclear_rights_are_refused(options):
    with pytest.raises(ValidationError, match=next(iter(options))):
        issue_token(Memory(), "agent", **options)


def test_a_token_of_a_later_version_opens_nothing():
    store, issued = (memory := Memory()).store, issue_token(memory, "agent")
    key = TOKENS, issued.token_id.encode()
    later = msgspec.msgpack.decode(store.note(*key)) | {"version": 3}
    with store.transaction():
        store.write(Commit(notes={key: msgspec.msgpack.encode(later)}))
    assert access_of(store, issued.token) is None
    assert issued.token not in repr(issued)


def test_only_a_bearer_header_with_the_whole_token_counts(hub, serve):
    for header in f"Basic {ROOT}", ROOT, "Bearer", f"Bearer {ROOT[:-1]}", b"Bearer \xff\xfe":
        response = hub.http.get("/v1/status", headers={"Authorization": header})
        assert (problem(response)[0], response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert hub.http.get("/v1/status", headers={"Authorization": f"bearer {ROOT}"}).status_code == 200
    assert serve(token=None).get("/v1/status", None).status_code == 401


def test_tokens_need_no_fastapi_and_serving_names_the_extra(spawn, tmp_path):
    Memory.open(path := str(tmp_path / "hub.db")).close()
    script = f"""
import sys
sys.modules.update(fastapi=None, starlette=None, uvicorn=None)
from statefuse.cli._main import run
print(run(["token", {path!r}, "issue", "ann"]), run(["serve", {path!r}]))
"""
    out, err = spawn("-c", script).communicate()
    assert out.startswith("sf_") and out.endswith("0 1\n")
    assert err.count("\n") == 1 and "pip install '.[server]'" in err
