"""Reading a store through the fold: cached answers, the conflict index and pinned views."""

from statefuse.reads._answers import answer_of
from statefuse.reads._change import Change, change_between
from statefuse.reads._configuration import Configuration, Guard, ProposedClaim
from statefuse.reads._feed import Changes, FeedCursor
from statefuse.reads._folding import folds, keys_under
from statefuse.reads._index import SAVE_EVERY, ConflictIndex
from statefuse.reads._lookup import clean_short_id, evidence_of, expand_id, held_entry, history_of, no_such_op
from statefuse.reads._origins import Origins, SourceKey, key_of
from statefuse.reads._past import Past, enders
from statefuse.reads._peers import PeerStatus, contact_notes, peer_statuses, record_contact
from statefuse.reads._query import (
    MAX_HITS,
    MAX_QUERY,
    Query,
    build_query,
    check_count,
    check_page,
    clean_query,
    source_names,
)
from statefuse.reads._reader import Detector, Reader, no_such_conflict
from statefuse.reads._rulebook import SETTING_SCHEMAS, Rulebook
from statefuse.reads._state import State, view_of
from statefuse.reads._status import QuarantinedOp, Status, quarantined, status_of
from statefuse.reads._view import IndexView

__all__ = [
    "MAX_HITS",
    "MAX_QUERY",
    "SAVE_EVERY",
    "SETTING_SCHEMAS",
    "Change",
    "Changes",
    "Configuration",
    "ConflictIndex",
    "Detector",
    "FeedCursor",
    "Guard",
    "IndexView",
    "Origins",
    "Past",
    "PeerStatus",
    "ProposedClaim",
    "QuarantinedOp",
    "Query",
    "Reader",
    "Rulebook",
    "SourceKey",
    "State",
    "Status",
    "answer_of",
    "build_query",
    "change_between",
    "check_count",
    "check_page",
    "clean_query",
    "clean_short_id",
    "contact_notes",
    "enders",
    "evidence_of",
    "expand_id",
    "folds",
    "held_entry",
    "history_of",
    "key_of",
    "keys_under",
    "no_such_conflict",
    "no_such_op",
    "peer_statuses",
    "quarantined",
    "record_contact",
    "source_names",
    "status_of",
    "view_of",
]
