"""Document updates: edits to a shared Yjs document."""

from datetime import datetime

import msgspec
from msgspec import field

from statefuse.ops._header import Role
from statefuse.ops._topics import document_topic
from statefuse.ops.kinds._kind import Body, StoredOp, linked, origin
from statefuse.values import check_name
from statefuse.wording import size_text

DOCUMENT_UPDATE = "document_update"


class DocumentBody(Body, frozen=True):
    """Edits to a document, as a Yjs update, and the type of each root, which an update does not say.

    It replaces the latest updates that its author had, which only records their order.
    """

    name: str = field(name="n")
    update: bytes = field(name="u")
    roots: dict[str, str] = field(name="r", default={})

    def check(self) -> None:
        check_name(self.name, "name")

    def topic(self, namespace: str) -> str:
        return document_topic(namespace, self.name)


class DocumentUpdate(msgspec.Struct, frozen=True):
    """Edits to a document, as a Yjs `update`. `follows` are the latest updates that its author had."""

    update_id: str
    namespace: str
    name: str
    update: bytes
    follows: list[str]
    replica_id: str
    recorded_at: datetime


def read_update(op: StoredOp) -> DocumentUpdate:
    body: DocumentBody = op.content()
    follows = linked(op, Role.REPLACES)
    return DocumentUpdate(
        op.id.hex(), op.header.namespace or "", body.name, body.update, follows, *origin(op)
    )


def show_update(update: DocumentUpdate) -> list[str]:
    return [f"edit ({size_text(len(update.update))})"]
