"""`labels`: what detectors suggest, and what a reviewer decides."""

from collections.abc import Sequence
from typing import Annotated, Literal

from typer import Argument

from statefuse import policy
from statefuse._collections import grouped
from statefuse.cli._json import LabelReport, show_json
from statefuse.cli._opening import opened
from statefuse.cli._options import (
    App,
    AsJson,
    Labels,
    Limit,
    Offset,
    OneNamespace,
    Reason,
    Replica,
    SigningKeyFile,
    Store,
)
from statefuse.cli._paging import show_page
from statefuse.cli._parsing import full_id
from statefuse.cli._resolvers import Actor
from statefuse.cli._terminal import progress_bar, say, show_table
from statefuse.errors import ValidationError
from statefuse.memory import Memory
from statefuse.policy import LabelSuggestion
from statefuse.wording import counted, short


def labels(
    store: Store,
    action: Annotated[
        Literal["suggest", "promote", "add", "remove", "show"],
        Argument(metavar="ACTION", help="suggest, promote, add, remove or show."),
    ] = "suggest",
    ids: Annotated[list[str] | None, Argument(metavar="ID", help="Claims or evidence.")] = None,
    labels: Labels = None,
    namespace: OneNamespace = None,
    actor_id: Actor = None,
    reason: Reason = "",
    limit: Limit = None,
    offset: Offset = 0,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Find emails, phone numbers, card numbers and API tokens, and label them for a policy.

    A suggestion does nothing until someone promotes it: those of the given ids, or else all.

    Example:
      statefuse labels a.db suggest
      statefuse labels a.db promote --label pii --actor lead
      statefuse labels a.db add 3f9c2a71d0be --label legal --actor lead
    """
    if action in ("add", "remove", "show") and not ids:
        raise ValidationError(action, "takes the ID of a claim or of evidence")
    if action in ("promote", "add", "remove") and actor_id is None:
        raise ValidationError("actor_id", "is needed, as labels are given under a reviewer's name")
    with opened(store, app, replica_id, signing_key) as memory:
        op_ids, changed = [full_id(memory, each, "id") for each in ids or ()], 0
        if action in ("suggest", "promote"):
            found = _suggestions(memory, namespace, op_ids, labels)
            if action == "suggest":
                _show_suggestions(found, limit, offset, as_json)
                return
            op_ids = list(dict.fromkeys(each.op_id for each in found))
            with memory.batch():
                for label, same in grouped(found, lambda each: each.label).items():
                    policy.add_labels(
                        memory, [each.op_id for each in same], [label], actor_id=actor_id or "", reason=reason
                    )
            changed = len(op_ids)
        elif action != "show":
            change = policy.add_labels if action == "add" else policy.remove_labels
            changed = change(memory, op_ids, labels or [], actor_id=actor_id or "", reason=reason)
        report = LabelReport(changed, {each: policy.labels(memory, each) for each in op_ids})
    if as_json:
        show_json(report)
    elif action == "show":
        show_table(
            ["Op", "Labels"], [(short(i), ", ".join(held) or "(none)") for i, held in report.labels.items()]
        )
    else:
        say(f"Changed the labels of {counted(changed, 'op')}.")


def _suggestions(
    memory: Memory, namespace: str | None, op_ids: list[str], labels: list[str] | None
) -> list[LabelSuggestion]:
    with progress_bar("Looking") as progress:
        found = policy.suggest_labels(memory, namespace=namespace, progress=progress)
    return [
        each
        for each in found
        if (not op_ids or each.op_id in op_ids) and (not labels or each.label in labels)
    ]


def _show_suggestions(found: list[LabelSuggestion], limit: int | None, offset: int, as_json: bool) -> None:
    def table(some: Sequence[LabelSuggestion]) -> None:
        rows = [(short(s.op_id), s.kind, str(s.key), s.label, f"{s.detector} {s.hint}") for s in some]
        show_table(["Op", "Kind", "Key", "Label", "Found"], rows)

    if as_json:
        show_json(found[offset : None if limit is None else offset + limit])
    elif found:
        show_page(found, "suggestion", limit, offset, table)
    else:
        say("There is nothing to suggest.")
