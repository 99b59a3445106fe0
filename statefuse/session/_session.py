"""Who acts: an identity, with its rights, namespaces, policy and clock."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from copy import copy
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from statefuse.access import PolicySource, policy_of
from statefuse.errors import ValidationError
from statefuse.log import Snapshot
from statefuse.materialize import EVERYWHERE, Answer, context_of
from statefuse.ops import Clock, topic_key
from statefuse.reads import Reader
from statefuse.session._points import Point, position_of
from statefuse.session._principal import Principal
from statefuse.session._read_view import ReadView
from statefuse.session._write_rules import WriteRules
from statefuse.stores import OpStore
from statefuse.sync import Access
from statefuse.trust import SigningKey
from statefuse.values import Time, clean_mapping, clean_name, to_micros
from statefuse.writes import Draft, Syncer, Writer

P = ParamSpec("P")
T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
H = TypeVar("H", bound="SessionHolder")


class Session:
    """One caller at work on one replica. The owner's has every right and no policy.

    Attributes:
        caller: The rights, namespaces and policy that `view`, `write` and `transaction` apply.
        workers: The threads to end when the replica is closed.
    """

    def __init__(self, store: OpStore, clock: Clock, writer: Writer, caller: Principal | None = None) -> None:
        self.store = store
        self.clock = clock
        self.writer = writer
        self.caller = caller or Principal(store)
        self.workers: list[Any] = []

    @property
    def reader(self) -> Reader:
        """The caches and the conflict index, which all of the replica's sessions share."""
        return self.writer.configuration.reader()

    @property
    def syncer(self) -> Syncer:
        """What syncs the replica, as its owner."""
        return Syncer(self.store, self.clock, self.writer.configuration, self.writer)

    def acting(
        self,
        access: Access | None = None,
        *,
        policy: PolicySource = None,
        name: str | None = None,
        signing_key: SigningKey | None = None,
    ) -> "Session":
        """Return a session that may do less. It is cheap to make, and keeps the limits that it is not given.

        Args:
            access: A token's identity, rights and namespaces.
            name: What the policy knows the caller by. By default, its identity.
            signing_key: Signs what is written under `access`.
        """
        writer = self.writer.named(access.identity, signing_key) if access else self.writer
        known_as = clean_name(name, "caller") if name is not None else None if access else self.caller.name
        twin = copy(self)
        twin.caller = Principal(
            self.store,
            access or self.caller.access,
            policy_of(policy) or self.caller.policy,
            known_as or writer.replica_id,
        )
        twin.writer = writer.under(
            None if twin.caller.is_owner else WriteRules(twin.caller, writer.replica_id)
        )
        return twin

    def on(self, store: OpStore) -> "Session":
        """Return the same caller's session on a branch of the store."""
        branch = Session(store, self.clock, self.writer.on(store), self.caller.on(store))
        return branch if self.caller.is_owner else branch.acting()

    def view(
        self,
        as_of: Point | None = None,
        *start: str,
        valid_at: Time | None = None,
        context: Mapping[str, Any] | None = None,
        pending: bool = False,
        whole: bool = True,
    ) -> ReadView:
        """Pin the log, for any number of reads.

        Args:
            as_of: An earlier point, at which all under the `start` of a key must still be readable.
            valid_at: The time at which answers are read; by default now.
            pending: Also show the writes of the caller's open batch, except in lists of conflicts.
            whole: False reads an earlier point even if a compaction has dropped some of it.

        Raises:
            CompactedError: A compaction has dropped a claim that the earlier point needs.
        """
        time = self.clock.now() if valid_at is None else to_micros(valid_at, "valid_at")
        where = EVERYWHERE if context is None else context_of(clean_mapping(context, "context"))
        if (position := self.position(as_of, *start, whole=whole)) is not None:
            log = Snapshot(self.store, position)
        else:
            log = self.writer.log() if pending else Snapshot(self.store, self.store.head().position)
        return ReadView(self.reader, self.caller, log, time, where)

    def position(self, as_of: Point | None, *start: str, whole: bool = True) -> int | None:
        """Return the position of a point. The arguments, and the error, are those of `view`."""
        if as_of is None:
            return None
        position = position_of(self.store, as_of, "as_of")
        if whole:
            self.reader.past.check(position, *start)
        return position

    def get(
        self, topic: str, valid_at: Time | None, context: Mapping[str, Any] | None, as_of: Point | None
    ) -> Answer:
        """Read one key. A plain read, which must be quick, goes through a cache."""
        if as_of is None and not self.writer.draft():
            time = self.clock.now() if valid_at is None else to_micros(valid_at, "valid_at")
            where = EVERYWHERE if context is None else context_of(clean_mapping(context, "context"))
            answer = self.writer.configuration.reader().answers.get(topic, time, where)
            if (caller := self.caller).is_owner:
                return answer
            caller.require("read", answer.key.namespace)
            # A derivation can rest on another namespace, and must not tell what became of the claims there.
            if caller.namespaces is None or not answer.unsupported:
                with caller.screen() as screen:
                    return screen.answer(answer)
        with self.view(as_of, *topic_key(topic), valid_at=valid_at, context=context, pending=True) as view:
            answer = view.get(topic)
        if answer.unsupported:  # In the past, an input may only seem to have fallen.
            self.position(as_of)
        return answer

    def write(self, write: Callable[Concatenate[Draft, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a write of one op in a transaction, or in the caller's open batch."""
        return self.writer.run(write, *args, **kwargs)

    def transaction(self) -> AbstractContextManager[Draft]:
        """Write several ops, all or none. Other writers wait, unless this joins the caller's open batch."""
        return self.writer.together()


class SessionHolder:
    """The base of `Memory`, through which features reach its session."""

    _session: Session


def whole_log(method: F) -> F:
    """Mark a call of `Memory` that cannot be scoped or screened, so is refused to a caller with limits."""

    @wraps(method)
    def guarded(memory: SessionHolder, /, *args: Any, **kwargs: Any) -> Any:
        memory._session.caller.require_whole_log(f"call {method.__name__}")
        return method(memory, *args, **kwargs)

    return cast(F, guarded)


def session_of(memory: SessionHolder) -> Session:
    """Return the session of a memory that a caller passed.

    Raises:
        ValidationError: It is not a `Memory`.
    """
    if not isinstance(memory, SessionHolder):
        kind = type(memory)
        remedy = "pass its .memory" if kind.__name__ == "AsyncMemory" else "Memory.open(path) opens one"
        name = f"{kind.__module__.partition('.')[0]}.{kind.__name__}".removeprefix("builtins.")
        raise ValidationError("memory", f"must be a Memory of statefuse, not {name}; {remedy}")
    return memory._session


def with_session(memory: H, session: Session) -> H:
    """Return a memory like another, whose calls are held to the limits of `session`."""
    twin = copy(memory)
    twin._session = session
    return twin


def restricted(memory: H, policy: PolicySource, caller: str | None) -> H:
    """Return a memory under the `policy=` and `caller=` that a feature was given."""
    session = session_of(memory)
    return (
        memory
        if policy is None and caller is None
        else with_session(memory, session.acting(policy=policy, name=caller))
    )
