"""Turning ops into bytes and back, and checking bytes that came from elsewhere."""

import re
from functools import lru_cache
from hashlib import sha256
from typing import Any

import msgspec

from statefuse.errors import CorruptionError, FormatError, ValidationError
from statefuse.ops._header import (
    BATCH_BYTES,
    FORMAT,
    HASH_BYTES,
    ID_BYTES,
    SALT_BYTES,
    TIME_BYTES,
    Header,
    Link,
    Outcome,
    Role,
)
from statefuse.ops.kinds import (
    CLAIM,
    KINDS,
    RESOLUTION,
    Body,
    kind_of,
)
from statefuse.values import LATEST, MAX_BATCH_OPS, MAX_OP_BYTES, check_name, clean_text, glimpse

MAX_SIGNATURE_BYTES = 256

# What msgspec raises on bytes that are not what we asked it for.
DECODE_ERRORS = (msgspec.DecodeError, RecursionError, UnicodeDecodeError, OverflowError, ValueError)

encode = msgspec.msgpack.Encoder().encode
decode_header = msgspec.msgpack.Decoder(Header).decode

_DECODERS = {name: msgspec.msgpack.Decoder(kind.body).decode for name, kind in KINDS.items()}
_FORMATS = {name: kind.format for name, kind in KINDS.items()}
_OUTCOMES = frozenset(outcome.value for outcome in Outcome)
_ID_TEXT = re.compile(f"[0-9a-f]{{{2 * ID_BYTES}}}")


class Entry(msgspec.Struct, gc=False):
    """An op with its header decoded, as the layers above pass it around.

    `live` says that nothing had replaced or retracted it at the log position that it was read at.
    """

    id: bytes
    header: Header
    header_bytes: bytes
    body: bytes | None
    batch_size: int = 1
    signature: bytes | None = None
    topic: str | None = None
    position: int = 0
    live: bool = True

    def content(self) -> Any:
        """Decode the body afresh. The op must have one, and be of a kind that this version knows."""
        assert self.body is not None
        return _DECODERS[self.header.kind](self.body[SALT_BYTES:])

    def is_readable(self) -> bool:
        """Tell whether `content` works. The body of a lenient kind may be anything."""
        if self.body is None or (kind := KINDS.get(self.header.kind)) is None:
            return False
        if not kind.lenient:
            return True
        try:
            self.content().check()
        except (ValidationError, *DECODE_ERRORS):
            return False
        return self.header.namespace is not None or kind.namespace != "required"

    @property
    def size(self) -> int:
        """The bytes of header and body."""
        return len(self.header_bytes) + len(self.body or b"")


def digest(data: bytes) -> bytes:
    """Return the first 160 bits of SHA-256."""
    return sha256(data).digest()[:HASH_BYTES]


def time_bytes(time: int) -> bytes:
    """Return what the ids of ops at `time` start with."""
    return time.to_bytes(TIME_BYTES, "big")


def id_time(op_id: bytes) -> int:
    """Return the time that an op id or a batch id starts with."""
    return int.from_bytes(op_id[:TIME_BYTES], "big")


def parse_id(text: object, field: str) -> bytes:
    """Read an id as the API shows it."""
    if not isinstance(text, str) or not _ID_TEXT.fullmatch(text):
        raise ValidationError(field, f"{glimpse(text, 70)} is not an op id")
    return bytes.fromhex(text)


def hash_idempotency_key(key: object) -> bytes:
    """Return what the header holds of an idempotency key."""
    if not (text := clean_text(key, "idempotency_key")):
        raise ValidationError("idempotency_key", "must not be empty")
    return digest(text.encode())


def build_op(
    kind: str,
    namespace: str | None,
    replica_id: str,
    time: int,
    batch: bytes,
    salt: bytes,
    content: Body,
    links: tuple[Link, ...] = (),
    idempotency: bytes | None = None,
    outcome: str | None = None,
) -> Entry:
    """Encode a new op from fields that are already clean."""
    body = salt + encode(content)
    body_digest = sha256(body).digest()[:HASH_BYTES]
    format = 1 if kind == CLAIM else max(_FORMATS.get(kind, 1), content.format())
    if outcome and any(role == Role.UNDER for role, _ in links):
        format = 2
    header = Header(
        format, kind, namespace, replica_id, time, batch, idempotency, outcome, links, body_digest
    )
    header_bytes = encode(header)
    if len(header_bytes) + len(body) > MAX_OP_BYTES:
        sizes = {name: len(encode(getattr(content, name))) for name in content.__struct_fields__}
        sizes["links"] = len(header_bytes)
        raise ValidationError(max(sizes, key=sizes.__getitem__), "makes the op larger than 16 MiB")
    op_id = time.to_bytes(TIME_BYTES, "big") + sha256(header_bytes).digest()[:HASH_BYTES]
    topic = None if namespace is None else content.topic(namespace)
    return Entry(op_id, header, header_bytes, body, 1, None, topic)


def authenticate(op_id: bytes, header_bytes: bytes, body: bytes | None) -> Header:
    """Decode a header, once its bytes and the body prove to be the ones that `op_id` names.

    Raises:
        CorruptionError: They are not. A good copy of the op may exist.
        FormatError: They are, but this version cannot read them.
    """
    if sha256(header_bytes).digest()[:HASH_BYTES] != op_id[TIME_BYTES:]:
        raise CorruptionError("the op does not match its id")
    try:
        header = decode_header(header_bytes)
    except DECODE_ERRORS as error:
        raise _format_error(header_bytes, f"the header is malformed: {error}") from None
    if not 0 < header.format <= FORMAT:
        raise _format_error(header_bytes, f"there is no op format {header.format}")
    if header.time != int.from_bytes(op_id[:TIME_BYTES], "big"):
        raise CorruptionError("the op does not match its id")
    if body is not None and sha256(body).digest()[:HASH_BYTES] != header.body_digest:
        raise CorruptionError("the body does not match its digest")
    return header


def _format_error(header_bytes: bytes, otherwise: str) -> FormatError:
    # Every format is an array of at most 15 items that starts with its number.
    if len(header_bytes) > 1 and header_bytes[0] >> 4 == 9 and FORMAT < header_bytes[1] < 128:
        return FormatError(f"the op is in format {header_bytes[1]}; upgrade statefuse to read it")
    return FormatError(otherwise)


def verify(
    op_id: bytes,
    header_bytes: bytes,
    body: bytes | None,
    batch_size: int,
    signature: bytes | None,
    delivered: bool = False,
) -> Entry:
    """Check an op from elsewhere as strictly as a local write.

    A `delivered` op's header was completed here with the digest of its body, so its id proves both.

    Raises:
        CorruptionError: This copy is damaged.
        FormatError, ValidationError: No copy of the op is acceptable.
    """
    if len(header_bytes) + len(body or b"") > MAX_OP_BYTES:
        raise ValidationError("op", "is larger than 16 MiB")
    header = authenticate(op_id, header_bytes, None if delivered else body)
    kind, namespace = header.kind, header.namespace
    if header.time not in _check_shared(
        kind, namespace, header.replica_id, header.outcome, header.batch, batch_size
    ):
        raise ValidationError("time", "is outside its batch, or after the year 9999")
    if header.format < _FORMATS.get(kind, 1):
        raise ValidationError("kind", f"there is no {kind} in op format {header.format}")
    if len(header.body_digest) != HASH_BYTES:
        raise ValidationError("body_digest", f"must be {HASH_BYTES} bytes")
    if header.links or header.idempotency is not None or signature is not None:
        _check_optional(header, signature)
    topic = None
    if body is not None:
        if len(body) < SALT_BYTES:
            raise ValidationError("body", "has no salt")
        if decode := _DECODERS.get(kind):
            try:
                content = decode(body[SALT_BYTES:])
                content.check()
                if content.format() > header.format:
                    raise ValidationError(kind, f"has a body that op format {header.format} cannot hold")
                topic = namespace and content.topic(namespace)
            except ValidationError:
                if not KINDS[kind].lenient:
                    raise
            except DECODE_ERRORS as error:
                if not KINDS[kind].lenient:
                    raise ValidationError(kind, f"has a malformed body: {error}") from None
    return Entry(op_id, header, header_bytes, body, batch_size, signature, topic)


def _check_optional(header: Header, signature: bytes | None) -> None:
    if signature is not None and len(signature) > MAX_SIGNATURE_BYTES:
        raise CorruptionError("the signature is too long")
    if header.idempotency is not None and len(header.idempotency) != HASH_BYTES:
        raise ValidationError("idempotency", f"must be {HASH_BYTES} bytes")
    for _, target in header.links:
        if len(target) != ID_BYTES:
            raise ValidationError("links", "has a target that is not an op id")


@lru_cache(maxsize=256)
def _check_shared(
    kind: str, namespace: str | None, replica_id: str, outcome: str | None, batch: bytes, batch_size: int
) -> range:
    """Check the fields that the ops of a batch have in common, and return the times that they may have."""
    if not 0 < batch_size <= (MAX_BATCH_OPS if batch else 1):
        raise CorruptionError(f"the op cannot be in a batch of {batch_size}")
    if len(batch) not in (0, BATCH_BYTES):
        raise ValidationError("batch", f"must be empty or {BATCH_BYTES} bytes")
    check_name(kind, "kind")
    check_name(replica_id, "replica_id")
    if (entry := kind_of(kind)).namespace == "none":
        if namespace is not None:
            raise ValidationError("namespace", f"must be absent from {kind}")
    elif namespace is not None or (entry.namespace == "required" and not entry.lenient):
        check_name(namespace, "namespace")
    if outcome not in _OUTCOMES if kind == RESOLUTION else outcome is not None:
        raise ValidationError("outcome", f"cannot be {outcome!r:.40} in a {kind}")
    start = id_time(batch)
    return range(start, min(start + MAX_BATCH_OPS, LATEST + 1) if batch else LATEST + 1)
