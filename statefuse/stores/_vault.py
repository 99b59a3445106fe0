"""What an encrypted SQL store writes in place of bodies, topics, notes and checkpoints."""

import msgspec

from statefuse.errors import CorruptionError
from statefuse.log import REPAIR, Commit, Row
from statefuse.ops import SEPARATOR
from statefuse.trust import Cipher


class Vault:
    """Seals what goes into the tables of the store at `location`, and opens what comes out."""

    def __init__(self, cipher: Cipher, location: str) -> None:
        self._cipher = cipher
        self._location = location

    def topic(self, topic: str) -> str:
        """Hash a topic, or the start of one, part by part, so that a subject's keys stay together."""
        namespace, *parts = topic.split(SEPARATOR)
        paths = (SEPARATOR.join([namespace, *parts[: index + 1]]) for index in range(len(parts)))
        return SEPARATOR.join(
            [namespace, *(part and self._cipher.hash(path) for part, path in zip(parts, paths, strict=True))]
        )

    def seal_commit(self, commit: Commit) -> Commit:
        """Return a commit as it is written."""
        rows = [
            row
            if row.body is None
            else row._replace(
                topic=row.topic and self.topic(row.topic), body=self.seal(row.topic or "", row.body, row.id)
            )
            for row in commit.rows
        ]
        notes = {
            place: value if value is None else self.seal(place[0], value, place[1])
            for place, value in commit.notes.items()
        }
        return msgspec.structs.replace(commit, rows=rows, notes=notes)

    def open_row(self, row: Row) -> Row:
        """Return a row as it was given."""
        if row.body is None:
            return row
        topic, body = self.open(row.body, row.id)
        return row._replace(topic=topic or None, body=body)

    def seal(self, name: str, data: bytes, place: bytes) -> bytes:
        """Seal data with the name that it is indexed by, as a hash cannot give that back."""
        return self._cipher.seal(name.encode() + b"\0" + data, place)

    def open(self, sealed: bytes, place: bytes) -> tuple[str, bytes]:
        """Return the name and the data."""
        try:
            name, _, data = self._cipher.open(sealed, place).partition(b"\0")
        except CorruptionError as error:
            raise CorruptionError(
                f"{self._location}: what is stored for {place.hex()} {error}; {REPAIR}"
            ) from None
        return name.decode(), data
