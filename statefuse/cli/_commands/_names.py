"""`alias`, `unalias`, `aliases` and `dispute`: the commands that join keys."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from statefuse.cli._json import show_json
from statefuse.cli._opening import opened
from statefuse.cli._options import (
    App,
    AsJson,
    AsOf,
    IdempotencyKey,
    Limit,
    Namespace,
    Offset,
    Reason,
    Replica,
    SigningKeyFile,
    Store,
)
from statefuse.cli._paging import show_page
from statefuse.cli._parsing import full_id
from statefuse.cli._terminal import say, show_table
from statefuse.memory import Memory
from statefuse.ops.kinds import Alias
from statefuse.session import session_of
from statefuse.wording import counted, first_few, short, spelled

SubjectName = Annotated[str | None, Option("--subject", metavar="NAME", help="The name, if it is a subject.")]
PredicateName = Annotated[
    str | None, Option("--predicate", metavar="NAME", help="The name, if it is a predicate.")
]


def alias(
    store: Store,
    namespace: Namespace,
    to: Annotated[str, Option(metavar="NAME", help="The name that answers go by.")],
    subject: SubjectName = None,
    predicate: PredicateName = None,
    reason: Reason = "",
    idempotency_key: IdempotencyKey = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Make two subjects, or two predicates, one name.

    Their claims meet on one key, and may then conflict. `unalias` takes it back.

    Example:
      statefuse alias a.db crm --subject "Acme Corporation" --to "ACME Corp"
      statefuse alias a.db crm --predicate tier --to plan --reason "renamed in May"
    """
    with opened(store, app, replica_id, signing_key) as memory:
        before = memory.store.head().position
        op_id = memory.alias(
            namespace,
            subject=subject,
            predicate=predicate,
            to=to,
            reason=reason,
            idempotency_key=idempotency_key,
        )
        _show(
            memory,
            before,
            op_id,
            f"{spelled(subject or predicate)} is another name for {spelled(to)}.",
            as_json,
        )


def unalias(
    store: Store,
    namespace: Namespace,
    subject: SubjectName = None,
    predicate: PredicateName = None,
    reason: Reason = "",
    idempotency_key: IdempotencyKey = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Part a name from its aliases.

    Each name gets back what a decision or an update across the names took from it.

    Example:
      statefuse unalias a.db crm --subject "Acme Corporation" --reason "two companies"
    """
    with opened(store, app, replica_id, signing_key) as memory:
        before = memory.store.head().position
        op_id = memory.unalias(
            namespace, subject=subject, predicate=predicate, reason=reason, idempotency_key=idempotency_key
        )
        _show(memory, before, op_id, f"{spelled(subject or predicate)} is a name of its own again.", as_json)


def aliases(
    store: Store,
    namespace: Namespace,
    limit: Limit = None,
    offset: Offset = 0,
    as_of: AsOf = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List the aliases in force in a namespace.

    With --json the list is always whole.

    Example:
      statefuse aliases a.db crm
    """
    with opened(store, app) as memory:
        found = memory.aliases(namespace, as_of=as_of)
    if as_json:
        show_json(found)
    elif found:
        show_page(found, "name", limit, offset, _show_aliases)
    else:
        say(f"There are no aliases in {namespace}.")


def dispute(
    store: Store,
    claims: Annotated[list[str], Argument(metavar="CLAIM...", help="The ids of two or more claims.")],
    reason: Reason = "",
    idempotency_key: IdempotencyKey = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Say that claims cannot all hold, whatever their keys.

    Their answers are conflicted until the conflict is resolved.

    Example:
      statefuse dispute a.db 3f9c2a71d0be 81b07c55e2aa --reason "one home"
    """
    with opened(store, app, replica_id, signing_key) as memory:
        ids, before = [full_id(memory, each, "claims") for each in claims], memory.store.head().position
        op_id = memory.dispute(ids, reason=reason, idempotency_key=idempotency_key)
        _show(memory, before, op_id, f"Disputed {counted(len(set(ids)), 'claim')}.", as_json)


def _show(memory: Memory, before: int, op_id: str, done: str, as_json: bool) -> None:
    """Say what was written, and which conflicts it brought."""
    if as_json:
        show_json(memory.op(op_id))
        return
    say(done)
    session = session_of(memory)
    if new := session.reader.new_conflicts(session.view().changes(before)):
        say(f"That opened {counted(len(new), 'conflict')}: {first_few([short(c.conflict_id) for c in new])}.")


def _show_aliases(page: Sequence[Alias]) -> None:
    rows = [(each.kind, each.name, each.to, each.replica_id, each.reason) for each in page]
    show_table(["Kind", "Name", "Goes by", "Replica", "Reason"], rows)
