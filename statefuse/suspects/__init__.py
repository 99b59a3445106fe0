"""Suspects: names that may be one, and claims that may contradict. Guesses propose here, and ops decide."""

from statefuse.suspects._deciding import ConfirmReport, Unconfirmed, confirm, dismiss, undo_confirm
from statefuse.suspects._doubting import distinct, doubts, held_spelling, is_sentence, similar_keys
from statefuse.suspects._finding import suspects, with_ids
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
    "distinct",
    "doubts",
    "held_spelling",
    "is_sentence",
    "merge_clashes",
    "similar_keys",
    "suspects",
    "undo_confirm",
    "with_ids",
]
