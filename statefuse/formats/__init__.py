"""Reading claims from files and outside sources, keeping them in step, and writing them out."""

from statefuse.formats._arguments import FilePath as FilePath
from statefuse.formats._arguments import check_progress as check_progress
from statefuse.formats._arguments import clean_path as clean_path
from statefuse.formats._arguments import printable as printable
from statefuse.formats._connectors import GitLog, LangGraphItems, Mem0Memories, SqlQuery
from statefuse.formats._errors import MassRetractionError, RowError
from statefuse.formats._escaping import escape as escape
from statefuse.formats._escaping import is_plain as is_plain
from statefuse.formats._escaping import unescape as unescape
from statefuse.formats._export import export_claims
from statefuse.formats._export import replacing_text as replacing_text
from statefuse.formats._import import import_file, import_records
from statefuse.formats._json import unique_keys as unique_keys
from statefuse.formats._langgraph_keys import claimed_value as claimed_value
from statefuse.formats._langgraph_keys import labels_of as labels_of
from statefuse.formats._langgraph_keys import name_for as name_for
from statefuse.formats._langgraph_keys import subject_of as subject_of
from statefuse.formats._langgraph_keys import text_of as text_of
from statefuse.formats._plain_json import OpEntry as OpEntry
from statefuse.formats._plain_json import op_entry as op_entry
from statefuse.formats._plain_json import plain as plain
from statefuse.formats._report import ImportReport, RecordChange
from statefuse.formats._rows import InputRow as InputRow
from statefuse.formats._rows import field_name as field_name
from statefuse.formats._tables import read_table as read_table
from statefuse.formats._text import check_encoding as check_encoding
from statefuse.formats._text import open_text as open_text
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
