import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import s3fs
from aiobotocore.client import AioBaseClient

from integrations.processes import process_on
from statefuse import Folder, Memory, PeerUnavailableError, StoreNotFoundError

WEED = f"{sys.prefix}-servers/bin/weed"
PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]


@pytest.fixture(scope="module")
def s3(tmp_path_factory, loopback_only):
    """A client of a server that has the bucket `team`, and that the environment names."""
    home = tmp_path_factory.mktemp("s3")
    with ExitStack() as stack:  # All are held at once, so that they differ.
        ports = {
            n: stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for n in PORTS
        }
    keys = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": os.urandom(16).hex()}
    options = (
        "server -s3 -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.ip.bind=127.0.0.1 -s3.port.iceberg=0"
        " -master.peers=none -master.telemetry=false -master.volumeSizeLimitMB=16 -volume.max=32"
        " -volume.minFreeSpace=0 -volume.preStopSeconds=0"
    )
    command = [WEED, *options.split(), *(f"-{name}={port}" for name, port in ports.items())]
    settings = keys | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    with (
        process_on(command, ports["s3.port"], home / "weed.log", signal.SIGKILL, cwd=home, env=keys),
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in settings.items():
            patch.setenv(name, value)
        client, deadline = (
            s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False),
            time.time() + 120,
        )
        while True:  # It listens before it has a volume to write to.
            try:
                client.makedirs("team", exist_ok=True)
                client.pipe_file("team/ready", bytes(4096))
                break
            except OSError:
                if time.time() > deadline:
                    raise
                time.sleep(0.2)
        yield client


def digests(*memories):
    return {memory.status().digest for memory in memories}


def test_two_replicas_see_one_dispute_and_an_erasure_replaces_the_object(s3):
    a, b, url = Memory(), Memory(), "s3://team/dispute"
    a.add_claim("n", "launch", "deadline", "April")
    b.add_claim("n", "launch", "deadline", "May")
    assert [len(each.sync(url).new_conflicts) for each in (a, b, a)] == [0, 1, 1]
    assert len(before := set(s3.ls(url))) == 2
    b.erase(namespace="n", subject="launch")
    b.sync(url)
    assert before.isdisjoint(s3.ls(url))
    (new := Memory()).sync_from(url)
    assert a.sync(url).sent == 0 and len(digests(a, b, new)) == 1


def test_an_idle_sync_only_lists(s3, monkeypatch):
    (memory := Memory()).add_claim("n", "s", "p", 1)
    memory.sync("s3://team/idle")
    calls, call = [], AioBaseClient._make_api_call
    monkeypatch.setattr(
        AioBaseClient, "_make_api_call", lambda *given: calls.append(given[1]) or call(*given)
    )
    memory.sync("s3://team/idle")
    assert calls == ["ListObjectsV2"]


def test_writers_that_pack_at_once_lose_nothing(s3, monkeypatch):
    monkeypatch.setattr("statefuse.sync._folder_sync.PACK_FILES", 4)
    monkeypatch.setattr("statefuse.trust._cipher.SCRYPT_COST", 4)
    memories, folder = [Memory() for _ in range(3)], Folder("s3://team/packs", passphrase="a long phrase")

    def write(memory):
        for number in range(8):
            memory.add_claim("n", memory.replica_id, f"p{number}", number)
            memory.sync(folder)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, memories))
    new = Memory()
    assert new.sync_from(folder).applied == 24
    for memory in memories:
        memory.sync(folder)
    assert len(digests(new, *memories)) == 1
    before = set(s3.ls(folder.url))
    write(new)
    assert len(s3.ls(folder.url)) < len(before) + 8
    assert Memory().sync_from(folder).applied == 32


def test_a_wrong_bucket_or_key_is_an_error(s3):
    (memory := Memory()).add_claim("n", "s", "p", 1)
    with pytest.raises((StoreNotFoundError, PeerUnavailableError), match="s3://taem/memory"):
        memory.sync("s3://taem/memory")
    assert not s3.exists("taem")
    with pytest.raises(PeerUnavailableError):
        memory.sync(Folder("s3://team/keys", storage_options={"key": "tester", "secret": "wrong"}))


def test_the_command_clones_from_a_bucket(s3, tmp_path):
    (memory := Memory()).add_claim("n", "s", "p", 1)
    memory.sync("s3://team/command")
    command = [sys.executable, "-m", "statefuse", "clone", "s3://team/command", tmp_path / "a.db", "--json"]
    assert json.loads(subprocess.check_output(command))["applied"] == 1
