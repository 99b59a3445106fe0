"""What the bearer of a token may see and write. The JSON API and the sync protocol both ask here."""

from collections.abc import Collection

import msgspec

from statefuse.errors import AccessError
from statefuse.log import SUPPLIED, Backend, Notes
from statefuse.ops import digest
from statefuse.sync._filtering import visible
from statefuse.trust import NOWHERE, Grant, covers

RIGHTS = ("read", "write", "resolve", "erase")


class Access(msgspec.Struct, frozen=True):
    """One token.

    Attributes:
        identity: The replica id that it writes under.
        namespaces: Where its rights hold, or None for everywhere.
        relay: It may also push ops that other replicas wrote.
    """

    token_id: str
    identity: str
    namespaces: frozenset[str] | None
    rights: frozenset[str]
    relay: bool

    def require(self, right: str, namespace: str | None = None) -> None:
        """Raise `AccessError` unless the token has a right, in a namespace or anywhere."""
        if right not in self.rights:
            raise AccessError(f"this token may not {right if right in RIGHTS else 'read ' + right}")
        if namespace is not None and not covers(self.namespaces, namespace):
            raise AccessError(f"this token may not {right} in {namespace!r}")

    @property
    def label(self) -> str:
        """What the quarantine knows the bearer by."""
        return f"token {self.token_id} ({self.identity})"

    @property
    def may_push(self) -> bool:
        """Whether the token has a right to any kind of op."""
        return any(right in self.rights for right in RIGHTS if right != "read")

    def require_push(self) -> None:
        """Raise `AccessError` if the token may only read."""
        if not self.may_push:
            self.require("write")

    def readable(self, asked: Collection[str] | None) -> list[str] | None:
        """Return the filter of a pull, by default the token's own, or raise `AccessError`."""
        self.require("read")
        names = self.namespaces if asked is None else asked
        for namespace in filter(None, names or ()):
            self.require("read", namespace)
        return None if names is None else sorted(names)

    def own_key(self, key: bytes) -> bytes:
        """Return where the bearer's bookmark is kept, out of other tokens' reach."""
        return digest(self.token_id.encode() + b"\0" + key)

    def known(self, store: Backend, ids: Collection[bytes]) -> set[bytes]:
        """Return those of `ids` that are held and that the bearer may know of, and so link to.

        Citing evidence makes it visible, so knowing its id must not be enough to cite it.
        """
        if self.namespaces is None:
            return set(store.positions(ids))
        seen = visible(store, ids, self.namespaces)
        supplied = [
            each for each in ids if each not in seen and store.note(SUPPLIED, self._key(each)) is not None
        ]
        return seen | store.positions(supplied).keys()

    def supplying(self, ids: Collection[bytes]) -> Notes:
        """Return the notes which record that the bearer brought some sources or evidence."""
        return {} if self.namespaces is None else {(SUPPLIED, self._key(each)): b"\1" for each in ids}

    def _key(self, op_id: bytes) -> bytes:
        return digest(msgspec.msgpack.encode([self.identity, sorted(self.namespaces or ())]))[:12] + op_id

    def grant(self) -> Grant:
        """Return what the token may push."""
        write, resolve, erase = (self.namespaces if right in self.rights else NOWHERE for right in RIGHTS[1:])
        return Grant(write, resolve, erase, None if self.relay else frozenset({self.identity}))
