"""A quick look at the installation and at a store."""

import platform
import re
import sqlite3
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from shutil import disk_usage
from typing import Literal

import msgspec

from statefuse._version import __version__
from statefuse.errors import StateFuseError, UsageError
from statefuse.log import Backend
from statefuse.ops import ID_BYTES, MAX_DRIFT, Clock, id_time
from statefuse.reads import Configuration, status_of
from statefuse.stores import StorePath, open_store
from statefuse.values import to_datetime

_REQUIREMENT = re.compile(r"""([\w.-]+).*extra == ['"]([\w.-]+)['"]""")
# The extra for each framework's package. Its adapter is the module of the same name.
_FRAMEWORKS = {
    "a2a-sdk": "a2a",
    "agno": "agno",
    "autogen-core": "autogen",
    "crewai": "crewai",
    "dspy": "dspy",
    "haystack-ai": "haystack",
    "langgraph": "langgraph",
    "llama-index-core": "llama-index",
    "openai-agents": "openai-agents",
    "semantic-kernel": "semantic-kernel",
    "weaveflow": "weaveflow",
}
_LARGE_JSONL_OPS = 100_000


class Finding(msgspec.Struct, frozen=True):
    """One thing that `doctor` looked at. A `warning` or `error` says what to do."""

    check: str
    level: Literal["ok", "warning", "error"]
    detail: str


def doctor(
    path: StorePath | None = None, *, key: bytes | None = None, passphrase: str | None = None
) -> list[Finding]:
    """Report on the installed frameworks and extras, and on a store. `Memory.verify` checks each op.

    Args:
        path: A store to look at too.
        key, passphrase: Of an encrypted store.
    """
    versions = f"statefuse {__version__}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    findings = [Finding("versions", "ok", versions), *_frameworks(), *_extras()]
    if path is not None:
        try:
            with open_store(path, create=False, key=key, passphrase=passphrase) as store:
                findings += _store_findings(store)
        except UsageError:
            raise
        except StateFuseError as error:
            findings.append(Finding("store", "error", str(error)))
    return findings


def _frameworks() -> Iterator[Finding]:
    for package, extra in _FRAMEWORKS.items():
        if version := _version(package):
            adapter = f"statefuse.integrations.{extra.replace('-', '_')}"
            yield Finding(f"framework {package}", "ok", f"{version}; adapter {adapter}, extra [{extra}]")


def _extras() -> Iterator[Finding]:
    packages: dict[str, list[str]] = {}
    for requirement in metadata.requires("statefuse") or () if _version("statefuse") else ():
        if match := _REQUIREMENT.match(requirement):
            packages.setdefault(match[2], []).append(match[1])
    for extra, names in sorted(packages.items()):
        missing = [name for name in names if _version(name) is None]
        installed = ", ".join(f"{name} {_version(name)}" for name in names)
        absent = f"not installed; in a checkout, run: pip install '.[{extra}]'"
        yield Finding(f"extra {extra}", "ok", absent if missing else installed)


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _store_findings(store: Backend) -> Iterator[Finding]:
    status = status_of(Configuration(store, None, None, None).reader().view())
    file = Path(store.location)
    size = file.stat().st_size if file.is_file() else 0  # PostgreSQL has no file here.
    counts = f"{status.ops:,} ops, {status.claims:,} active claims, {status.conflicts:,} conflicts to review"
    yield Finding("store", "ok", f"{counts}, {size / 1e6:,.1f} MB" if size else counts)

    newest = store.last_id(b"\xff" * ID_BYTES)
    ahead = newest and id_time(newest) > Clock().now() + MAX_DRIFT and to_datetime(id_time(newest))
    rules = sorted({f"{rule.namespace}/{rule.predicate}" for rule in status.disputed_rules})
    troubles = {
        "files": "; ".join(store.warnings()),
        "quarantine": status.quarantined
        and f"{status.quarantined:,} ops are not admitted; see `statefuse quarantine`",
        "op kinds": status.unknown_ops
        and f"{status.unknown_ops:,} ops are of unknown kinds; upgrade to read them",
        "rules": rules and f"the rules for {', '.join(rules)} disagree; declare them again",
        "clocks": ahead and f"an op is dated {ahead:%Y-%m-%d %H:%M} UTC; check this clock and the peers'",
        "erasure": not store.scrub()
        and "dropped content is still in the files; end long reads of the store, and see that there is room",
        "disk": size
        and disk_usage(file).free < 2 * size
        and "repair, and erasure or compaction that rewrites the file, need twice the store's size free",
        "size": file.suffix == ".jsonl"
        and status.ops > _LARGE_JSONL_OPS
        and "JSONL loads whole; back it up to a .db file",
    }
    for check, trouble in troubles.items():
        yield Finding(check, "warning", trouble) if trouble else Finding(check, "ok", "fine")
