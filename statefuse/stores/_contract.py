"""The base class of stores."""

from types import TracebackType
from typing import TypeVar

from statefuse.log import Backend
from statefuse.ops import Clock, Op

Store = TypeVar("Store", bound="OpStore")


class OpStore(Backend):
    """A durable, append-only log of ops.

    To write a store, implement the abstract methods and pass `statefuse.testing.OpStoreContract`.
    """

    def append(self, op: Op) -> bool:
        """Add `op`, which was made elsewhere, and return whether it is new.

        An op from a batch of several waits in the quarantine, out of sight, until the others come.

        Raises:
            OpCollisionError: Its id is held with other content.
            ValidationError: It is not a valid op.
        """
        from statefuse.stores._admission import append_op  # An erasure reaches branches, which are stores.

        return append_op(self, op, Clock().now())

    def __enter__(self: Store) -> Store:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
