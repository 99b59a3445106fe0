"""`erase` and `purge`: removing content for good."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import msgspec
from typer import Exit, Option

from statefuse.cli._json import show_json
from statefuse.cli._opening import opened
from statefuse.cli._options import App, AsJson, DryRun, OneNamespace, Replica, SigningKeyFile, Store
from statefuse.cli._parsing import full_id
from statefuse.cli._terminal import complain, confirmed, progress_bar, say
from statefuse.errors import UsageError, ValidationError
from statefuse.memory import Memory
from statefuse.runs import Runs
from statefuse.upkeep import ErasureReport
from statefuse.wording import ID_DIGITS, counted, spelled


def erase(
    store: Store,
    reason: Annotated[
        str, Option(metavar="TEXT", help="Why. It is stored and synced, so keep the content out of it.")
    ],
    namespace: Annotated[str | None, Option(metavar="NAME", help="All that is in this namespace.")] = None,
    subject: Annotated[
        str | None, Option(metavar="NAME", help="Only this subject, by all its names, or document.")
    ] = None,
    agent: Annotated[str | None, Option(metavar="NAME", help="With --thread, only this run stream.")] = None,
    thread: Annotated[str | None, Option(metavar="NAME", help="The stream's thread.")] = None,
    with_forks: Annotated[bool, Option("--with-forks", help="Also the streams forked from it.")] = False,
    claim_ids: Annotated[
        list[str] | None, Option("--claim", metavar="ID", help="This claim. Repeatable.")
    ] = None,
    source: Annotated[
        str | None, Option(metavar="NAME", help="This source, its evidence and the claims that cite that.")
    ] = None,
    dry_run: DryRun = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask first on a terminal.")] = False,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Remove claims for good, here and on peers as they sync.

    The ops that quote them and the evidence that only they cite go too. It cannot be undone.

    It reaches only claims that this store holds, and no backup or export. It exits with 1 if you
    decline, or if a long read in another process or a full disk keeps the bytes in the files: they go
    at the next open or sync that can remove them.

    Example:
      statefuse erase a.db --namespace users --subject u-17 --reason "request 482"
      statefuse erase a.db --claim 3f9c2a71d0be --reason "leaked key" --dry-run
    """
    if [namespace, claim_ids or None, source].count(None) != 2:
        raise ValidationError("erase", "give one of --namespace NAME, --claim ID or --source NAME")
    if (agent, thread, with_forks) != (None, None, False) and (
        None in (namespace, agent, thread) or subject is not None
    ):
        raise ValidationError("erase", "a run stream is named by --namespace, --agent and --thread alone")
    with opened(store, app, replica_id, signing_key) as memory:
        claims = [full_id(memory, each, "claim_ids") for each in claim_ids or ()]
        origin = source and _source_named(memory, source)

        def run(dry: bool) -> ErasureReport:
            with progress_bar("Counting" if dry else "Erasing"):
                if namespace is not None and agent is not None and thread is not None:
                    stream = Runs(memory).stream(namespace, agent, thread)
                    return stream.erase(reason=reason, with_forks=with_forks, dry_run=dry)
                return memory.erase(
                    namespace=namespace,
                    subject=subject,
                    claim_ids=claims or None,
                    source=origin,
                    reason=reason,
                    dry_run=dry,
                )

        _erase(memory, run, dry_run, yes, as_json)


def purge(
    store: Store,
    older_than: Annotated[str, Option(metavar="DURATION", help="For how long, such as 12h or 30d.")],
    namespace: OneNamespace = None,
    reason: Annotated[str, Option(metavar="TEXT", help="Why. It is stored and synced.")] = "retention",
    dry_run: DryRun = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask first on a terminal.")] = False,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Erase the claims that have long been expired, replaced or retracted.

    Present answers stay as they are. Peers follow as they sync. It cannot be undone.

    Example:
      statefuse purge a.db --older-than 30d --dry-run
    """
    with opened(store, app, replica_id, signing_key) as memory:

        def run(dry: bool) -> ErasureReport:
            with progress_bar("Counting" if dry else "Erasing") as progress:
                return memory.purge(
                    older_than, namespace=namespace, reason=reason, dry_run=dry, progress=progress
                )

        _erase(memory, run, dry_run, yes, as_json)


def _erase(
    memory: Memory, run: Callable[[bool], ErasureReport], dry_run: bool, yes: bool, as_json: bool
) -> None:
    asks = not (dry_run or yes) and sys.stdin is not None and sys.stdin.isatty()
    report = _after_asking(memory, run) if asks else run(dry_run)
    if as_json:
        show_json(report)
    elif counts := _counts(report):
        say(f"Would erase {counts}." if dry_run else f"Erased {counts}. Peers follow when they sync.")
    else:
        say("Nothing matched, so nothing was erased.")
    if not dry_run and not report.scrubbed:
        complain(
            "warning: erased content is still in the store's files; merge the branch if this is one, or "
            "close other users of the store or free some disk space, and run this again"
        )
        raise Exit(1)


def _source_named(memory: Memory, name: str) -> str:
    """Expand a source's id as it is shown. A shorter one is taken as a name, since `cafe` could be either."""
    with suppress(ValidationError):
        if len(name) >= ID_DIGITS and (op := memory.op(name)).kind == "source":
            return op.op_id
    return name


def _after_asking(memory: Memory, run: Callable[[bool], ErasureReport]) -> ErasureReport:
    preview = run(True)
    if not (counts := _counts(preview)):  # An earlier erasure may still be in the files.
        return msgspec.structs.replace(preview, scrubbed=memory.store.scrub())
    if not confirmed(f"Erase {counts}, here and on every peer? This cannot be undone."):
        raise UsageError("not confirmed, so nothing was erased")
    return run(False)


def _counts(report: ErasureReport) -> str:
    """Say what an erasure covers, which is empty if nothing matched."""
    counts = {
        "claim": report.claims,
        "evidence record": report.evidence,
        "source": report.sources,
        "other op": report.other_ops,
    }
    names = f" under the names {', '.join(map(spelled, report.names))}" if report.names else ""
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count) + names
