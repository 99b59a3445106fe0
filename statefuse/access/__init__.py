"""Policies, and the screen that applies one to what a caller reads."""

from statefuse.access._detectors import MASK, detect, masked
from statefuse.access._policy import (
    Policy,
    PolicySource,
    Visibility,
    folded,
    policy_of,
    snapshot_of,
    verdicts_for,
)
from statefuse.access._screen import REDACTED, Screen, logger

__all__ = [
    "MASK",
    "REDACTED",
    "Policy",
    "PolicySource",
    "Screen",
    "Visibility",
    "detect",
    "folded",
    "logger",
    "masked",
    "policy_of",
    "snapshot_of",
    "verdicts_for",
]
