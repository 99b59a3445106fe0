"""`search`, `context` and `receipts`: what an agent is told, and the proof of it."""

import sys
from typing import Annotated

from typer import Argument, Option

from statefuse.cli._json import Replay, show_json
from statefuse.cli._models import EmbedderName, embedder_named
from statefuse.cli._opening import opened, opened_as_of
from statefuse.cli._options import (
    App,
    AsJson,
    AsOf,
    CallerName,
    Offset,
    PolicyFile,
    Replica,
    SigningKeyFile,
    Store,
)
from statefuse.cli._terminal import complain, progress_bar, say, show_table
from statefuse.errors import ValidationError
from statefuse.log import topics_under
from statefuse.materialize import Answer, AnswerStatus
from statefuse.memory import Memory
from statefuse.ops import topic_prefix
from statefuse.ops.kinds import Receipt
from statefuse.values import clean_name
from statefuse.wording import brief, first_few, recorded, short, spelled

Query = Annotated[str, Argument(metavar="QUERY", help="Any text, such as a question.")]
Within = Annotated[str, Option("--namespace", metavar="NAME", help="The namespace to look in.")]
ValidAt = Annotated[str | None, Option(metavar="TIME", help="Read what holds at this time, not now.")]


def search(
    store: Store,
    query: Query,
    namespace: Within,
    limit: Annotated[int, Option(metavar="N", help="At most N keys.")] = 10,
    reindex: Annotated[bool, Option("--reindex", help="First build the index afresh.")] = False,
    valid_at: ValidAt = None,
    as_of: AsOf = None,
    embedder: EmbedderName = None,
    policy: PolicyFile = None,
    caller: CallerName = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Find keys by their names, values and evidence.

    Example:
      statefuse search a.db "when is the launch?" --namespace project
    """
    from statefuse.recall import Recall

    with opened(store, app) as memory, progress_bar("Indexing") as progress:
        recall = Recall(memory, embedder=embedder_named(embedder), policy=policy, caller=caller)
        if reindex:
            recall.reindex(progress=progress)
        answers = recall.search(
            query, namespace=namespace, limit=limit, valid_at=valid_at, as_of=as_of, progress=progress
        )
        _warn_if_empty(memory, namespace)
    if as_json:
        show_json(answers)
    elif answers:
        show_table(["Subject", "Predicate", "Status", "Value"], list(map(_row, answers)), whole=0)
    else:
        say("Nothing was found.")


def context(
    store: Store,
    query: Query,
    namespace: Within,
    max_tokens: Annotated[int, Option(metavar="N", help="The budget.")] = 1_000,
    subject: Annotated[str | None, Option(metavar="NAME", help="All of this subject, and no other.")] = None,
    no_receipt: Annotated[bool, Option("--no-receipt", help="Write nothing.")] = False,
    valid_at: ValidAt = None,
    as_of: AsOf = None,
    embedder: EmbedderName = None,
    policy: PolicyFile = None,
    caller: CallerName = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Print what memory knows as text for a prompt, and store a receipt for it.

    Only the text goes to standard output. Disputes are shown whole, or named as left out.

    A pipe gets the very bytes that the receipt has the hash of, with no final line break.

    Example:
      statefuse context a.db "when is the launch?" --namespace project --max-tokens 300
    """
    from statefuse.recall import Recall

    with opened(store, app, replica_id, signing_key) as memory, progress_bar("Indexing") as progress:
        pack = Recall(memory, embedder=embedder_named(embedder), policy=policy, caller=caller).context(
            query,
            namespace=namespace,
            max_tokens=max_tokens,
            subject=subject,
            valid_at=valid_at,
            as_of=as_of,
            record=not no_receipt,
            progress=progress,
        )
        _warn_if_empty(memory, namespace)
    if as_json:
        show_json(pack)
        return
    receipt = f"; receipt {short(pack.receipt.receipt_id)}" if pack.receipt else ""
    complain((f"about {pack.tokens:,} tokens" if pack.text else "nothing matches, or nothing fits") + receipt)
    _print_pack(pack.text)


def receipts(
    store: Store,
    receipt: Annotated[str | None, Argument(metavar="RECEIPT", help="Print this one's text again.")] = None,
    namespace: Annotated[str | None, Option(metavar="NAME", help="Only this namespace.")] = None,
    caller: Annotated[str | None, Option(metavar="NAME", help="Only what this caller was told.")] = None,
    limit: Annotated[int, Option(metavar="N", min=0, help="List at most N.")] = 50,
    offset: Offset = 0,
    as_of: AsOf = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List what agents were told, latest first, or replay one pack to the byte.

    Example:
      statefuse receipts a.db --caller support-bot
      statefuse receipts a.db 3f9c2a71d0be
    """
    from statefuse.recall import Recall

    if receipt is not None and (namespace is not None or caller is not None):
        raise ValidationError("receipts", "takes either a RECEIPT, or --namespace and --caller")
    with opened_as_of(store, app, as_of) as memory:
        recall = Recall(memory)
        if receipt is None:
            found = recall.receipts(namespace=namespace, caller=caller, limit=limit, offset=offset)
            show_json(found) if as_json else _show_receipts(found)
            return
        op = memory.op(receipt)  # A short id takes a scan of all ids, so it is looked up once.
        text, record = recall.replay(op.op_id), op.record
    assert isinstance(record, Receipt)
    show_json(Replay(record, text)) if as_json else _print_pack(text)


def _row(answer: Answer) -> list[str]:
    is_disputed = answer.status is AnswerStatus.CONFLICTED
    status = "DISPUTED" if is_disputed else answer.status.value
    return [*answer.key[1:], status, first_few([brief(spelled(each)) for each in answer.values])]


def _warn_if_empty(memory: Memory, namespace: str) -> None:
    if not next(topics_under(memory.store, topic_prefix(clean_name(namespace, "namespace"))), None):
        complain(f"warning: the namespace {namespace} is empty; check its name")


def _print_pack(text: str) -> None:
    """Give a pipe the very bytes that the receipt has the hash of. A pack holds no control character."""
    if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
        print(text)
    else:
        sys.stdout.buffer.write(text.encode())


def _show_receipts(found: list[Receipt]) -> None:
    rows = [
        (
            short(each.receipt_id),
            recorded(each.recorded_at),
            each.caller,
            each.namespace,
            brief(spelled(each.query)),
            f"{len(each.claim_ids):,}",
            "yes" if each.signature else "no",
        )
        for each in found
    ]
    if rows:
        show_table(
            ["Receipt", "Time (UTC)", "Caller", "Namespace", "Query", "Claims", "Signed"], rows, whole=2
        )
    else:
        say("There are no receipts.")
