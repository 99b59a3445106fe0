"""An application's own rules, detectors and guards, and which caches are valid under them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from statefuse.errors import ValidationError
from statefuse.log import Backend
from statefuse.materialize import PredicateRegistry, contents_of, revision_of
from statefuse.ops import ClaimKey, digest, encode
from statefuse.ops.kinds import ClaimKind
from statefuse.reads._reader import Detector, Reader
from statefuse.values import ValidityInterval, clean_optional_text


@dataclass(frozen=True)
class ProposedClaim:
    """A claim that is about to be written, as a guard sees it. `replica_id` is its author."""

    key: ClaimKey
    value: Any
    confidence: float | None
    kind: ClaimKind
    context: dict[str, Any]
    validity: ValidityInterval
    labels: list[str]
    metadata: dict[str, Any]
    replica_id: str

    def replace(self, **changes: Any) -> "ProposedClaim":
        """Return a copy with `changes`. A guard may change all but `key`, `validity` and `replica_id`."""
        return replace(self, **changes)


# It returns None to let a claim through, or a changed one, or raises to refuse it.
Guard = Callable[[ProposedClaim], ProposedClaim | None]


class Configuration:
    """Hands out the reader for the registry and token as they are now."""

    def __init__(
        self,
        store: Backend,
        registry: PredicateRegistry | None,
        detectors: Iterable[Detector] | None,
        token: object,
        guards: Iterable[Guard] | None = None,
    ) -> None:
        if not isinstance(registry, PredicateRegistry | None):
            raise ValidationError("predicate_registry", "must be a PredicateRegistry")
        self._detectors = tuple(detectors) if isinstance(detectors, Iterable) else ()
        if not isinstance(detectors, Iterable | None) or not all(map(callable, self._detectors)):
            raise ValidationError("conflict_detectors", "must be a list of functions")
        self.guards = tuple(guards) if isinstance(guards, Iterable) else ()
        if not isinstance(guards, Iterable | None) or not all(map(callable, self.guards)):
            raise ValidationError("guards", "must be a list of functions")
        self._store = store
        self._registry = registry or PredicateRegistry()
        self._seen_settings: set[object] = set()
        self._token: str | None = None
        self.set_token(token)

    @property
    def token(self) -> str | None:
        """What the application calls this version of its rules."""
        return self._token

    def set_token(self, token: object) -> None:
        """Change the token, and so drop the caches."""
        self._token = clean_optional_text(token, "materialization_config_token")
        self._seen_settings.clear()
        self._renew()

    def on(self, store: Backend) -> "Configuration":
        """Return the same rules and detectors for another store."""
        return Configuration(store, self._registry, self._detectors, self._token, self.guards)

    def reader(self) -> Reader:
        """Return the reader, a new one if the registry has changed."""
        if self._revision != revision_of(self._registry):
            self._renew()
        return self._reader

    def _renew(self) -> None:
        revision = revision_of(self._registry)
        rules, described = contents_of(self._registry)
        settings = encode(described)
        # One function put in another's place looks the same from outside, until the token changes too.
        repeated = settings in self._seen_settings
        self._seen_settings.add(settings)
        config: bytes | None = b""
        if rules:
            config = None if self._token is None or repeated else digest(encode([self._token, settings]))
        self._reader = Reader(self._store, rules, config, self._detectors)
        self._revision = revision
