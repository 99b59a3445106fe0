"""`conflicts` and `resolve`: reviewing disagreements."""

from typing import Annotated, Any

from typer import Argument, Exit, Option

from statefuse.cli._conflict_views import detail_of, show_conflicts, show_detail
from statefuse.cli._json import ResolutionEntry, show_json
from statefuse.cli._opening import opened, opened_as_of
from statefuse.cli._options import (
    App,
    AsJson,
    AsOf,
    Context,
    IdempotencyKey,
    JsonValue,
    Reason,
    Replica,
    SigningKeyFile,
    Since,
    Store,
    ValidFrom,
    ValidUntil,
)
from statefuse.cli._paging import PAGE, place_in_list
from statefuse.cli._parsing import full_id, full_id_among, read_context, read_validity, read_value, value_for
from statefuse.cli._terminal import say
from statefuse.errors import ValidationError
from statefuse.materialize import Conflict, ConflictClass, ConflictStatus
from statefuse.memory import Memory
from statefuse.ops import Outcome
from statefuse.ops.kinds import Resolution, decision_lines
from statefuse.wording import short


def conflicts(
    store: Store,
    conflict: Annotated[
        str | None, Argument(metavar="CONFLICT", help="Show this one in full, with its evidence.")
    ] = None,
    namespace: Annotated[str | None, Option(metavar="NAME", help="Only in this namespace.")] = None,
    subject: Annotated[str | None, Option(metavar="NAME", help="Only about this subject.")] = None,
    predicate: Annotated[str | None, Option(metavar="NAME", help="Only about this predicate.")] = None,
    status: Annotated[
        list[ConflictStatus] | None,
        Option(metavar="<" + "|".join(ConflictStatus) + ">", help="Only with this status. Repeatable."),
    ] = None,
    resolved_too: Annotated[bool, Option("--all", help="Include resolved conflicts.")] = False,
    conflict_class: Annotated[ConflictClass | None, Option("--class", help="Only of this class.")] = None,
    source: Annotated[
        str | None, Option(metavar="NAME", help="Only with a candidate from this source (name or full id).")
    ] = None,
    since: Since = None,
    valid_at: Annotated[
        str | None, Option(metavar="TIME", help="Only those that clash at this time.")
    ] = None,
    unexpired: Annotated[bool, Option("--unexpired", help="Leave out those wholly in the past.")] = False,
    check: Annotated[bool, Option("--check", help="Exit with 1 if any match.")] = False,
    limit: Annotated[
        int | None, Option(metavar="N", help=f"List at most N. By default {PAGE}, and all with --json.")
    ] = None,
    offset: Annotated[int, Option(metavar="N", help="Skip the first N.")] = 0,
    as_of: AsOf = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List the conflicts that need review, or show one.

    Example:
      statefuse conflicts a.db --namespace project
      statefuse conflicts a.db 8d41c07be2a9
      statefuse conflicts a.db --unexpired --check
    """
    filters: dict[str, Any] = {
        "namespace": namespace,
        "subject": subject,
        "status": status or (list(ConflictStatus) if resolved_too else None),
        "conflict_class": conflict_class,
        "source": source,
        "predicate": predicate,
        "since": since,
        "valid_at": valid_at,
        "expired": False if unexpired else None,
    }
    filters = {name: wanted for name, wanted in filters.items() if wanted is not None}
    if conflict is not None and (filters or check or limit is not None or offset):
        raise ValidationError("conflict", "names one conflict, so leave out the options that filter a list")
    with opened_as_of(store, app, as_of, *filter(None, [namespace])) as memory:
        if conflict is not None:
            (show_json if as_json else show_detail)(detail_of(memory, memory.conflict(conflict)))
        elif as_json:
            show_json(memory.conflicts(**filters, limit=limit, offset=offset))
        else:
            _show_page(memory, filters, PAGE if limit is None else limit, offset)
        if check and memory.conflicts(**filters, limit=1):
            raise Exit(1)


def resolve(
    store: Store,
    conflict: Annotated[str, Argument(metavar="CONFLICT", help="The id that `conflicts` shows.")],
    select: Annotated[
        list[str] | None, Option(metavar="CLAIM", help="Keep this candidate. Repeat it to rank several.")
    ] = None,
    value: Annotated[str | None, Option("--value", metavar="VALUE", help="Merge to a new value.")] = None,
    outcome: Annotated[
        Outcome | None, Option(help="preserve lets all stand, abstain puts it off, and reopen undoes.")
    ] = None,
    reason: Reason = "",
    actor_id: Annotated[str | None, Option("--actor", metavar="NAME", help="Who decided.")] = None,
    json_value: JsonValue = False,
    context: Context = None,
    valid_from: ValidFrom = None,
    valid_until: ValidUntil = None,
    idempotency_key: IdempotencyKey = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Record a decision on a conflict.

    Give one of --select, --value and --outcome. A merged value takes the candidates' context and
    validity; give those if they differ.

    A conflict's id changes with its candidates, so if a rival has arrived since you listed it, this
    fails rather than overrule what you have not read.

    Example:
      statefuse resolve a.db 8d41c07be2a9 --select 3f9c2a71d0be --reason confirmed
      statefuse resolve a.db 8d41c07be2a9 --value 2026-04-20 --actor lead
      statefuse resolve a.db 8d41c07be2a9 --outcome reopen
    """
    if select is None and value is None and outcome is None:
        raise ValidationError("resolve", "say how, with --select CLAIM, --value VALUE or --outcome")
    merged = {} if value is None else {"value": read_value(value, json_value)}
    with opened(store, app, replica_id, signing_key) as memory:
        target, selected = _target(memory, conflict, select or [], idempotency_key)
        if value is not None and isinstance(target, Conflict):
            merged["value"] = value_for(memory, target.key.namespace, target.key.predicate, value, json_value)
        resolution_id = memory.resolve(
            target,
            select=selected or None,
            outcome=outcome,
            context=read_context(context),
            validity=read_validity(valid_from, valid_until),
            reason=reason,
            actor_id=actor_id,
            idempotency_key=idempotency_key,
            **merged,
        )
        op = memory.op(resolution_id)
        resolution = op.record if isinstance(op.record, Resolution) else None
        conflict_id = _conflict_id_now(memory, target, resolution) if resolution else None
    if as_json:
        heading = op.op_id, op.kind, op.namespace, op.replica_id, op.recorded_at
        show_json(ResolutionEntry(*heading, resolution, conflict_id))
    elif resolution:
        decision, *lines = decision_lines(resolution)
        say(f"Recorded resolution {short(resolution_id)}: {decision}")
        for line in lines:
            say(f"  {line}")
        if conflict_id and resolution.outcome is Outcome.MERGE:
            say(f"With the merged claim as a candidate, the conflict's id is now {short(conflict_id)}.")


def _conflict_id_now(memory: Memory, conflict: Conflict | str, resolution: Resolution) -> str | None:
    """Return the id of the conflict that a resolution is about. A merge changes it, by adding a candidate."""
    if isinstance(conflict, Conflict) and resolution.outcome is not Outcome.MERGE:
        return conflict.conflict_id
    subject = conflict.key.subject if isinstance(conflict, Conflict) else None
    namespace = memory.op(resolution.resolution_id).namespace
    for found in memory.conflicts(namespace=namespace, subject=subject, status=list(ConflictStatus)):
        if any(each.resolution_id == resolution.resolution_id for each in found.resolutions):
            return found.conflict_id
    return None


def _show_page(memory: Memory, filters: dict[str, Any], limit: int, offset: int) -> None:
    page = memory.conflicts(**filters, limit=limit, offset=offset)
    end = offset + len(page)
    if len(page) < limit and (page or not offset):
        total = end
    else:  # The store keeps the unfiltered count, so that a first page need not load every conflict.
        total = len(memory.conflicts(**filters)) if filters else memory.status().conflicts
    if not total:
        say("No conflicts match." if filters else "No conflicts need review.")
        return
    if page:
        show_conflicts(page)
        say()
    say(place_in_list(len(page), offset, total, "conflict"))
    say("See one with its evidence: statefuse conflicts STORE CONFLICT")


def _target(
    memory: Memory, conflict: str, select: list[str], key: str | None
) -> tuple[Conflict | str, list[str]]:
    """Return the conflict to resolve, and the full ids of the selected claims."""
    if key is not None and memory.written(key):
        # A retry. The conflict may have another id by now, and the library knows it by the key.
        return conflict, [full_id(memory, each, "select") for each in select]
    found = memory.conflict(conflict)
    candidates = [claim.claim_id for claim in found.candidates]
    return found, [full_id_among(candidates, each, "select") for each in select]
