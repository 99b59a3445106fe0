"""Clearing conflicts: resolvers that suggest, provenance, worksheets and reports."""

from statefuse.review._applying import ApplyReport, Skipped, apply_suggestions, undo
from statefuse.review._cases import Case, Side
from statefuse.review._detectors import capacity, dependency_cycles, double_booking
from statefuse.review._graph import Provenance, ProvenanceEdge, ProvenanceNode
from statefuse.review._origins import SourceKey
from statefuse.review._provenance import impact, why
from statefuse.review._reliability import SourceReliability, TrackRecord, queue, sources
from statefuse.review._report import write_report
from statefuse.review._resolver import Choice, Resolver, Suggestion
from statefuse.review._sourcing import SourceRetraction, retract_source
from statefuse.review._suggesting import suggest
from statefuse.review._worksheet import export_worksheet
from statefuse.review._worksheet_applying import apply_worksheet

__all__ = [
    "ApplyReport",
    "Case",
    "Choice",
    "Provenance",
    "ProvenanceEdge",
    "ProvenanceNode",
    "Resolver",
    "Side",
    "Skipped",
    "SourceKey",
    "SourceReliability",
    "SourceRetraction",
    "Suggestion",
    "TrackRecord",
    "apply_suggestions",
    "apply_worksheet",
    "capacity",
    "dependency_cycles",
    "double_booking",
    "export_worksheet",
    "impact",
    "queue",
    "retract_source",
    "sources",
    "suggest",
    "undo",
    "why",
    "write_report",
]
