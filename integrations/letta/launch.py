"""Runs Letta on an empty database, from the server's own environment: launch.py PORT."""

import sys


def refuse_other_hosts(event: str, arguments: tuple) -> None:
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        raise ConnectionError(f"Letta tried to reach {arguments[0]}")


def main(port: int) -> None:
    import nltk
    import sqlalchemy
    import uvicorn
    from letta.orm import Base
    from letta.settings import settings

    # The wheel has no migrations.
    with sqlalchemy.create_engine(settings.letta_pg_uri).begin() as database:
        database.exec_driver_sql("CREATE EXTENSION vector")
        Base.metadata.create_all(database)
    nltk.download = lambda *_, **__: True  # Called at every start, for data that only file uploads need.
    uvicorn.run("letta.server.rest_api.app:app", host="127.0.0.1", port=port, loop="asyncio")


if __name__ == "__main__":
    sys.addaudithook(refuse_other_hosts)
    main(int(sys.argv[1]))
