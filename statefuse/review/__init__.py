"""Clearing conflicts: resolvers that suggest, provenance, worksheets and reports."""

from statefuse.reads import SourceKey
from statefuse.review._applying import ApplyReport, Skipped, apply_suggestions, undo
from statefuse.review._applying import version_of as version_of
from statefuse.review._briefs import Brief as Brief
from statefuse.review._briefs import Briefer as Briefer
from statefuse.review._briefs import Option as Option
from statefuse.review._briefs import decision_text as decision_text
from statefuse.review._briefs import percent as percent
from statefuse.review._briefs import some_of as some_of
from statefuse.review._cases import Case, Side
from statefuse.review._cases import cases_of as cases_of
from statefuse.review._detectors import capacity, dependency_cycles, double_booking
from statefuse.review._estimate import Estimate as Estimate
from statefuse.review._graph import Provenance, ProvenanceEdge, ProvenanceNode
from statefuse.review._ledger import estimate_for as estimate_for
from statefuse.review._provenance import Step as Step
from statefuse.review._provenance import Walker as Walker
from statefuse.review._provenance import impact, why
from statefuse.review._queueing import most_informative as most_informative
from statefuse.review._reliability import Reliability as Reliability
from statefuse.review._reliability import SourceReliability, TrackRecord, queue, sources
from statefuse.review._reliability import reliabilities as reliabilities
from statefuse.review._report import CONFIDENT as CONFIDENT
from statefuse.review._report import write_report
from statefuse.review._resolver import Abstention, Choice, Resolver, Suggestion
from statefuse.review._sitting import Sitting as Sitting
from statefuse.review._sourcing import SourceRetraction, retract_source
from statefuse.review._suggesting import BUILT_IN as BUILT_IN
from statefuse.review._suggesting import resolver_for as resolver_for
from statefuse.review._suggesting import suggest
from statefuse.review._suggesting import suggestion_for as suggestion_for
from statefuse.review._taking_back import decisions_of_run as decisions_of_run
from statefuse.review._taking_back import last_decision as last_decision
from statefuse.review._taking_back import run_of as run_of
from statefuse.review._taking_back import take_back as take_back
from statefuse.review._typed import typed_value as typed_value
from statefuse.review._worksheet import HOW_TO as HOW_TO
from statefuse.review._worksheet import export_worksheet
from statefuse.review._worksheet_applying import APPLIED_BEFORE as APPLIED_BEFORE
from statefuse.review._worksheet_applying import Mistake as Mistake
from statefuse.review._worksheet_applying import apply_worksheet
from statefuse.suspects import (
    ConfirmReport,
    Judge,
    LlmJudge,
    LocalJudge,
    Suspect,
    Unconfirmed,
    confirm,
    dismiss,
    suspects,
)

__all__ = [
    "Abstention",
    "ApplyReport",
    "Case",
    "Choice",
    "ConfirmReport",
    "Judge",
    "LlmJudge",
    "LocalJudge",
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
    "Suspect",
    "TrackRecord",
    "Unconfirmed",
    "apply_suggestions",
    "apply_worksheet",
    "capacity",
    "confirm",
    "dependency_cycles",
    "dismiss",
    "double_booking",
    "export_worksheet",
    "impact",
    "queue",
    "retract_source",
    "sources",
    "suggest",
    "suspects",
    "undo",
    "why",
    "write_report",
]
