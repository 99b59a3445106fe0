"""Taking things back in ways that a retraction cannot: a reviewer's decision, and a claim of another name."""

from msgspec import field

from statefuse.ops._header import Role
from statefuse.ops._topics import key_topic
from statefuse.ops.kinds._kind import Body, StoredOp, linked, origin
from statefuse.ops.kinds._retraction import Retraction
from statefuse.values import check_name

WITHDRAWAL = "withdrawal"
SUPERSESSION = "supersession"


class SupersessionBody(Body, frozen=True):
    """That the claim which it quotes was replaced or retracted under another name for its key.

    Unlike those, it holds only while the names are one, so that `unalias` gives the claim back.
    """

    subject: str = field(name="s")
    predicate: str = field(name="p")

    def check(self) -> None:
        check_name(self.subject, "subject")
        check_name(self.predicate, "predicate")

    def topic(self, namespace: str) -> str:
        return key_topic(namespace, self.subject, self.predicate)


def read_withdrawal(op: StoredOp) -> Retraction:
    return Retraction(op.id.hex(), linked(op, Role.RETRACTS), None, None, op.content().reason, *origin(op))


def read_supersession(op: StoredOp) -> Retraction:
    reason = "it was ended under another name, and returns if the names are taken apart"
    return Retraction(op.id.hex(), linked(op, Role.QUOTES), None, None, reason, *origin(op))
