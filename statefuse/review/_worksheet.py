"""Writing a worksheet: a CSV file with a row for each side of each conflict."""

import csv
from collections.abc import Iterator
from typing import Any

from statefuse.errors import ValidationError
from statefuse.formats import FilePath, check_progress, replacing_text
from statefuse.materialize import is_dispute
from statefuse.memory import Memory
from statefuse.policy import Outlet, terms_of
from statefuse.reads import check_page
from statefuse.review._applying import version_of
from statefuse.review._briefs import Brief, Briefer, percent, review_order, some_of
from statefuse.review._cells import CHOICE, ID, NEW_VALUE, REASON, VALUE, RowId, text_cell, value_cell
from statefuse.review._output import output_path
from statefuse.review._resolver import Resolver
from statefuse.values import Progress
from statefuse.wording import counted, short

HOW_TO = (
    "Type x under choice beside the right value. Or type all to keep every value, or later to put it off. "
    "If none is right, fill in new value."
)

# The instructions head an empty column. A line above the header would get in the way of sorting.
_COLUMNS = (
    *("conflict", "subject", "predicate", VALUE, "suggested", CHOICE, NEW_VALUE, REASON),
    *("sources", "evidence", "notes", "namespace", ID, HOW_TO),
)
_SOURCES_LISTED, _EVIDENCE_LISTED = 5, 3


def export_worksheet(
    memory: Memory,
    destination: FilePath,
    *,
    namespace: str | None = None,
    limit: int | None = None,
    resolver: str | Resolver = "reliability",
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> int:
    """Write the conflicts that need review to a CSV file for a spreadsheet, and return how many there were.

    The most informative come first. `apply_worksheet` commits the choices that someone fills in.

    Args:
        destination: The path of the CSV file.
        limit: At most this many conflicts.
        resolver, options: Whose suggestions to show, as for `suggest`.
        overwrite: Replace the file if there is one.

    Raises:
        ValidationError: An argument is wrong, or the file exists.
        StoreError: The file cannot be written.
    """
    path = output_path(memory, destination, overwrite)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValidationError("destination", f"a worksheet is CSV, not {path.suffix}; end its name in .csv")
    check_page(0, limit)
    check_progress(progress)
    briefer = Briefer(memory, namespace, resolver, options, progress)
    conflicts = review_order(memory, namespace, progress)[:limit]
    outlet = Outlet(memory.store, terms_of(memory, None, None, False))
    with replacing_text(path) as stream:
        stream.write("\ufeff")  # Without it, Excel does not read UTF-8.
        writer = csv.DictWriter(stream, _COLUMNS)
        writer.writeheader()
        for number, brief in enumerate(briefer.briefs(conflicts), 1):
            writer.writerows(outlet.masked(list(_rows(number, brief)), brief.conflict.key))
    outlet.warn()
    return len(conflicts)


def _rows(number: int, brief: Brief) -> Iterator[dict[str, object]]:
    conflict = brief.conflict
    for place, option in enumerate(brief.options):
        suggestion = brief.suggestion if option.suggested else None
        notes = [
            option.scope,
            option.verdict and f"{option.verdict} earlier",
            f"Suggested: {suggestion.reason}" if suggestion else "",
            *([] if place else [conflict.reason, *brief.decisions]),
        ]
        sources = f"{counted(len(option.sources), 'source')}: {some_of(option.sources, _SOURCES_LISTED)}"
        key = option.claim.key if is_dispute(conflict) else conflict.key
        yield {
            "conflict": number,
            **{part: value_cell(name) for part, name in key._asdict().items()},
            VALUE: value_cell(option.claim.value),
            "suggested": percent(suggestion.confidence) if suggestion else "",
            "sources": text_cell(sources),
            "evidence": text_cell(some_of(option.evidence, _EVIDENCE_LISTED, " | ")),
            "notes": text_cell(" | ".join(filter(None, notes))),
            ID: str(RowId(conflict.conflict_id, version_of(conflict), short(option.claim.claim_id))),
        }
