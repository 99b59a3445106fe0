import json
from base64 import b64encode
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import msgpack
import pytest
from hypothesis import given
from hypothesis import strategies as st

from statefuse import DataError, Memory, StateFuseError, repair
from tests.durability.garbling import (
    anything,
    check_usable,
    edited,
    edits,
    integers,
    nested,
    scalars,
    write_every_kind,
)
from tests.sync.peers import ids
from tests.upkeep.looking import picture

json_values = nested(scalars)
encoded = (st.binary(max_size=30) | anything.map(msgpack.packb)).map(lambda data: b64encode(data).decode())
note_keys = st.just(b64encode(b"name").decode()) | encoded
notes = st.lists(
    st.tuples(st.sampled_from(["cursor", "quarantine", "replica", "?"]), note_keys, encoded), max_size=2
)


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    """The bytes of a good file, and a replica with the same ops."""
    path = tmp_path_factory.mktemp("good") / "good.jsonl"
    with write_every_kind(Memory.open(path)) as memory:
        (peer := Memory()).sync_from(memory)
    return path.read_bytes(), peer


@contextmanager
def file_of(content):
    with TemporaryDirectory() as folder, patch("os.fsync"):
        (path := Path(folder) / "fuzzed.jsonl").write_bytes(content)
        yield path


def sealed(fields):
    rest = json.dumps({name: fields[name] for name in list(fields)[2:]}, separators=(",", ":"))[1:].encode()
    return b'{"statefuse":1,"sum":"%s",%s\n' % (sha256(rest).hexdigest()[:32].encode(), rest)


def test_these_tests_seal_a_line_as_the_store_does(good):
    content, _ = good
    assert b"".join(sealed(json.loads(line)) for line in content.splitlines()) == content


@given(changes=edits)
def test_a_file_with_changed_bytes_is_refused_or_is_a_start_of_the_log(good, changes):
    content, peer = good
    with file_of(edited(content, changes)) as path, suppress(DataError), Memory.open(path) as memory:
        ops = list(memory.ops())
        assert ops == list(peer.ops())[: len(ops)]
        memory.sync_from(peer)
        assert picture(memory) == picture(peer)


@given(changes=edits)
def test_a_forced_repair_and_a_sync_bring_back_any_file_that_is_still_ours(good, changes):
    content, peer = good
    with file_of(damaged := edited(content, changes)) as path:
        try:
            repair(path, [peer], force=True)
        except DataError:
            assert path.read_bytes() == damaged
            assert content.splitlines()[-1] not in damaged
            return
        with Memory.open(path) as memory:
            memory.sync_from(peer)
            assert picture(memory) == picture(peer)
            assert memory.verify().problems == []


@given(data=st.data())
def test_an_ill_formed_line_with_a_good_checksum_is_refused_or_harmless(good, data):
    content, peer = good
    lines = [json.loads(line) for line in content.splitlines()]
    line = data.draw(st.sampled_from(lines))
    target = data.draw(st.sampled_from([line, line, *line.get("ops", [])]))
    fitting = {
        "arrived": integers,
        "commit": integers,
        "batch_size": integers,
        "notes": notes,
        "stripped": st.lists(st.sampled_from(sorted(ids(peer))), min_size=1, max_size=2),
        "header": encoded,
        "body": st.none() | encoded,
        "signature": encoded,
    }
    extra = ["stripped", "scrub", "notes"] if target is line else ["batch_size", "signature"]
    field = data.draw(
        st.sampled_from([name for name in [*target, *extra] if name not in ("statefuse", "sum")])
    )
    target[field] = data.draw(
        fitting[field] if field in fitting and data.draw(st.booleans()) else json_values
    )

    with file_of(b"".join(map(sealed, lines))) as path:
        with suppress(StateFuseError), Memory.open(path) as memory:
            check_usable(memory)
            memory.verify()
            memory.backup(path.with_name("backup.db"))
        repair(path, [peer], force=True)
        with Memory.open(path) as memory:
            memory.sync_from(peer)
            assert memory.verify().problems == []
            assert memory.get("n", "launch", "date") == peer.get("n", "launch", "date")
            check_usable(memory)
