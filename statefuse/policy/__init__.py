"""Who may read what: labels, the detectors that suggest them, and policies over them."""

from statefuse.policy._labelling import LabelSuggestion, add_labels, labels, remove_labels, suggest_labels
from statefuse.policy._policy import Policy
from statefuse.policy._screen import REDACTED

__all__ = ["REDACTED", "LabelSuggestion", "Policy", "add_labels", "labels", "remove_labels", "suggest_labels"]
