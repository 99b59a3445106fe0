"""`list`: what a store holds, by namespace, subject, predicate or value."""

import csv
import sys
from collections.abc import Iterable, Sequence
from shlex import quote
from typing import Annotated, Any

from typer import Argument, Option

from statefuse.cli._json import show_json
from statefuse.cli._opening import opened_as_of
from statefuse.cli._options import App, AsJson, AsOf, Context, JsonValue, Since, Store
from statefuse.cli._paging import PAGE
from statefuse.cli._parsing import read_context, value_for
from statefuse.cli._terminal import progress_bar, say, show_table
from statefuse.errors import ValidationError
from statefuse.formats import escape, is_plain
from statefuse.materialize import Answer
from statefuse.memory import Memory
from statefuse.ops import ClaimKey
from statefuse.query import NameCount, near_keys
from statefuse.session import session_of
from statefuse.wording import brief, escaped, escaped_json, spelled


def list_(
    store: Store,
    namespace: Annotated[
        str | None, Argument(metavar="NAMESPACE", help="List its keys. Without it, list the namespaces.")
    ] = None,
    subject: Annotated[str | None, Argument(metavar="SUBJECT", help="Only the keys of this subject.")] = None,
    predicate: Annotated[str | None, Option(metavar="NAME", help="Only this predicate.")] = None,
    value: Annotated[str | None, Option("--value", metavar="VALUE", help="Only with this value.")] = None,
    json_value: JsonValue = False,
    status: Annotated[
        list[str] | None,
        Option(metavar="<agreed|resolved|multiple|conflicted>", help="Only with this status. Repeatable."),
    ] = None,
    source: Annotated[str | None, Option(metavar="NAME", help="Only with a claim from this source.")] = None,
    label: Annotated[
        str | None, Option(metavar="NAME", help="Only with a claim that has this label.")
    ] = None,
    since: Since = None,
    valid_at: Annotated[str | None, Option(metavar="TIME", help="What holds at this time, not now.")] = None,
    context: Context = None,
    subjects: Annotated[bool, Option("--subjects", help="List the namespace's subjects.")] = False,
    predicates: Annotated[bool, Option("--predicates", help="List the namespace's predicates.")] = False,
    prefix: Annotated[str, Option(metavar="TEXT", help="Only the names that start with this.")] = "",
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help=f"At most N. By default {PAGE}, and all as JSON or CSV.")
    ] = None,
    after: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Start past this name. For keys, give a subject and then a predicate."),
    ] = None,
    as_of: AsOf = None,
    app: App = None,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """List namespaces, subjects or predicates, or find keys and their values.

    Rejected and expired values are left out, and never match.

    Example:
      statefuse list a.db
      statefuse list a.db crm "ACME Corp"
      statefuse list a.db crm --predicate plan --value enterprise --csv
      statefuse list a.db crm --subjects --prefix A
    """
    given = {"subject": subject, "predicate": predicate, "value": value, "status": status or None}
    given |= {"source": source, "label": label, "since": since, "valid_at": valid_at}
    filters: dict[str, Any] = {name: each for name, each in given.items() if each is not None}
    of_names = namespace is None or subjects or predicates
    if (as_csv and as_json) or (subjects and predicates):
        raise ValidationError("list", "takes one of --csv and --json, and one of --subjects and --predicates")
    if namespace is None and (subjects or predicates or filters or context):
        raise ValidationError("namespace", "is needed; `statefuse list STORE` lists them")
    if (filters or context) if of_names else prefix:
        raise ValidationError("list", "filters names by --prefix, and keys by the other options")
    if after and len(after) != (1 if of_names else 2):
        raise ValidationError("after", "give it once for a name, or twice for a subject and a predicate")
    shown = limit if as_json or as_csv else limit or PAGE
    most = limit if as_json or as_csv else (limit or PAGE) + 1  # One more, to tell whether there are more.
    with (
        opened_as_of(store, app, as_of, *filter(None, [namespace])) as memory,
        progress_bar("Indexing") as bar,
    ):
        found: Any
        if namespace is None or of_names:
            paging: dict[str, Any] = {"prefix": prefix, "limit": most, "after": after[0] if after else None}
            within = memory.subjects if subjects else memory.predicates
            found = (
                memory.namespaces(**paging, progress=bar)
                if namespace is None
                else within(namespace, **paging, progress=bar)
            )
        else:
            if value is not None:
                filters["value"] = value_for(memory, namespace, predicate, value, json_value)
            start = (namespace, after[0], after[1]) if after else None
            found = memory.find(
                namespace, **filters, context=read_context(context), limit=most, after=start, progress=bar
            )
        hint = "" if found or as_json or as_csv or not namespace else _hint(memory, namespace, subject)
    if as_json:
        show_json(found)
    elif as_csv:
        _show_csv(_name_rows(found) if of_names else _value_rows(found))
    elif not found:
        say(f"Nothing matches.{hint}")
    else:
        noun = "Namespace" if namespace is None else "Subject" if subjects else "Predicate"
        page = found[:shown]
        _show_names(noun, page) if of_names else _show_answers(page)
        if len(found) > len(page):
            last = [page[-1].name] if of_names else page[-1].key[1:]
            again = " ".join(f"--after {quote(each)}" for each in last)
            say()
            say(f"There are more: add {again}, or --csv for all.")


def _hint(memory: Memory, namespace: str, subject: str | None) -> str:
    """Tell a mistyped name from a question that has no answer."""
    if not memory.subjects(namespace, limit=1):
        return f" Nothing is known in {namespace}; `statefuse list STORE` lists the namespaces."
    near = near_keys(session_of(memory).view(), ClaimKey(namespace, subject, "")) if subject else []
    others = sorted({each.subject for each in near} - {subject or ""})
    return f" Did you mean {', '.join(map(quote, others))}?" if others else ""


def _show_names(noun: str, names: Sequence[NameCount]) -> None:
    show_table(
        [noun, "Keys", "Conflicts"], [(n.name, f"{n.keys:,}", f"{n.conflicts:,}") for n in names], whole=0
    )


def _show_answers(answers: Sequence[Answer]) -> None:
    def row(answer: Answer) -> tuple[str, str, list[str], str]:
        values = [brief(spelled(each)) for each in answer.values[:5]]
        more = [f"and {len(answer.values) - 5:,} more"] if len(answer.values) > 5 else []
        return (
            answer.key.subject,
            answer.key.predicate,
            values + more,
            answer.status + ", invalid" * bool(answer.invalid),
        )

    show_table(["Subject", "Predicate", "Value", "Status"], list(map(row, answers)), whole=0)


def _name_rows(names: Sequence[NameCount]) -> list[Sequence[object]]:
    return [NameCount.__struct_fields__, *((each.name, each.keys, each.conflicts) for each in names)]


def _value_rows(answers: Sequence[Answer]) -> list[Sequence[object]]:
    rows = ((*each.key, value, each.status.value) for each in answers for value in each.values)
    return [("namespace", "subject", "predicate", "value", "status"), *rows]


def _show_csv(rows: Iterable[Sequence[object]]) -> None:
    """A cell that a spreadsheet would run, or a terminal obey, is written as JSON."""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> str:
    return (
        value
        if is_plain(value) and escaped(value) == value
        else escaped_json(escape(value), ascii_only=False)
    )
