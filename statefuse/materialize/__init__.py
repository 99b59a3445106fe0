"""The pure fold: ops in, answers and conflicts out. No I/O."""

from statefuse.materialize._compare import PARSERS
from statefuse.materialize._detectors import make_conflict, with_resolutions
from statefuse.materialize._disputes import DISPUTED, conditions, disputed_topics, side_of, whole_disputes
from statefuse.materialize._fold import (
    active_by_key,
    active_claims,
    fold_keys,
    is_detected,
    lone_fold,
    span_of,
)
from statefuse.materialize._groups import Group, by_id, identities
from statefuse.materialize._key import KeyFold, Play
from statefuse.materialize._labels import labellings_of, labels_of
from statefuse.materialize._log import Log
from statefuse.materialize._names import NO_NAMES, Names
from statefuse.materialize._results import (
    Answer,
    AnswerStatus,
    Conflict,
    ConflictClass,
    ConflictStatus,
    conflict_id_of,
    is_dispute,
)
from statefuse.materialize._rules import (
    STRICT,
    PredicateRegistry,
    Registered,
    Rule,
    Rules,
    Schemas,
    check_rule,
    contents_of,
    disagree,
    is_absent,
    revision_of,
    schemas_of,
)
from statefuse.materialize._spans import (
    BEGINNING,
    END,
    EVERYWHERE,
    Context,
    Span,
    agree,
    context_of,
    first_clash,
    narrow,
    rivals_of,
)
from statefuse.materialize._support import unsupported_claims
from statefuse.materialize._verdict import Decision, Verdict

__all__ = [
    "BEGINNING",
    "DISPUTED",
    "END",
    "EVERYWHERE",
    "NO_NAMES",
    "PARSERS",
    "STRICT",
    "Answer",
    "AnswerStatus",
    "Conflict",
    "ConflictClass",
    "ConflictStatus",
    "Context",
    "Decision",
    "Group",
    "KeyFold",
    "Log",
    "Names",
    "Play",
    "PredicateRegistry",
    "Registered",
    "Rule",
    "Rules",
    "Schemas",
    "Span",
    "Verdict",
    "active_by_key",
    "active_claims",
    "agree",
    "by_id",
    "check_rule",
    "conditions",
    "conflict_id_of",
    "contents_of",
    "context_of",
    "disagree",
    "disputed_topics",
    "first_clash",
    "fold_keys",
    "identities",
    "is_absent",
    "is_detected",
    "is_dispute",
    "labellings_of",
    "labels_of",
    "lone_fold",
    "make_conflict",
    "narrow",
    "revision_of",
    "rivals_of",
    "schemas_of",
    "side_of",
    "span_of",
    "unsupported_claims",
    "whole_disputes",
    "with_resolutions",
]
