"""An Agno agent in a process of its own: agno_turns STORE URL. Each line `USER TEXT` of input is a turn."""

import sys
from uuid import uuid4

from integrations.agno.recipe import assistant
from statefuse import Memory

with Memory.open(sys.argv[1], replica_id="agno") as memory:
    for line in sys.stdin:
        user, text = line.strip().split(" ", 1)
        run = assistant(memory, sys.argv[2]).run(text, user_id=user, session_id=uuid4().hex)
        print("status:", run.status.value, flush=True)
