"""`suspects`: look-alike names and likely contradictions, and deciding on them."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from statefuse import review as library
from statefuse.cli._json import DismissReport, show_json
from statefuse.cli._models import embedder_named
from statefuse.cli._opening import opened
from statefuse.cli._options import (
    App,
    AsJson,
    DryRun,
    Limit,
    Offset,
    OneNamespace,
    Reason,
    Replica,
    SigningKeyFile,
    Store,
)
from statefuse.cli._paging import show_page
from statefuse.cli._review_views import command_line
from statefuse.cli._terminal import progress_bar, say, show_table
from statefuse.errors import ValidationError
from statefuse.suspects import ConfirmReport, Suspect, with_ids
from statefuse.wording import brief, clipped, counted, spelled

if TYPE_CHECKING:
    from statefuse.suspects import Judge

_SAFE_SCORE = 0.9


def suspects(
    store: Store,
    namespace: OneNamespace = None,
    subject: Annotated[str | None, Option(metavar="NAME", help="Only those about this subject.")] = None,
    kind: Annotated[
        str | None, Option(metavar="NAME", help="Only subject, predicate, contradiction or withdrawn.")
    ] = None,
    embedder: Annotated[
        str | None, Option(metavar="NAME", help="Compare by meaning too: local, a model, or MODULE:NAME.")
    ] = None,
    judge: Annotated[
        str | None, Option(metavar="NAME", help="Have statements read: local, a model, or PROVIDER:MODEL.")
    ] = None,
    base_url: Annotated[
        str | None, Option(metavar="URL", help="For a PROVIDER:MODEL judge: an OpenAI-compatible endpoint.")
    ] = None,
    min_score: Annotated[
        float | None, Option(metavar="N", min=0, max=1, help="Leave out suspects below this, from 0 to 1.")
    ] = None,
    confirm: Annotated[
        list[str] | None, Option("--confirm", metavar="ID", help="Act on this suspect. Repeatable.")
    ] = None,
    dismiss: Annotated[
        list[str] | None, Option("--dismiss", metavar="ID", help="Never raise this one again. Repeatable.")
    ] = None,
    apply: Annotated[
        bool, Option("--apply", help=f"Confirm all from --min-score, by default {_SAFE_SCORE}.")
    ] = False,
    run_id: Annotated[
        str | None, Option("--undo", metavar="RUN", help="Take back what this run confirmed.")
    ] = None,
    check: Annotated[bool, Option("--check", help="Exit with 1 if any suspect is listed.")] = False,
    reason: Reason = "",
    dry_run: DryRun = False,
    limit: Limit = None,
    offset: Offset = 0,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List names that may be one and claims that may contradict; confirm or dismiss them.

    Confirming aliases two names, disputes two claims, or retracts a withdrawn edit. To name a suspect that
    a model found, give the same --embedder and --judge again.

    Example:
      statefuse suspects a.db --namespace crm
      statefuse suspects a.db --confirm 4be1c07a92d3
      statefuse suspects a.db --judge local --apply --min-score 0.9
      statefuse suspects a.db --undo 9c41d2e07b35
    """
    if sum(map(bool, (confirm, dismiss, apply, run_id is not None, check))) > 1:
        raise ValidationError("confirm", "give one of --confirm, --dismiss, --apply, --undo and --check")
    if dry_run and not (confirm or apply or run_id):
        raise ValidationError("dry_run", "goes with --confirm, --apply or --undo")
    with opened(store, app, replica_id, signing_key) as memory:
        if run_id is not None:
            undone = library.undo(memory, run_id, namespace=namespace, reason=reason, dry_run=dry_run)
            if not undone.applied:
                raise ValidationError("run_id", f"nothing that the run {spelled(run_id)} wrote still stands")
            done = "Would take back" if dry_run else "Took back"
            return show_json(undone) if as_json else say(f"{done} {counted(undone.applied, 'decision')}.")
        with progress_bar("Looking") as progress:
            found = library.suspects(
                memory,
                namespace=namespace,
                subject=subject,
                kind=kind,  # type: ignore[arg-type]
                embedder=embedder_named(embedder),
                judge=judge_named(judge, base_url),
                progress=progress,
            )
        if dismiss:
            ids = library.dismiss(memory, with_ids(found, dismiss, "dismiss"), reason=reason)
            return (
                show_json(DismissReport(ids))
                if as_json
                else say(f"Dismissed {counted(len(ids), 'suspect')}.")
            )
        if confirm or apply:
            chosen = with_ids(found, confirm, "confirm") if confirm else found
            least = (_SAFE_SCORE if apply else 0.0) if min_score is None else min_score
            report = library.confirm(memory, chosen, min_score=least, reason=reason, dry_run=dry_run)
            undo = command_line("suspects", store, undo=report.run_id, app=app)
            return show_json(report) if as_json else _show_confirmed(report, dry_run, undo)
    found = [each for each in found if each.score >= (min_score or 0)]
    if as_json:
        show_json(found[offset:][:limit])
    elif found:
        show_page(found, "suspect", limit, offset, show_suspects)
        say()
        say("Nothing was written. Decide with --confirm ID or --dismiss ID.")
    else:
        say("No suspects.")
    if check and found:
        raise Exit(1)
    return None


def judge_named(name: str | None, base_url: str | None) -> "Judge | None":
    """Return the local judge, one by its folder or its name on Hugging Face, or a language model."""
    if name is not None and ":" in name and not os.path.isdir(name):
        return library.LlmJudge(name, base_url=base_url)
    if base_url is not None:
        raise ValidationError("base_url", "goes with --judge PROVIDER:MODEL")
    return None if name is None else library.LocalJudge() if name == "local" else library.LocalJudge(name)


def show_suspects(page: Sequence[Suspect]) -> None:
    rows = [(each.suspect_id, f"{each.score:.2f}", each.kind, [*_sides(each), each.reason]) for each in page]
    show_table(["Suspect", "Score", "Kind", "What and why"], rows, whole=3)


def _sides(suspect: Suspect) -> list[str]:
    if suspect.kind in ("subject", "predicate"):
        return [
            f"{brief(suspect.namespace)}: " + " and ".join(brief(spelled(name)) for name in suspect.names)
        ]
    return [f"{claim.key} = {clipped(spelled(claim.value), 200)}" for claim in suspect.claims]


def _show_confirmed(report: ConfirmReport, dry_run: bool, undo: str) -> None:
    say(f"{'Would confirm' if dry_run else 'Confirmed'} {counted(report.applied, 'suspect')}.")
    if report.below_threshold:
        say(f"Left out {report.below_threshold:,} below the threshold.")
    for reason, count in Counter(each.reason for each in report.skipped).items():
        say(f"Skipped {count:,}, as {reason}.")
    if report.run_id:
        say(f"To take this back: {undo}")
