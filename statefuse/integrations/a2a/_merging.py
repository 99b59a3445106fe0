"""Taking the bundles that a peer sent, within the receiver's limits."""

from collections.abc import Iterable
from functools import partial
from io import SEEK_END

from statefuse.errors import AccessError, CorruptionError, FormatError, TooLargeError, ValidationError
from statefuse.integrations.a2a._parts import MEDIA_TYPE, Sent, bundles_in
from statefuse.log import homes_of
from statefuse.memory import Memory
from statefuse.ops import Op, authenticate
from statefuse.session import session_of
from statefuse.sync import Bundle
from statefuse.trust import Grant, secret_of
from statefuse.writes import SyncReport, clean_namespaces


def merge_artifact(
    memory: Memory,
    received: Sent | Iterable[Sent],
    *,
    namespaces: Iterable[str] | None = None,
    passphrase: str | None = None,
    max_bytes: int = 128 * 1024 * 1024,
) -> SyncReport:
    """Take the ops of every bundle that was received, as `Memory.apply_bundle` does. An error takes none.

    Args:
        received: An artifact, a message, a task or a response, or all the responses of a stream in a list.
        namespaces: Refuse it all if it writes in any other.
        max_bytes: The most that the bundles may hold together, both as sent and once inflated.

    Raises:
        FormatError: It has no bundle, or one that is not raw bytes. A URL is never fetched.
        CorruptionError: A bundle is cut short or altered.
        EncryptionError: The passphrase is wrong or missing, or is given for a plain bundle.
        TooLargeError: It is past `max_bytes`.
        AccessError: It reaches outside `namespaces`.
    """
    session_of(memory)
    session_of(memory).writer.refuse_in_batch("merge_artifact")
    limits, secret = _Limits(memory, clean_namespaces(namespaces), max_bytes), secret_of(None, passphrase)
    if not (bundles := bundles_in(received, "received")):
        raise FormatError(f"what was received holds no statefuse bundle: no part is of type {MEDIA_TYPE}")
    limits.check_size(sum(bundle.file.seek(0, SEEK_END) for bundle in bundles), "as sent")
    return session_of(memory).syncer.apply_bundles(bundles, secret, None, limits.check_page)


class _Limits:
    def __init__(self, memory: Memory, namespaces: list[str] | None, max_bytes: int) -> None:
        if type(max_bytes) is not int or max_bytes < 1:
            raise ValidationError("max_bytes", "must be a whole number of at least 1")
        scope = frozenset(namespaces or ())
        self._grant = None if namespaces is None else Grant(scope, scope, scope, None)
        self._homes = partial(homes_of, memory.store)
        self._max_bytes, self._inflated = max_bytes, 0

    def check_size(self, size: int, form: str) -> None:
        if size > self._max_bytes:
            raise TooLargeError(
                f"what was received is larger than {self._max_bytes:,} bytes {form}; "
                "ask for fewer namespaces or an increment, or raise max_bytes"
            )

    def check_page(self, bundle: Bundle, ops: list[Op]) -> None:
        self._inflated += sum(len(op.header) + len(op.body or b"") + len(op.signature or b"") for op in ops)
        self.check_size(self._inflated, "once inflated")
        if refusal := next(filter(None, map(self._refusal, ops)), None):
            raise AccessError(f"{bundle.name} {refusal}; nothing was merged, so ask for fewer namespaces")

    def _refusal(self, op: Op) -> str | None:
        if self._grant is None:
            return None
        try:
            return self._grant.refusal(authenticate(op.id, op.header, None), self._homes)
        except (CorruptionError, FormatError):  # It could leave the quarantine later, with no one to ask.
            return "holds an op whose namespace cannot be read"
