"""`log`, `tag`, `diff`, `branch` and `rollback`: a store's past."""

from enum import Enum
from typing import Annotated
from unicodedata import normalize

from typer import Argument, Option

from statefuse.cli._json import LogRow, show_json
from statefuse.cli._locations import named
from statefuse.cli._opening import opened
from statefuse.cli._options import (
    App,
    AsJson,
    AsOf,
    Limit,
    OneNamespace,
    Reason,
    Replica,
    SigningKeyFile,
    Store,
)
from statefuse.cli._paging import PAGE
from statefuse.cli._sync_views import show_consequences
from statefuse.cli._terminal import progress_bar, say, show_table
from statefuse.errors import UsageError, ValidationError
from statefuse.formats import op_entry
from statefuse.history import Diff
from statefuse.memory import Memory
from statefuse.ops import description_of, subject_of
from statefuse.wording import counted, recorded, short

Author = Annotated[str | None, Option("--author", metavar="NAME", help="Only the ops of this replica id.")]
At = Annotated[
    str | None, Option("--at", metavar="POINT", help="A position, a time or a tag. By default now.")
]


class BranchAction(str, Enum):
    """What `branch` can do."""

    LIST = "list"
    CREATE = "create"
    MERGE = "merge"
    DROP = "drop"


def log(
    store: Store,
    namespace: OneNamespace = None,
    author: Author = None,
    as_of: AsOf = None,
    limit: Limit = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List the last ops that arrived, newest first, with their positions and tags.

    Example:
      statefuse log a.db
      statefuse log a.db --author agent-a --as-of before-run
    """
    count = PAGE if limit is None else limit
    with opened(store, app) as memory:
        entries = memory.log(as_of=as_of, namespace=namespace, author=author, limit=count + 1)
        tags = memory.tags()
    rows = [
        LogRow(e.position, e.arrived_at, [t.name for t in tags if t.position == e.position], op_entry(e.op))
        for e in entries[:count]
    ]
    if as_json:
        show_json(rows)
    elif not entries:
        say("There are no such ops.")
    else:
        cells = [
            (
                f"{row.position}",
                short(op.op_id),
                recorded(row.arrived_at),
                op.replica_id,
                subject_of(op),
                description_of(op),
                row.tags,
            )
            for row, op in zip(rows, (each.op for each in entries), strict=False)
        ]
        show_table(["Position", "Op", "Arrived (UTC)", "Replica", "About", "What", "Tags"], cells, whole=3)
        if len(entries) > count:
            say(f"For earlier ones, raise --limit or add --as-of {entries[-1].position}.")


def tag(
    store: Store,
    name: Annotated[str | None, Argument(metavar="NAME", help="Without one, list the tags.")] = None,
    at: At = None,
    replace: Annotated[bool, Option("--replace", help="Move the tag if it exists.")] = False,
    drop: Annotated[bool, Option("--drop", help="Forget the tag.")] = False,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Name a point in the store's log, or list the names.

    Example:
      statefuse tag a.db before-run
      statefuse tag a.db
    """
    if name is None and (at is not None or replace or drop):
        raise ValidationError("tag", "needs the NAME of a tag")
    if drop and (at is not None or replace):
        raise ValidationError("drop", "cannot go with --at or --replace")
    with opened(store, app) as memory:
        if name is not None and not drop:
            made = memory.tag(name, at=at, replace=replace)
            show_json(made) if as_json else say(f"Tagged position {made.position} as {made.name}.")
            return
        if name is not None:
            memory.drop_tag(name)
        tags = memory.tags()
    if as_json:
        show_json(tags)
    elif drop or not tags:
        say(f"Dropped the tag {name}." if drop else "There are no tags.")
    else:
        show_table(
            ["Position", "Tag", "Made (UTC)"],
            [(f"{t.position}", t.name, recorded(t.created_at)) for t in tags],
        )


def diff(
    store: Store,
    before: Annotated[str | None, Argument(metavar="BEFORE", help="A position, a time or a tag.")] = None,
    after: Annotated[str | None, Argument(metavar="AFTER", help="Another. By default now.")] = None,
    peer: Annotated[
        str | None, Option("--peer", metavar="PEER", help="Show what pulling from a store or URL would do.")
    ] = None,
    namespace: OneNamespace = None,
    valid_at: Annotated[str | None, Option(metavar="TIME", help="Compare what holds at this time.")] = None,
    token: Annotated[str | None, Option("--token", metavar="TOKEN", help="For a server.")] = None,
    limit: Limit = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Show what changed between two points, or what a peer or a branch would change.

    Example:
      statefuse diff a.db before-run
      statefuse diff a.db --peer a.db#experiment
    """
    if before is None and peer is None:
        raise ValidationError("diff", "needs a point to compare with, or --peer")
    with progress_bar("Comparing") as progress, opened(store, app) as memory:
        changes = memory.diff(
            before, after, peer=peer, namespace=namespace, valid_at=valid_at, token=token, progress=progress
        )
    _show_diff(changes, limit, as_json)


def branch(
    store: Store,
    action: Annotated[
        BranchAction, Argument(metavar="[list|create|merge|drop]", help="What to do.")
    ] = BranchAction.LIST,
    name: Annotated[str | None, Argument(metavar="NAME", help="The branch.")] = None,
    at: At = None,
    force: Annotated[
        bool, Option("--force", help="Drop it even if it has ops that were not merged.")
    ] = False,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List, create, merge or drop branches. Every command takes one as STORE#NAME.

    Example:
      statefuse branch a.db create experiment --at before-run
      statefuse branch a.db merge experiment
    """
    if (name is None) != (action is BranchAction.LIST):
        raise ValidationError("branch", f"{action.value} {'takes no' if name else 'needs a'} NAME")
    if (at is not None and action is not BranchAction.CREATE) or (force and action is not BranchAction.DROP):
        raise ValidationError("branch", "takes --at only with create, and --force only with drop")
    with opened(store, app) as memory:
        exists = any(each.name == normalize("NFC", name or "") for each in memory.branches())
        if name is not None and exists == (action is BranchAction.CREATE):
            raise ValidationError("name", f"there is {'already a' if exists else 'no'} branch {name!r}")
        if name is not None and action is BranchAction.MERGE:
            with progress_bar("Merging") as progress:
                report = memory.sync_from(memory.branch(name), progress=progress)
            if as_json:
                show_json(report)
            else:
                say(f"Merged {counted(report.applied, 'op')} from {name}.")
                show_consequences(report)
            return
        if name is not None and action is BranchAction.DROP:
            _drop(memory, name, force)
        elif name is not None:
            memory.branch(name, at=at)
        branches = memory.branches()
    if as_json:
        show_json(branches)
    elif name is not None:
        say(
            f"Dropped the branch {name}."
            if action is BranchAction.DROP
            else f"Created {named(store)}#{name}."
        )
    elif branches:
        rows = [(b.name, f"{b.position}", f"{b.ops:,}", recorded(b.created_at)) for b in branches]
        show_table(["Branch", "From position", "Own ops", "Made (UTC)"], rows)
    else:
        say("There are no branches.")


def rollback(
    store: Store,
    to: Annotated[str, Option("--to", metavar="POINT", help="A position, a time or a tag.")],
    reason: Reason = "",
    namespace: OneNamespace = None,
    author: Author = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would change.")] = False,
    limit: Limit = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Bring answers and documents back to a point, here and on peers as they sync.

    History stays, so a rollback can itself be rolled back.

    Example:
      statefuse rollback a.db --to before-run --dry-run
      statefuse rollback a.db --to before-run --author agent-a --reason "it derailed"
    """
    with progress_bar("Rolling back") as progress, opened(store, app, replica_id, signing_key) as memory:
        changes = memory.rollback(
            to, reason=reason, namespace=namespace, author=author, dry_run=dry_run, progress=progress
        )
    if not as_json and changes.before == changes.after:
        say(f"There is nothing{f' of the replica {author}' if author else ''} to take back.")
        return
    _show_diff(changes, limit, as_json)
    if not as_json:
        say()
        say(
            "This was a dry run."
            if dry_run
            else f"Peers follow when they sync. To undo it, roll back to {changes.before}."
        )


def _drop(memory: Memory, name: str, force: bool) -> None:
    unmerged = 0 if force else (preview := memory.diff(peer=memory.branch(name))).after - preview.before
    if unmerged or not (force or memory.branch(name).branches() == []):
        what = f"{counted(unmerged, 'op')} that were not merged" if unmerged else "branches of its own"
        raise UsageError(f"the branch {name} has {what}; merge it first, or add --force")
    memory.drop_branch(name)


def _show_diff(changes: Diff, limit: int | None, as_json: bool) -> None:
    if as_json:
        show_json(changes)
    else:
        for line in changes.render(PAGE if limit is None else limit).split("\n"):
            say(line)
