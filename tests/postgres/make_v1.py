"""Make v1.sql, with the contents of tests/stored/v1: `python -m tests.postgres.make_v1 URL`.

The URL names an empty database. The dump stands for what users have on their servers, so never
run this once format 1 is released.
"""

import re
import subprocess
import sys
from pathlib import Path
from random import Random
from unittest.mock import patch

from statefuse import Memory
from statefuse.stores._postgres import PostgresStore
from tests.stored.make_v1 import clock, peer, write_everything

DUMP = Path(__file__).with_name("v1.sql")


def main(url):
    PostgresStore(url).close()  # Connecting first, as it may draw random bytes of its own.
    random = Random(1)
    random.randbytes(16)  # What a file's log id takes, so that the salts are the same as there.
    with (
        Memory(PostgresStore(url), replica_id="a", clock=clock) as memory,
        patch("os.urandom", random.randbytes),
    ):
        write_everything(memory)
        memory.sync_from(peer())
    command = [
        "pg_dump",
        "--table=statefuse_*",
        "--rows-per-insert=100",
        "--no-owner",
        "--no-privileges",
        url,
    ]
    dump = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    # Only the statements that make the log, for whichever schema is on the search path.
    dump = re.sub(r"^(--|\\|SET |SELECT pg_catalog|$).*\n", "", dump, flags=re.MULTILINE)
    DUMP.write_text(dump.replace(" public.statefuse_", " statefuse_"), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
