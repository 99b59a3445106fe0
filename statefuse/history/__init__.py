"""The past of a log: tags, diffs, branches and rollback."""

from statefuse.history._branching import BranchInfo
from statefuse.history._changes import AnswerChange, Diff, DocumentChange, document_lines
from statefuse.history._facade import HistoryCalls, open_document, rewound
from statefuse.history._log import LogEntry
from statefuse.history._step import Step

__all__ = [
    "AnswerChange",
    "BranchInfo",
    "Diff",
    "DocumentChange",
    "HistoryCalls",
    "LogEntry",
    "Step",
    "document_lines",
    "open_document",
    "rewound",
]
