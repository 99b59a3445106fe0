"""Who may read what: labels, the detectors that suggest them, and policies over them."""

from statefuse.access import REDACTED, Policy
from statefuse.policy._labelling import LabelSuggestion, add_labels, labels, remove_labels, suggest_labels
from statefuse.policy._outlet import Outlet as Outlet
from statefuse.policy._outlet import Terms as Terms
from statefuse.policy._outlet import terms_of as terms_of

__all__ = ["REDACTED", "LabelSuggestion", "Policy", "add_labels", "labels", "remove_labels", "suggest_labels"]
