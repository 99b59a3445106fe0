"""Search, packs and extraction in the JSON API. A docstring here is also the route's description."""

from msgspec.structs import asdict, replace

from statefuse.materialize import Answer
from statefuse.ops import parse_id
from statefuse.ops.kinds import Receipt
from statefuse.recall import ContextPack, IngestReport, ingest
from statefuse.server import _shapes as shapes
from statefuse.server._caller import Caller


def search(caller: Caller, query: shapes.SearchQuery) -> list[Answer]:
    """List the answers of the keys that match best."""
    caller.namespace("read", query.namespace)
    return caller.recall.search(**asdict(query))


def make_context(caller: Caller, request: shapes.ContextRequest) -> ContextPack:
    """Make text for a prompt within a budget. The server stores a receipt for it."""
    caller.namespace("read", request.namespace)
    return caller.recall.context(**asdict(request))


def list_receipts(caller: Caller, query: shapes.ReceiptsQuery) -> list[Receipt]:
    """List one page of receipts, latest first. A token that the policy restricts gets only its own."""
    if query.namespace is not None:
        caller.namespace("read", query.namespace)
    return caller.recall.receipts(**asdict(query))


def replay(caller: Caller, query: shapes.ReplayQuery) -> shapes.Replayed:
    """Make the text of a receipt's pack again."""
    caller.session.view().entry(parse_id(query.receipt_id, "receipt_id"), "receipt_id")
    return shapes.Replayed(caller.recall.replay(query.receipt_id))


def ingest_text(caller: Caller, request: shapes.IngestRequest) -> IngestReport:
    """Store the claims that a message makes, with its evidence. The same message again adds nothing."""
    caller.namespace("write", request.namespace)
    policy, _, extractor = caller.log.recalling
    # The extractor is shown the keys in use, even if the token may not read them.
    memory = caller.log.memory_for(
        replace(caller.access, rights=caller.access.rights | {"read"}), caller.name
    )
    report = ingest(memory, **asdict(request), extractor=extractor, policy=policy, caller=caller.name)
    return report if "read" in caller.access.rights else replace(report, conflicts=[])
