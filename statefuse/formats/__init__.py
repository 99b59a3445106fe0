"""Reading claims from data files, and writing them out."""

from statefuse.formats._errors import RowError
from statefuse.formats._export import export_claims
from statefuse.formats._import import ImportReport, import_file

__all__ = ["ImportReport", "RowError", "export_claims", "import_file"]
