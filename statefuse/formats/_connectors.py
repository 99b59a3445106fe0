"""Outside sources as records. Each can be iterated many times, and reads its source anew each time."""

import os
import re
import subprocess
from collections import Counter
from collections.abc import Iterator, Mapping
from inspect import iscoroutinefunction
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from statefuse._extras import needing
from statefuse.errors import DataError, UsageError, ValidationError
from statefuse.formats._arguments import FilePath, printable
from statefuse.formats._json import parse_json
from statefuse.formats._langgraph_keys import claimed_value, name_for, subject_of
from statefuse.formats._memories import Record, read_mem0
from statefuse.values import glimpse, to_datetime, to_micros

_ROWS_AT_ONCE = 2000


class SqlQuery:
    """The rows of a query, as records. It runs in a transaction that is never committed.

    Name the columns as the fields of a claim, or give `columns` or `subject_column` to `import_records`.

    Args:
        url: A SQLAlchemy URL, such as `postgresql://host/crm`, or the path of a SQLite file.
        query: A SELECT. A column called `id` should be a key of its rows.

    Raises:
        DataError: While iterating, the database could not be reached or refused the query.
    """

    def __init__(self, url: FilePath, query: str) -> None:
        import sqlalchemy as sa

        if not isinstance(query, str) or not query.strip():
            raise ValidationError("query", "must be a SELECT statement")
        try:
            text = os.fspath(url)
            address = sa.make_url(text) if "://" in text else sa.URL.create("sqlite", database=text)
        except (TypeError, ValueError, sa.exc.ArgumentError):
            raise ValidationError("url", "must be like postgresql://host/crm, or a SQLite file") from None
        self._name = printable(address.database if "://" not in text else address.set(query={}))
        if address.drivername in ("postgres", "postgresql"):
            address = address.set(drivername="postgresql+psycopg")
        elif address.drivername == "sqlite" and address.database and "uri" not in address.query:
            file = Path(address.database).expanduser().absolute().as_uri()
            address = address.set(database=file).update_query_dict({"uri": "true", "mode": "ro"})
        self._address, self._query = address, query

    def __iter__(self) -> Iterator[Record]:
        import sqlalchemy as sa

        try:
            with needing("postgres"):
                engine = sa.create_engine(self._address, poolclass=sa.NullPool)
            with engine.connect() as connection:
                connection.execution_options(yield_per=_ROWS_AT_ONCE, no_parameters=True)
                rows = connection.exec_driver_sql(self._query)
                columns = list(rows.keys())
                if len(set(columns)) < len(columns):
                    raise ValidationError("query", f"has two columns of one name among {', '.join(columns)}")
                yield from (dict(zip(columns, row, strict=True)) for row in rows)
        except sa.exc.SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise DataError(f"cannot query {self._name}: {cause}") from error


class LangGraphItems:
    """The items of LangGraph's `SqliteStore` or `PostgresStore`, as records. It needs no LangGraph.

    They get the keys under which `StateFuseStore` finds them.

    Args:
        url: The path of the SQLite file, or a `postgresql://` URL.

    Raises:
        DataError: While iterating, the database could not be reached or holds no such store.
    """

    def __init__(self, url: FilePath) -> None:
        self._rows = SqlQuery(url, "SELECT *, CAST(value AS TEXT) AS json FROM store ORDER BY prefix, key")

    def __iter__(self) -> Iterator[Record]:
        for row in self._rows:
            place = f"{row['prefix']}/{row['key']}"
            try:
                value = claimed_value(parse_json(row["json"]))
            except (ValueError, TypeError) as error:
                raise DataError(f"LangGraph's item {place!r} cannot be read: {error}") from None
            times = {key: row[key] for key in ("created_at", "updated_at", "expires_at") if row.get(key)}
            yield {
                "subject": subject_of(tuple(row["prefix"].split("."))),
                "predicate": name_for(row["key"], "key"),
                "value": value,
                "metadata": {key: _in_utc(each) for key, each in times.items()},
                "pointer": f"langgraph:{place}",
            }


def _in_utc(time: object) -> str:
    return to_datetime(to_micros(time, "time")).isoformat()


class Mem0Memories:
    """The memories in a live Mem0 store, as records. Expired ones are included, with their end.

    Args:
        client: A `mem0.Memory`.
        filters: As for its `get_all`, such as `{"user_id": "ana"}`.

    Raises:
        DataError: While iterating, Mem0 raised.
    """

    def __init__(self, client: Any, filters: Mapping[str, Any]) -> None:
        if not hasattr(client, "vector_store") or iscoroutinefunction(getattr(client, "get_all", None)):
            raise ValidationError(
                "client", "must be a mem0.Memory; from others, save what get_all gives as JSON"
            )
        if not isinstance(filters, Mapping) or not filters:
            raise ValidationError("filters", 'must name whose memories to read, like {"user_id": "ana"}')
        self._client, self._filters = client, dict(filters)

    def __iter__(self) -> Iterator[Record]:
        limit = _ROWS_AT_ONCE
        while len((answer := self._get_all(limit))["results"]) >= limit:  # It has no pages.
            limit *= 4
        for record in read_mem0(answer, Counter()):
            yield record | {"pointer": f"mem0:{record['id']}"}

    def _get_all(self, limit: int) -> Any:
        try:
            return self._client.get_all(filters=self._filters, top_k=limit, show_expired=True)
        except Exception as error:
            raise DataError(f"Mem0 could not list its memories: {error}") from error


class GitLog:
    """The commits of a git repository, as records: each is a subject with an author, a date and a message.

    Args:
        path: The repository, or a folder in it.
        revision: What to list, such as `main` or `v1.0..HEAD`.

    Raises:
        DataError: While iterating, git failed.
    """

    def __init__(self, path: FilePath, revision: str = "HEAD") -> None:
        if not isinstance(revision, str) or not re.fullmatch(r"[^-\0][^\0]*", revision):
            raise ValidationError("revision", f"must be like main or v1.0..HEAD, not {glimpse(revision)}")
        self._path, self._revision = os.path.expanduser(path), revision

    def __iter__(self) -> Iterator[Record]:
        options = "-z", "--reverse", "--no-show-signature", "--encoding=UTF-8", "--format=%H%n%at%n%an%n%B"
        with TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
            command = ["git", "-C", self._path, "log", *options, self._revision, "--"]
            try:
                done = subprocess.run(command, stdout=log, stderr=subprocess.PIPE, check=False)
            except OSError as error:
                raise UsageError(f"cannot run git: {error.strerror}; install it") from error
            if done.returncode:
                cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
                raise DataError(f"cannot read the log of {printable(self._path)}: {cause}")
            log.seek(0)
            rest = ""
            while more := log.read(1 << 20):
                *commits, rest = (rest + more).split("\0")
                for commit in commits:
                    name, seconds, author, message = commit.split("\n", 3)
                    date = to_datetime(int(seconds or 0) * 1_000_000).isoformat()
                    about = {"id": name, "subject": name, "pointer": f"git:{name}"}
                    for predicate, value in ("author", author), ("date", date), ("message", message.strip()):
                        yield about | {"predicate": predicate, "value": value}
