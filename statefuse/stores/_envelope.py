"""The lines of a JSONL store: one checksummed envelope for each commit."""

import re
from codecs import BOM_UTF8
from contextlib import suppress
from hashlib import sha256
from typing import Any

import msgspec

from statefuse.errors import CorruptionError, FormatError
from statefuse.log import Row
from statefuse.ops import DECODE_ERRORS, Op, decode_header
from statefuse.ops.kinds import Micros
from statefuse.trust import Cipher

FORMAT = 2  # Only a line with an op of format 2 says so, to keep out a release that would pass over it.
OPENING = b'{"statefuse":'
# The checksum covers the bytes after it, so checking a line never means re-encoding it.
_START = re.compile(rb'\{"statefuse":(\d{1,9}),(?:"sum":"([0-9a-f]{32})",)?')
_MIDDLE = re.compile(rb'"commit":\d+,"arrived":\d+,"digest":"')


class StoredOp(msgspec.Struct, omit_defaults=True, gc=False):
    """An op in a line. `kind` and `says` are for people; only the bytes are read back."""

    id: str
    kind: str
    says: msgspec.Raw
    header: bytes
    body: bytes | None
    batch_size: int = 1
    signature: bytes | None = None

    def op(self) -> Op:
        """Return the op. Raises `ValueError` if the id is not hexadecimal."""
        return Op(bytes.fromhex(self.id), self.header, self.body, self.batch_size, self.signature)


class Envelope(msgspec.Struct, omit_defaults=True):
    """One commit. `commit` counts from 1, and `digest` is the log's running hash after it."""

    log: str
    commit: int
    arrived: Micros
    digest: str
    ops: list[StoredOp] = []
    stripped: list[str] = []
    scrub: bool = False
    notes: list[tuple[str, bytes, bytes | None]] = []
    # In an encrypted store, the key's record, and the whole envelope sealed in place of the four above.
    key: bytes | None = None
    sealed: bytes | None = None


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Envelope).decode


def stored(row: Row) -> StoredOp:
    """Return a row as a line holds it."""
    record = Op(row.id, row.header, row.body, row.batch_size, row.signature).record
    fields: dict[str, Any] = msgspec.to_builtins(record) or {}
    says = {
        name: value
        for name, value in list(fields.items())[1:]  # The first is the id again.
        if name == "value" or value not in (None, [], {}, {"valid_from": None, "valid_until": None})
    }
    return StoredOp(
        row.id.hex(),
        row.kind,
        msgspec.Raw(_encode(says)),
        row.header,
        row.body,
        row.batch_size,
        row.signature,
    )


def seal(envelope: Envelope, cipher: Cipher | None = None) -> bytes:
    """Return the line for an envelope, with its newline."""
    format = max((decode_header(op.header).format for op in envelope.ops), default=1)
    if cipher:
        outside = envelope.log, envelope.commit, envelope.arrived, envelope.digest
        envelope = Envelope(*outside, key=cipher.record, sealed=cipher.seal(_encode(envelope), b""))
    content = _encode(envelope)[1:]
    # These are line breaks to some editors and to `str.splitlines`.
    for char in "\x85\u2028\u2029":
        content = content.replace(char.encode(), b"\\u%04x" % ord(char))
    return b'%s%d,"sum":"%s",%s\n' % (OPENING, format, _checksum(content), content)


def unseal(line: bytes) -> Envelope:
    """Read a line without its line break.

    Raises:
        FormatError: It is in a newer format.
        CorruptionError: It is not as it was written.
    """
    start = _START.match(line)
    if start and int(start[1]) > FORMAT:
        raise FormatError(f"is in JSONL format {int(start[1])}; upgrade statefuse to read it")
    if not start or int(start[1]) < 1 or start[2] != _checksum(line[start.end() :]):
        raise CorruptionError("does not match its checksum")
    try:
        return _decode(line)
    except DECODE_ERRORS as error:
        raise CorruptionError(f"is malformed ({error})") from None


def decrypted(envelope: Envelope, cipher: Cipher | None) -> Envelope:
    """Return what an envelope from an encrypted store holds. Raises `CorruptionError`."""
    return _decode(cipher.open(envelope.sealed or b"", b"")) if cipher else envelope


def resembles_envelope(line: bytes) -> bool:
    """Tell a line of ours, even a torn or damaged one, from the first line of some other file."""
    text = line.removeprefix(BOM_UTF8).strip()
    torn_early = not line.endswith(b"\n") and OPENING.startswith(text.rstrip(b"\0"))
    return not text or torn_early or text.startswith((OPENING, bytes(8))) or bool(_MIDDLE.search(text))


def is_torn(line: bytes) -> bool:
    """Tell whether a last line with no line break was cut short, and so never acknowledged."""
    # One that is whole JSON is not, as editors drop the last newline, and damage may change it.
    for candidate in (line, line[:-1]):
        with suppress(*DECODE_ERRORS):
            msgspec.json.decode(candidate, type=dict[str, msgspec.Raw])
            return False
    return True


def _checksum(content: bytes) -> bytes:
    return sha256(content).hexdigest()[:32].encode()
