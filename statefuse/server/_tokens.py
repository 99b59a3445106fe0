"""Issued tokens. A store's notes keep their hashes, so all the servers of one log share them."""

import re
import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from hashlib import sha256
from hmac import compare_digest

import msgspec

from statefuse.errors import ValidationError
from statefuse.log import TOKENS, Backend, Commit, notes_in
from statefuse.memory import Memory
from statefuse.ops import DECODE_ERRORS
from statefuse.server._tenants import clean_label
from statefuse.stores import JsonlStore
from statefuse.sync import RIGHTS, Access
from statefuse.values import Duration, Time, clean_name, duration_micros, parse_iso, to_datetime, to_micros
from statefuse.writes import clean_namespaces

METRICS = "metrics"

_RIGHTS = *RIGHTS, METRICS
_VERSION = 2  # It adds expiry and the metrics right. A token with neither is stored as version 1.
_LAST_USE = b"used "  # In a note of its own, so that saving it cannot undo a revocation.
_TOKEN = re.compile(r"(?:[^.]+\.)?sf_([0-9a-f]{12})_[0-9a-f]{64}")


class _Lifetime(msgspec.Struct, frozen=True, kw_only=True):
    expires_at: datetime | None = None
    last_used_at: datetime | None = None


class TokenInfo(_Lifetime, frozen=True):
    """A token without its secret.

    Attributes:
        identity: The replica id that it writes under.
        namespaces: Where its rights hold, or None for everywhere.
        relay: It may also push ops that other replicas wrote.
        expires_at: When it stops working, or None for never.
        last_used_at: Its latest request that a server has saved. They do so once a minute.
    """

    token_id: str
    identity: str
    rights: list[str]
    namespaces: list[str] | None
    relay: bool
    tenant: str | None
    issued_at: datetime
    revoked_at: datetime | None


class IssuedToken(TokenInfo, frozen=True):
    """A new token. `token` is the secret, which is stored nowhere."""

    token: str

    def __repr__(self) -> str:
        return f"<IssuedToken {self.token_id} for {self.identity!r}>"


class _TokenRecord(msgspec.Struct, frozen=True):
    version: int
    digest: bytes
    info: TokenInfo


def now() -> datetime:
    """Return the time by which tokens are issued and expire."""
    return datetime.now(timezone.utc)


def fingerprint(token: str) -> bytes:
    """Hash a token. An issued one has 256 random bits, so the hash need not be slow."""
    return sha256(token.encode()).digest()


def issue_token(
    memory: Memory,
    identity: str,
    *,
    rights: Iterable[str] = ("read", "write"),
    namespaces: Iterable[str] | None = None,
    relay: bool = False,
    tenant: str | None = None,
    expires: Duration | Time | None = None,
) -> IssuedToken:
    """Make a token for the servers of a memory's store. It works at once.

    Args:
        identity: The replica id that it writes under.
        rights: Some of `read`, `write`, `resolve`, `erase` and `metrics`.
        namespaces: Where the rights hold; by default everywhere.
        relay: Let it also push ops that other replicas wrote.
        tenant: The store's name on a server with tenants.
        expires: When it stops working: after a `timedelta`, seconds or text such as `30d`, or at a time.

    Raises:
        ValidationError: A right is unknown, or the time has passed.
    """
    given = list(rights) if isinstance(rights, Iterable) else []
    if not given or not all(right in _RIGHTS for right in given):
        raise ValidationError("rights", f"must be one or more of {', '.join(_RIGHTS)}")
    if (names := clean_namespaces(namespaces)) == []:
        raise ValidationError("namespaces", "must name at least one; leave it out for all")
    if names and METRICS in given:
        raise ValidationError("namespaces", "cannot limit the metrics right, which counts them all")
    if not isinstance(relay, bool):
        raise ValidationError("relay", "must be True or False")
    prefix = "" if tenant is None else f"{clean_label(tenant, 'tenant')}."
    info = TokenInfo(
        secrets.token_hex(6),
        clean_name(identity, "identity"),
        [right for right in _RIGHTS if right in given],
        names and sorted(set(names)),
        relay,
        tenant,
        now(),
        None,
        expires_at=None if expires is None else _expiry(expires),
    )
    token = f"{prefix}sf_{info.token_id}_{secrets.token_hex(32)}"
    # An earlier release must not take a token whose limits it does not know.
    version = _VERSION if info.expires_at or METRICS in given else 1
    _save(memory.store, _TokenRecord(version, fingerprint(token), info))
    return IssuedToken(**msgspec.structs.asdict(info), token=token)


def _expiry(expires: object) -> datetime:
    if isinstance(expires, str) and expires.strip().isdigit() and not parse_iso(expires):
        raise ValidationError("expires", "needs a unit, as in 90s, 8h or 30d, or must be a whole date")
    if not (isinstance(expires, date) or (isinstance(expires, str) and parse_iso(expires))):
        return now() + timedelta(microseconds=duration_micros(expires, "expires"))
    if (time := to_datetime(to_micros(expires, "expires"))) <= now():
        raise ValidationError("expires", "has already passed")
    return time


def list_tokens(memory: Memory) -> list[TokenInfo]:
    """List the tokens, revoked and expired ones too, oldest first."""
    records = filter(None, (_decode(note) for _, note in notes_in(memory.store, TOKENS)))
    return sorted(
        (_with_last_use(memory.store, record.info) for record in records), key=lambda info: info.issued_at
    )


def revoke_token(memory: Memory, token_id: str) -> TokenInfo:
    """End the token with `token_id`, on every server of the store at once. Doing so again changes nothing."""
    record = _load(memory.store, token_id) if isinstance(token_id, str) and token_id.isascii() else None
    if record is None:  # The text is not repeated, as it may be a secret given by mistake.
        raise ValidationError("token_id", "no token has that id; list the tokens to find it")
    info = msgspec.structs.replace(record.info, revoked_at=record.info.revoked_at or now())
    _save(memory.store, msgspec.structs.replace(record, info=info))
    return _with_last_use(memory.store, info)


def access_of(store: Backend, token: str) -> Access | None:
    """Return what a token may do now, or None if it is unknown, expired or revoked."""
    record = _load(store, match[1]) if (match := _TOKEN.fullmatch(token)) else None
    if record is None or not compare_digest(record.digest, fingerprint(token)) or record.info.revoked_at:
        return None
    if (info := record.info).expires_at and info.expires_at <= now():
        return None
    namespaces = None if info.namespaces is None else frozenset(info.namespaces)
    return Access(info.token_id, info.identity, namespaces, frozenset(info.rights), info.relay)


def save_last_uses(store: Backend, times: Mapping[str, datetime]) -> None:
    """Note when some tokens were used, unless another server has noted a later time."""
    if isinstance(store, JsonlStore):  # A write would lock `statefuse token` out of it.
        return
    with store.transaction():
        later = {each: max(time, _last_use(store, each) or time) for each, time in times.items()}
        store.write(
            Commit(
                notes={
                    (TOKENS, _LAST_USE + each.encode()): msgspec.msgpack.encode(later[each]) for each in later
                }
            )
        )


def _last_use(store: Backend, token_id: str) -> datetime | None:
    with suppress(*DECODE_ERRORS):
        return msgspec.msgpack.decode(store.note(TOKENS, _LAST_USE + token_id.encode()) or b"", type=datetime)
    return None


def _with_last_use(store: Backend, info: TokenInfo) -> TokenInfo:
    return msgspec.structs.replace(info, last_used_at=_last_use(store, info.token_id))


def _save(store: Backend, record: _TokenRecord) -> None:
    with store.transaction():
        store.write(Commit(notes={(TOKENS, record.info.token_id.encode()): msgspec.msgpack.encode(record)}))


def _load(store: Backend, token_id: str) -> _TokenRecord | None:
    return _decode(store.note(TOKENS, token_id.encode()) or b"")


def _decode(note: bytes) -> _TokenRecord | None:
    """A record of a later version may hold limits that this one would miss, so it opens nothing."""
    with suppress(*DECODE_ERRORS):
        record = msgspec.msgpack.decode(note, type=_TokenRecord)
        return record if 1 <= record.version <= _VERSION else None
    return None
