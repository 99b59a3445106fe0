"""Suspects: names that may be one, and claims that may contradict. Guesses propose here, and ops decide."""

from statefuse.suspects._deciding import ConfirmReport, Unconfirmed, confirm, dismiss, undo_confirm
from statefuse.suspects._finding import doubts, suspects
from statefuse.suspects._judges import Judge, LlmJudge, LocalJudge
from statefuse.suspects._merging import merge_clashes
from statefuse.suspects._suspect import KINDS, LIKELY, Doubt, Suspect, SuspectKind

__all__ = [
    "KINDS",
    "LIKELY",
    "ConfirmReport",
    "Doubt",
    "Judge",
    "LlmJudge",
    "LocalJudge",
    "Suspect",
    "SuspectKind",
    "Unconfirmed",
    "confirm",
    "dismiss",
    "doubts",
    "merge_clashes",
    "suspects",
    "undo_confirm",
]
