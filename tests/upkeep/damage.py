"""A small store with a history, and ways to damage its file."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

from statefuse import Memory

CITY = "n", "ana", "city"
PHONE = "n", "ana", "phone"
PAGE = 4096


def build(path, filler=0):
    """Write a closed store, one op to a commit, and return its `ops` and a `peer` that has them.

    1 says Porto, 2 replaces it with Ghent, 3 is a phone number, 4 retracts it, and 5 is a pet.
    """
    with Memory.open(path, replica_id="a") as memory:
        memory.store._skip_syncs()
        memory.add_claim(*CITY, "Porto")
        memory.update_claim(*CITY, "Ghent")
        memory.retract_claim(memory.add_claim(*PHONE, "555-0100"), reason="wrong number")
        memory.add_claim("n", "ana", "pet", "cat", idempotency_key="pet")
        with memory.batch():
            for index in range(filler):
                memory.add_claim("n", f"s{index // 2}", "p", index)
        memory.status()
        return SimpleNamespace(path=path, ops=list(memory.ops()), peer=copy_of(memory))


def copy_of(memory):
    (peer := Memory()).sync_from(memory)
    return peer


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def pages_of(path, name):
    """Return the numbers of the pages that hold a table or an index: its root, then those below."""
    with closing(sqlite3.connect(path)) as connection:
        ((root,),) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [name])
    page = path.read_bytes()[(root - 1) * PAGE :][:PAGE]
    cells = int.from_bytes(page[3:5], "big") if page[0] in (2, 5) else 0
    starts = (int.from_bytes(page[12 + 2 * cell :][:2], "big") for cell in range(cells))
    return [root, *(int.from_bytes(page[start : start + 4], "big") for start in starts)]


def overwrite(path, at, data):
    with path.open("rb+") as file:
        file.seek(at)
        file.write(data)


def zero_page(path, number):
    overwrite(path, (number - 1) * PAGE, bytes(PAGE))


def replace_bytes(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


def change_lines(path, change):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(change(lines)))


def _set(assignments, position):
    return f"UPDATE statefuse_ops SET {assignments} WHERE position = {position}"


# Each is the SQL, and what `verify` must say. These leave every op's own bytes intact.
INDEX_DAMAGE = {
    "running hash": (_set("digest = zeroblob(20)", 2), "op 2 .* running hash"),
    "key": (_set("topic = 'n' || char(31) || 'bo' || char(31) || 'city'", 2), "op 2 .* indexed wrongly"),
    "kind": (_set("kind = 'source'", 5), "op 5 .* indexed wrongly"),
    "idempotency hash": (_set("idempotency = NULL", 5), "op 5 .* indexed wrongly"),
    "revived claim": (_set("ended_at = 1 << 62", 3), "op 3 .* retracted"),
    "silenced claim": (_set("ended_at = 5", 2), "op 2 .* retracted"),
    "lost link": ("DELETE FROM statefuse_links WHERE position = 4", "index of links"),
    "stray link": ("INSERT INTO statefuse_links VALUES (zeroblob(28), 'claim', 1)", "index of links"),
    "column type": (_set("ended_at = 'soon'", 2), "wrong type|op 2"),
    "quarantine": (
        "INSERT INTO statefuse_notes VALUES ('quarantine', x'01', x'c1')",
        "quarantine is damaged",
    ),
}
# These take something away that only another copy has.
OP_DAMAGE = {
    "body": (_set("body = zeroblob(40)", 2), "op 2 .* body does not match"),
    "header": (_set("header = x'00'", 4), "op 4 .* does not match its id"),
    "no body": (_set("body = NULL", 2), "op 2 "),
    "no body or key": (_set("body = NULL, topic = NULL", 2), "op 2 .* lost its body"),
    "deleted retraction": ("DELETE FROM statefuse_ops WHERE position = 4", "ops 4 to 4 are missing"),
}
