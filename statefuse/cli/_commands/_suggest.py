"""`suggest` and `sources`: what resolvers would decide, and how reliable each source is."""

from collections.abc import Sequence
from typing import Annotated

from typer import Option

from statefuse import review as library
from statefuse.cli._json import show_json
from statefuse.cli._opening import opened_as_of
from statefuse.cli._options import (
    App,
    AsJson,
    AsOf,
    DryRun,
    Limit,
    Offset,
    OneNamespace,
    Replica,
    SigningKeyFile,
    Store,
)
from statefuse.cli._paging import PAGE, show_page
from statefuse.cli._resolvers import (
    DEFAULT,
    Actor,
    BaseUrl,
    Model,
    Order,
    ResolverName,
    resolver_keywords,
)
from statefuse.cli._review_views import command_line, show_skipped
from statefuse.cli._terminal import complain, progress_bar, say, show_table
from statefuse.errors import ValidationError
from statefuse.log import topics_under
from statefuse.materialize import Conflict
from statefuse.memory import Memory
from statefuse.ops import topic_key, topic_prefix
from statefuse.review import (
    Abstention,
    ApplyReport,
    SourceReliability,
    Suggestion,
    TrackRecord,
    cases_of,
    percent,
    some_of,
)
from statefuse.values import clean_name
from statefuse.wording import brief, clipped, counted, short, spelled


def suggest(
    store: Store,
    resolver: ResolverName = DEFAULT,
    namespace: OneNamespace = None,
    order: Order = None,
    model: Model = None,
    base_url: BaseUrl = None,
    limit: Annotated[int | None, Option(metavar="N", min=0, help="Ask about at most N conflicts.")] = None,
    min_confidence: Annotated[
        float, Option(metavar="N", help="Leave out suggestions below this, from 0 to 1.")
    ] = 0,
    why_not: Annotated[bool, Option("--why-not", help="List where it abstains instead, and why.")] = False,
    apply: Annotated[bool, Option("--apply", help="Write a resolution for each suggestion.")] = False,
    dry_run: DryRun = False,
    run_id: Annotated[
        str | None, Option("--undo", metavar="RUN", help="Reopen what this run of --apply decided.")
    ] = None,
    undo_resolver: Annotated[
        str | None, Option(metavar="NAME", help="Reopen all that this resolver decided.")
    ] = None,
    actor_id: Actor = None,
    as_of: AsOf = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List what a resolver would decide, apply that, or undo it.

    Nothing is written without --apply or an undo. An undo leaves people's decisions alone.

    Example:
      statefuse suggest a.db --namespace flights
      statefuse suggest a.db --resolver priority --order airline --order airport
      statefuse suggest a.db --apply --min-confidence 0.9
      statefuse suggest a.db --undo 4be1c07a92d3
    """
    if not 0 <= min_confidence <= 1:
        raise ValidationError("min_confidence", "must be a number from 0 to 1, such as 0.9")
    asking = resolver_keywords(resolver, order, model, base_url)
    undoing = run_id is not None or undo_resolver is not None
    if undoing and (apply or min_confidence or limit is not None or asking != {"resolver": DEFAULT}):
        raise ValidationError("undo", "takes a run or a resolver, and none of the options that suggest")
    if as_of is not None and (apply or undoing):
        raise ValidationError("as_of", "only reads, so it cannot go with --apply or an undo")
    if why_not and (apply or dry_run or undoing):
        raise ValidationError("why_not", "only lists, so it cannot go with --apply or an undo")
    abstentions: list[Abstention] = []
    opening = opened_as_of(store, app, as_of, replica_id=replica_id, signing_key=signing_key)
    with opening as memory, progress_bar("Working") as progress:
        report = None
        if undoing:
            report = library.undo(
                memory,
                run_id,
                resolver=undo_resolver,
                namespace=namespace,
                actor_id=actor_id,
                dry_run=dry_run,
                progress=progress,
            )
        else:
            asked = memory.conflicts(namespace=namespace, limit=limit)
            found = library.suggest(
                memory,
                namespace=namespace,
                conflicts=asked,
                on_abstain=abstentions.append,
                progress=progress,
                **asking,
            )
            _warn_of_unknown(memory, namespace, order, asked)
            confident = [each for each in found if each.confidence >= min_confidence]
            if apply or dry_run:
                report = library.apply_suggestions(
                    memory,
                    found,
                    min_confidence=min_confidence,
                    actor_id=actor_id,
                    dry_run=dry_run,
                    progress=progress,
                )
    if as_json:
        show_json(abstentions if why_not else report or confident)
    elif why_not:
        _show_abstentions(abstentions, len(asked), PAGE if limit is None else limit)
    elif report is None:
        _show_suggestions(confident, len(asked), PAGE if limit is None else limit)
    elif undoing:
        say(f"{'Would reopen' if dry_run else 'Reopened'} {counted(report.applied, 'conflict')}.")
        if not report.applied:
            say("No decision that still stands matches; check the run's id or the resolver's name.")
    else:
        _show_applied(report, dry_run, command_line("suggest", store, undo=report.run_id, app=app))


def sources(
    store: Store,
    namespace: OneNamespace = None,
    by_predicate: Annotated[bool, Option("--by-predicate", help="Add a row for each predicate.")] = False,
    limit: Limit = None,
    offset: Offset = 0,
    as_of: AsOf = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Show how often each source is right where there is a conflict.

    The estimate comes from people's decisions and, much less, from agreement among sources.

    Example:
      statefuse sources a.db --namespace flights --by-predicate
    """
    with opened_as_of(store, app, as_of) as memory, progress_bar("Reading conflicts") as progress:
        records = library.sources(memory, namespace=namespace, progress=progress)
    if as_json:
        show_json(records[offset:][:limit])
    elif records:
        show_page(records, "source", limit, offset, lambda page: _show_sources(page, by_predicate))
    else:
        say("No source has a part in a conflict.")


def _warn_of_unknown(
    memory: Memory, namespace: str | None, order: list[str] | None, asked: list[Conflict]
) -> None:
    if namespace is not None and not asked:
        topics = topics_under(memory.store, topic_prefix(clean_name(namespace, "namespace")))
        if not any(topic_key(topic).subject for topic in topics):
            complain(f"warning: the namespace {spelled(namespace)} has no claims")
    if order and asked:
        known = {each for case in cases_of(memory, asked) for side in case.sides for each in side.sources}
        for name in order:
            if not any(each.is_called(name) for each in known):
                complain(f"warning: --order {spelled(name)} matches no source of these conflicts")


def _show_suggestions(suggestions: list[Suggestion], asked: int, most: int) -> None:
    if not asked:
        say("No conflicts need review.")
        return
    rows = [
        (
            short(each.conflict.conflict_id),
            percent(each.confidence),
            [f"{each.conflict.key} = {brief(spelled(each.value))}", clipped(each.reason, 300)],
        )
        for each in suggestions[:most]
    ]
    if rows:
        show_table(["Conflict", "Confidence", "Suggestion"], rows, whole=2)
        say()
    more = f" These are the first {len(rows)}; --json lists all." if len(rows) < len(suggestions) else ""
    say(f"{counted(len(suggestions), 'suggestion')} for {counted(asked, 'conflict')}.{more}")
    if suggestions:
        say("Nothing was written. Add --apply to accept, and --min-confidence to accept only the surer ones.")


def _show_abstentions(abstentions: list[Abstention], asked: int, most: int) -> None:
    rows = [
        (short(a.conflict.conflict_id), str(a.conflict.key), clipped(a.reason, 300))
        for a in abstentions[:most]
    ]
    if rows:
        show_table(["Conflict", "Key", "Why there is no suggestion"], rows)
        say()
    say(f"It abstains on {len(abstentions):,} of {counted(asked, 'conflict')}.")


def _show_applied(report: ApplyReport, dry_run: bool, undo: str) -> None:
    say(f"{'Would apply' if dry_run else 'Applied'} {counted(report.applied, 'suggestion')}.")
    if report.below_threshold:
        say(f"Left out {report.below_threshold:,} below the threshold.")
    if report.run_id:
        say(f"To take this back: {undo}")
    show_skipped(report.skipped)


def _show_sources(page: Sequence[SourceReliability], by_predicate: bool) -> None:
    rows = []
    for each in page:
        kind = "/".join(part for part in each.source[:2] if part and part != each.source.name)
        echoes = some_of([brief(other.name) for other in each.echoes], 2)
        rows.append((brief(each.source.name), brief(kind), *_figures(each), echoes))
        if by_predicate:
            rows += ((f"  {brief(name)}", "", *_figures(its), "") for name, its in each.by_predicate.items())
    show_table(["Source", "Kind", "Estimate", "Right in", "Votes", "Echoes"], rows, whole=0)


def _figures(record: TrackRecord) -> tuple[str, str, str]:
    reviews = f"{record.right:,} of {record.reviewed:,}" if record.reviewed else ""
    return percent(record.accuracy), reviews, f"{record.conflicts:,}"
