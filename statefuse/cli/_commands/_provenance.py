"""`why` and `impact`: what a claim rests on, and what rests on it."""

from typing import Annotated, Literal

from typer import Argument, Option

from statefuse import review
from statefuse.cli._json import show_json
from statefuse.cli._opening import opened_as_of
from statefuse.cli._options import App, AsJson, AsOf, DryRun, Reason, Replica, SigningKeyFile, Store
from statefuse.cli._parsing import full_id
from statefuse.cli._terminal import progress_bar, say
from statefuse.errors import ValidationError
from statefuse.wording import counted

Shape = Literal["tree", "graphml", "mermaid"]
Format = Annotated[Shape, Option("--format", metavar="FORMAT", help="tree, graphml or mermaid.")]
Nodes = Annotated[int, Option("--limit", metavar="N", min=1, help="Show at most N ops.")]


def why(
    store: Store,
    claim: Annotated[str, Argument(metavar="CLAIM", help="The id that `get` shows.")],
    shape: Format = "tree",
    limit: Nodes = 10_000,
    as_of: AsOf = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Show a claim's evidence, sources, derivations and resolutions.

    Example:
      statefuse why a.db 3f9c2a71d0be
      statefuse why a.db 3f9c2a71d0be --format mermaid
    """
    with opened_as_of(store, app, as_of) as memory:
        _show(review.why(memory, full_id(memory, claim, "claim"), limit=limit), shape, as_json)


def impact(
    store: Store,
    claim: Annotated[str | None, Argument(metavar="CLAIM", help="A claim's id.")] = None,
    source: Annotated[str | None, Option(metavar="NAME", help="Or a source, by name or id.")] = None,
    shape: Format = "tree",
    limit: Nodes = 10_000,
    retract: Annotated[bool, Option("--retract", help="Retract the source's claims.")] = False,
    shared: Annotated[bool, Option("--shared", help="Also those that another source supports.")] = False,
    reason: Reason = "",
    dry_run: DryRun = False,
    as_of: AsOf = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Show all that rests on a claim or a source, or retract a source's claims.

    Example:
      statefuse impact a.db 3f9c2a71d0be
      statefuse impact a.db --source tracker --retract --reason "its feed was stale"
    """
    if retract and (source is None or claim is not None):
        raise ValidationError("retract", "needs --source; for one claim, use `statefuse retract`")
    if not retract and (shared or dry_run or reason):
        raise ValidationError("impact", "takes --shared, --reason and --dry-run only with --retract")
    if retract and as_of is not None:
        raise ValidationError("as_of", "only reads, so it cannot go with --retract")
    with opened_as_of(store, app, as_of, replica_id=replica_id, signing_key=signing_key) as memory:
        if source is None or not retract:
            claim_id = claim and full_id(memory, claim, "claim")
            _show(review.impact(memory, claim_id, source=source, limit=limit), shape, as_json)
            return
        with progress_bar("Retracting") as progress:
            report = review.retract_source(
                memory, source, reason=reason, shared=shared, dry_run=dry_run, progress=progress
            )
    if as_json:
        show_json(report)
        return
    say(f"{'Would retract' if dry_run else 'Retracted'} {counted(len(report.retracted), 'claim')}.")
    if report.kept:
        say(f"Kept {counted(len(report.kept), 'claim')} that another source supports; --shared takes all.")


def _show(provenance: review.Provenance, shape: Shape, as_json: bool) -> None:
    if as_json:
        show_json(provenance)
        return
    forms = {"tree": provenance.render, "graphml": provenance.to_graphml, "mermaid": provenance.to_mermaid}
    for line in forms[shape]().split("\n"):
        say(line)
