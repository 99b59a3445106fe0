"""One simulated machine: a store that can be restarted, backed up, restored and copied."""

import shutil
from datetime import datetime, timedelta, timezone
from itertools import count

from statefuse import Memory

_START = datetime(2030, 1, 1, tzinfo=timezone.utc)


class Replica:
    """`path` is None for one in memory. `held` is the ids that it had when last looked at.

    A device `follows` some namespaces, and writes and syncs only those.
    """

    parent = None

    def __init__(self, name, path, skew_seconds, follows=None):
        self.follows = follows
        self.branch = None
        self.name = name
        self.path = path
        self.held = set()
        self.backups = []
        self._times = (_START + timedelta(seconds=skew_seconds, milliseconds=tick) for tick in count())
        self._open()

    def _open(self):
        options = {"replica_id": self.name, "clock": self._times.__next__}
        self.memory = Memory.open(self.path, **options) if self.path else Memory(**options)
        if self.path:
            self.memory.store._skip_syncs()  # The machine never loses power here, only the process.
        if self.branch and not self.memory.branches():  # A backup from before it was restored.
            self.branch = None
        elif self.memory.branches():
            self.branch = self.branch or Branch(self)
            self.branch.memory = self.memory.branch("trial")

    def logs(self):
        return [self, self.branch] if self.branch else [self]

    def restart(self, *, crashed):
        (self.memory.store if crashed else self.memory).close()
        self._open()

    def back_up(self):
        folder = self.path.parent / "backups"
        self.memory.backup(path := folder / f"{len(self.backups)}-{self.path.name}")
        self.backups.append(path)

    def restore(self, backup):
        self.memory.close()
        shutil.copyfile(backup, self.path)
        self._open()

    def copy_file_to(self, path):
        self.memory.close()
        shutil.copyfile(self.path, path)
        self._open()


class Branch:
    """A replica's one branch, which shares its files and its crashes."""

    def __init__(self, parent, at=None):
        self.parent, self.path, self.follows = parent, parent.path, parent.follows
        self.name = f"{parent.name}#trial"
        self.memory = parent.memory.branch("trial", at=at)
        self.held = set()

    def logs(self):
        return [self]
