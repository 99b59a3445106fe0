"""The checkpoints of a JSONL store, in a file beside it that can be deleted at any time."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from statefuse.errors import CorruptionError
from statefuse.ops import DECODE_ERRORS
from statefuse.stores._memory import apply_rows
from statefuse.trust import Cipher

Checkpoints = dict[str, dict[str, bytes]]

_decode = msgspec.json.Decoder(tuple[str, str, bool, dict[str, bytes | None]]).decode


class Sidecar:
    """Lines of (tag, slot, replace, rows). Checkpoints check themselves, so nothing here is synced.

    The tag says which bodies the log had lost, as that changes the fold and not the running hash.
    """

    def __init__(self, path: Path, cipher: Cipher | None) -> None:
        self._cipher = cipher
        self._path = path
        self._tag = ""
        self._bytes_in_file: int | None = None  # None until this process has written the file whole

    def load(self, tag: str) -> Checkpoints:
        """Return what the file holds, up to the first damage."""
        checkpoints: Checkpoints = {}
        with suppress(OSError, CorruptionError, *DECODE_ERRORS), self._path.open("rb") as file:
            for line in file:
                saved_tag, slot, replace, rows = _decode(
                    self._cipher.open(b64decode(line), b"") if self._cipher else line
                )
                if saved_tag != tag:
                    return {}
                apply_rows(checkpoints, slot, rows, replace=replace)
        return checkpoints

    def save(
        self, tag: str, checkpoints: Checkpoints, slot: str, rows: Mapping[str, bytes | None], replace: bool
    ) -> None:
        """Append a change that `checkpoints` already holds, or start afresh if most lines are stale."""
        needed = sum(map(_size, checkpoints.values()))
        written, self._bytes_in_file = self._bytes_in_file, None
        with suppress(OSError):
            if written is None or tag != self._tag or written > 2 * needed + 100_000:
                changes = [(tag, name, True, saved) for name, saved in checkpoints.items()]
                self._path.write_bytes(b"".join(map(self._line, changes)))
                self._bytes_in_file, self._tag = needed, tag
            else:
                with self._path.open("ab") as file:
                    file.write(self._line((tag, slot, replace, dict(rows))))
                self._bytes_in_file = written + _size(rows)

    def _line(self, change: object) -> bytes:
        text = msgspec.json.encode(change)
        return (b64encode(self._cipher.seal(text, b"")) if self._cipher else text) + b"\n"

    def remove(self) -> None:
        """Delete the file."""
        self._path.unlink(missing_ok=True)
        self._bytes_in_file = None


def _size(rows: Mapping[str, bytes | None]) -> int:
    return 100 * len(rows) + len(rows.get("") or b"")  # Only a head can be large.
