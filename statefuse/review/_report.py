"""One HTML file that shows a memory's conflicts and sources, and needs nothing beside it."""

from base64 import b64encode
from collections import Counter
from datetime import datetime, timezone
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import msgspec

from statefuse.formats import FilePath, check_progress, replacing_text
from statefuse.materialize import ConflictStatus
from statefuse.memory import Memory
from statefuse.policy import Outlet, terms_of
from statefuse.review._briefs import Brief, Briefer, Option, percent, review_order, some_of
from statefuse.review._output import output_path
from statefuse.review._reliability import SourceReliability, sources
from statefuse.review._resolver import Resolver
from statefuse.values import Progress
from statefuse.wording import clipped, escaped, short, spelled

CONFIDENT = 0.9

_MARK = "<!doctype html>\n<!-- statefuse report -->\n"
_LONGEST_VALUE, _EVIDENCE_LISTED = 4_000, 20


def write_report(
    memory: Memory,
    destination: FilePath,
    *,
    namespace: str | None = None,
    resolver: str | Resolver = "reliability",
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> int:
    """Write an HTML page of the sources and of all conflicts, resolved too. Return the number of conflicts.

    Args:
        destination: The path of the HTML file.
        resolver, options: Whose suggestions to show, as for `suggest`.
        overwrite: Replace the file even if it is not an earlier report.

    Raises:
        ValidationError: An argument is wrong, or another file is in the way.
        StoreError: The file cannot be written.
    """
    path = output_path(memory, destination, overwrite, _MARK)
    check_progress(progress)
    briefer = Briefer(memory, namespace, resolver, options, progress)
    conflicts = review_order(memory, namespace, progress)
    conflicts += memory.conflicts(namespace=namespace, status=ConflictStatus.RESOLVED)
    briefs = list(briefer.briefs(conflicts))
    records, status = sources(memory, namespace=namespace), memory.status()
    statuses = Counter(conflict.status for conflict in conflicts)
    figures = {
        "to review": len(conflicts) - statuses[ConflictStatus.RESOLVED],
        f"with a suggestion at {CONFIDENT:.0%} or more": sum(map(_is_confident, briefs)),
        "resolved": statuses[ConflictStatus.RESOLVED],
        f"source{'s' * (len(records) != 1)} in conflicts": len(records),
        "active claims in the store": status.claims,
    }
    outlet = Outlet(memory.store, terms_of(memory, None, None, False))
    page = _page(
        title=_html("Conflict report" if namespace is None else f"Conflict report: {namespace}"),
        byline=_html(
            f"Replica {memory.replica_id} · {datetime.now(timezone.utc):%Y-%m-%d %H:%M} UTC · "
            f"digest {short(status.digest)} · suggestions by {briefer.resolver.name}"
        ),
        figures="".join(f"<li><b>{count:,}</b> {name}</li>" for name, count in figures.items()),
        statuses="".join(
            f'<option value="{each}">{each} ({statuses[each]:,})</option>'
            for each in ConflictStatus
            if statuses[each]
        ),
        sources="\n".join(map(_source_row, records)),
        # With no `<`, the data cannot end its element.
        data=msgspec.json.encode([outlet.masked(_conflict_data(each), each.conflict.key) for each in briefs])
        .decode()
        .replace("<", r"\u003c"),
    )
    with replacing_text(path) as stream:
        stream.write(page)
    outlet.warn()
    return len(conflicts)


def _page(**parts: str) -> str:
    folder = files(__package__) / "_report_page"
    for part, file in ("style", "report.css"), ("script", "report.js"):
        parts[part] = (folder / file).read_text("utf-8")
        parts[f"{part}_hash"] = b64encode(sha256(parts[part].encode()).digest()).decode()
    return _MARK + Template((folder / "report.html").read_text("utf-8")).substitute(parts)


def _html(text: str) -> str:
    return escape(escaped(text))


def _is_confident(brief: Brief) -> bool:
    return brief.suggestion is not None and brief.suggestion.confidence >= CONFIDENT


def _source_row(record: SourceReliability) -> str:
    source = record.source
    kind = "/".join(part for part in source[:2] if part and part != source.name)
    cells = [
        f"{_html(source.name)} <small>{_html(kind)}</small>",
        f'<meter value="{record.accuracy}"></meter> {percent(record.accuracy)}',
        f"{record.right:,} of {record.reviewed:,}" if record.reviewed else "",
        f"{record.conflicts:,}",
        _html(some_of([each.name for each in record.echoes], 3)),
    ]
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _conflict_data(brief: Brief) -> dict[str, object]:
    conflict, suggestion = brief.conflict, brief.suggestion
    return {
        "id": short(conflict.conflict_id),
        "key": list(map(escaped, conflict.key)),
        "status": conflict.status.value,
        "sides": list(map(_side_data, brief.options)),
        "notes": [escaped(note) for note in (conflict.reason, *brief.decisions) if note],
        "confidence": percent(suggestion.confidence) if suggestion else None,
        "confident": _is_confident(brief),
        "why": escaped(suggestion.reason) if suggestion else None,
    }


def _side_data(option: Option) -> dict[str, object]:
    return {
        "value": escaped(clipped(spelled(option.claim.value), _LONGEST_VALUE)),
        "sources": list(map(escaped, option.sources)),
        "evidence": list(map(escaped, option.evidence[:_EVIDENCE_LISTED])),
        "omitted": max(len(option.evidence) - _EVIDENCE_LISTED, 0),
        "scope": escaped(option.scope),
        "verdict": option.verdict,
        "suggested": option.suggested,
    }
