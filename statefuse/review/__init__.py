"""Clearing conflicts: resolvers that suggest, provenance, worksheets and reports."""

from statefuse.review._applying import ApplyReport, Skipped, apply_suggestions, undo
from statefuse.review._cases import Case, Side
from statefuse.review._origins import SourceKey
from statefuse.review._reliability import SourceReliability, TrackRecord, queue, sources
from statefuse.review._report import write_report
from statefuse.review._resolver import Choice, Resolver, Suggestion
from statefuse.review._suggesting import suggest
from statefuse.review._worksheet import export_worksheet
from statefuse.review._worksheet_applying import apply_worksheet

__all__ = [
    "ApplyReport",
    "Case",
    "Choice",
    "Resolver",
    "Side",
    "Skipped",
    "SourceKey",
    "SourceReliability",
    "Suggestion",
    "TrackRecord",
    "apply_suggestions",
    "apply_worksheet",
    "export_worksheet",
    "queue",
    "sources",
    "suggest",
    "undo",
    "write_report",
]
