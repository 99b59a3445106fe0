"""The URL of a PostgreSQL store, taken apart without showing its password."""

import re
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from statefuse.errors import UsageError, ValidationError

_POOL_SIZE = 4

# With any other `@`, part of a password could be taken for a host or a database, and be shown.
_URL = re.compile(r"postgres(?:ql)?://(?:([^@/?:]*)(?::[^@/?]*)?@)?([^@?]*)(?:\?([^@]*))?")
_PLACE_PARAMETERS = "host", "hostaddr", "port", "dbname", "user", "service"

# The URL may say otherwise. With these, a server that has gone silent is noticed in about a minute.
_CONNECTION_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "keepalives_count": 3,
    "fallback_application_name": "statefuse",
}


class Address(NamedTuple):
    """A URL taken apart. Only `parameters` can hold a password."""

    location: str
    schema: str
    pool_size: int
    parameters: dict[str, Any]

    def __repr__(self) -> str:
        return self.location


def driver() -> Any:
    try:
        import psycopg
    except ImportError as error:
        raise UsageError("PostgreSQL needs psycopg; in a checkout, run: pip install '.[postgres]'") from error
    return psycopg


def postgres_location(url: str) -> str:
    """Return the `location` of the store at a URL, without connecting."""
    return parse_url(url).location


def parse_url(url: object) -> Address:
    """Take a URL apart. The driver's complaints quote it, password and all, so none is passed on."""
    psycopg = driver()
    if isinstance(url, str) and "\0" not in url and (match := _URL.fullmatch(url)):
        user, place, query = match.groups("")
        pairs = [(pair.partition("=")[0], pair) for pair in query.split("&") if pair]
        others = "&".join(pair for name, pair in pairs if name not in ("schema", "pool_size"))
        shown = [pair for name, pair in pairs if name in _PLACE_PARAMETERS]
        schema = _schema_of([pair.partition("=")[2] for name, pair in pairs if name == "schema"])
        size = _pool_size_of([pair.partition("=")[2] for name, pair in pairs if name == "pool_size"])
        with suppress(psycopg.Error, UnicodeError):
            parameters = psycopg.conninfo.conninfo_to_dict(f"{url.partition('?')[0]}?{others}")
            if re.fullmatch("[0-9,]*", parameters.get("port", "")):
                shown.append(f"schema={quote(schema, safe='')}")
                location = f"postgresql://{user and user + '@'}{place}?{'&'.join(shown)}"
                return Address(location, schema, size, _CONNECTION_DEFAULTS | parameters)
    raise ValidationError(
        "url",
        "must be like postgresql://USER:PASSWORD@HOST:PORT/DATABASE?schema=NAME, with any other parameters "
        "known to libpq; percent-encode @, /, ?, & and % within a part",
    )


def _schema_of(given: list[str]) -> str:
    if len(given) > 1:
        raise ValidationError("schema", "is given more than once")
    name = unquote(given[0], errors="surrogateescape") if given else "public"
    # The server would cut a longer name short, and two logs could become one.
    if re.search("[\0\ud800-\udfff]", name) or not 0 < len(name.encode()) <= 63:
        raise ValidationError("schema", "must be 1 to 63 bytes of UTF-8, without NUL")
    if name == "$user" or name.startswith("pg_"):
        raise ValidationError("schema", f"PostgreSQL reserves the name {name}; choose another")
    return name


def _pool_size_of(given: list[str]) -> int:
    if given and not re.fullmatch("[1-9][0-9]?", " ".join(given)):
        raise ValidationError("pool_size", "must be one whole number from 1 to 99")
    return int(given[0]) if given else _POOL_SIZE
