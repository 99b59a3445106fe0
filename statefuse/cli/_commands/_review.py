"""`review` and `report`: deciding conflicts in a terminal or a spreadsheet, and reading them in a browser."""

import sys
from typing import Annotated, Any

import typer
from typer import Argument, Option

from statefuse.cli._json import ReviewFile, show_json
from statefuse.cli._opening import opened, opened_as_of
from statefuse.cli._options import App, AsJson, AsOf, DryRun, OneNamespace, Replica, SigningKeyFile, Store
from statefuse.cli._resolvers import (
    DEFAULT,
    Actor,
    BaseUrl,
    Model,
    Order,
    ResolverName,
    resolver_keywords,
)
from statefuse.cli._review_views import command_line, say_wrapped, show_skipped
from statefuse.cli._stepping import step_through
from statefuse.cli._terminal import progress_bar, say
from statefuse.errors import ValidationError
from statefuse.materialize import Conflict
from statefuse.memory import Memory
from statefuse.review import (
    APPLIED_BEFORE,
    CONFIDENT,
    HOW_TO,
    ApplyReport,
    Brief,
    Briefer,
    Mistake,
    Sitting,
    apply_worksheet,
    export_worksheet,
    suggest,
    write_report,
)
from statefuse.wording import counted

Force = Annotated[bool, Option("--force", help="Overwrite the file if it exists.")]

_SHOWING = "namespace", "resolver", "order", "model", "base_url"
_OPTIONS_OF = {
    "review STORE": {*_SHOWING, "actor_id"},
    "review export": {*_SHOWING, "limit", "overwrite", "as_json"},
    "review apply": {"actor_id", "dry_run", "encoding", "as_json"},
}


def review(
    ctx: typer.Context,
    words: Annotated[
        list[str],
        Argument(
            metavar="[ACTION] STORE [FILE]", help="A store; or export or apply, a store and a CSV file."
        ),
    ],
    namespace: OneNamespace = None,
    resolver: ResolverName = DEFAULT,
    order: Order = None,
    model: Model = None,
    base_url: BaseUrl = None,
    limit: Annotated[int | None, Option(metavar="N", min=0, help="Export at most N conflicts.")] = None,
    overwrite: Force = False,
    actor_id: Actor = None,
    dry_run: DryRun = False,
    encoding: Annotated[str | None, Option(metavar="NAME", help="By default it is detected.")] = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Decide conflicts with single keys, or in a spreadsheet.

    The most informative come first, so that after a few, the rest can be suggested.

    apply exits with 1 if a row needs correcting. A store that is called export or apply needs ./ before
    its name.

    Example:
      statefuse review a.db --actor ada
      statefuse review export a.db sheet.csv --limit 20
      statefuse review apply a.db sheet.csv --actor ada
    """
    action, store, file = _parse(ctx, words)
    if not action and not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        remedy = "use `statefuse review export STORE FILE`, `statefuse suggest` or `statefuse resolve`"
        raise ValidationError("review", f"stepping through conflicts needs a terminal; without one, {remedy}")
    asking = resolver_keywords(resolver, order, model, base_url)
    with opened(store, app, replica_id, signing_key) as memory:
        if action == "export":
            with progress_bar("Exporting") as progress:
                count = export_worksheet(
                    memory,
                    file,
                    namespace=namespace,
                    limit=limit,
                    overwrite=overwrite,
                    progress=progress,
                    **asking,
                )
            _show_exported(
                ReviewFile(file, count), command_line("review", "apply", store, file, app=app), as_json
            )
        elif action == "apply":
            with progress_bar("Applying") as progress:
                applied = apply_worksheet(
                    memory, file, actor_id=actor_id, dry_run=dry_run, encoding=encoding, progress=progress
                )
            _show_applied(applied, dry_run, as_json)
        else:
            _step(memory, namespace, actor_id, asking)
            _show_rest(memory, store, namespace, app)


def report(
    store: Store,
    file: Annotated[str, Argument(metavar="FILE", help="The HTML file to write.")],
    namespace: OneNamespace = None,
    resolver: ResolverName = DEFAULT,
    order: Order = None,
    model: Model = None,
    base_url: BaseUrl = None,
    overwrite: Annotated[bool, Option("--force", help="Overwrite a file that is not a report.")] = False,
    as_of: AsOf = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Write the conflicts and sources to one HTML file.

    It has each conflict's sides, evidence, suggestion and decisions, and needs no server or network.

    Example:
      statefuse report a.db report.html --namespace flights
    """
    asking = resolver_keywords(resolver, order, model, base_url)
    with opened_as_of(store, app, as_of) as memory, progress_bar("Reporting") as progress:
        count = write_report(
            memory, file, namespace=namespace, overwrite=overwrite, progress=progress, **asking
        )
    if as_json:
        show_json(ReviewFile(file, count))
    else:
        say(f"Wrote a report of {counted(count, 'conflict')} to {file}.")


def _parse(ctx: typer.Context, words: list[str]) -> tuple[str, str, str]:
    """Return the action, the store and the file, and refuse the options of another action."""
    if len(words) != (3 if words[0] in ("export", "apply") else 1):
        raise ValidationError("review", "takes STORE, or export STORE FILE, or apply STORE FILE")
    action, store, file = words if len(words) == 3 else ("", words[0], "")
    usage = f"review {action or 'STORE'}"
    for name in sorted(set().union(*_OPTIONS_OF.values()) - _OPTIONS_OF[usage]):
        if (source := ctx.get_parameter_source(name)) and source.name == "COMMANDLINE":
            raise ValidationError(name, f"is not an option of `{usage}`")
    return action, store, file


def _show_exported(written: ReviewFile, command: str, as_json: bool) -> None:
    if as_json:
        show_json(written)
        return
    say(f"Exported {counted(written.conflicts, 'conflict')} to {written.file}.")
    if written.conflicts:
        say(HOW_TO)
        say(f"Save it as CSV, then run: {command}")


def _show_applied(report: ApplyReport, dry_run: bool, as_json: bool) -> None:
    if as_json:
        show_json(report)
    else:
        skipped = [each for each in report.skipped if each.reason != APPLIED_BEFORE]
        say(f"{'Would apply' if dry_run else 'Applied'} {counted(report.applied, 'decision')}.")
        if before := len(report.skipped) - len(skipped):
            say(f"Left out {counted(before, 'decision')} applied before.")
        if not report.applied and not report.skipped:
            say(f"Nothing is filled in. {HOW_TO}")
        show_skipped(skipped)
    if any(isinstance(each, Mistake) for each in report.skipped):
        raise typer.Exit(1)


def _step(memory: Memory, namespace: str | None, actor_id: str | None, asking: dict[str, Any]) -> None:
    options = dict(asking)
    resolver = options.pop("resolver")

    def brief_of(conflict: Conflict) -> Brief:  # Made anew each time, to learn from the last decision.
        return next(Briefer(memory, namespace, resolver, options).briefs([conflict]))

    sitting = Sitting(memory, namespace, actor_id)
    with progress_bar("Reading conflicts") as progress:
        Briefer(memory, namespace, resolver, options, progress)
    step_through(memory, sitting, brief_of)
    say()
    say(f"Recorded {counted(sitting.decided, 'decision')}.")


def _show_rest(memory: Memory, store: str, namespace: str | None, app: str | None) -> None:
    with progress_bar("Suggesting") as progress:
        rest = memory.conflicts(namespace=namespace)
        suggestions = suggest(memory, namespace=namespace, conflicts=rest, progress=progress)
    if not rest:
        say("No conflicts need review.")
        return
    confident = sum(each.confidence >= CONFIDENT for each in suggestions)
    share = f"Of the {counted(len(rest), 'conflict')} left, {confident:,}"
    say_wrapped(f"{share} can be accepted at {CONFIDENT:.0%} confidence{':' if confident else '.'}")
    if confident:
        accept = "suggest", store, "--apply"
        say(f"  {command_line(*accept, min_confidence=str(CONFIDENT), namespace=namespace, app=app)}")
