"""Reading claims from files and outside sources, keeping them in step, and writing them out."""

from statefuse.formats._connectors import GitLog, LangGraphItems, Mem0Memories, SqlQuery
from statefuse.formats._errors import MassRetractionError, RowError
from statefuse.formats._export import export_claims
from statefuse.formats._import import import_file, import_records
from statefuse.formats._report import ImportReport, RecordChange
from statefuse.formats._watching import watch

__all__ = [
    "GitLog",
    "ImportReport",
    "LangGraphItems",
    "MassRetractionError",
    "Mem0Memories",
    "RecordChange",
    "RowError",
    "SqlQuery",
    "export_claims",
    "import_file",
    "import_records",
    "watch",
]
