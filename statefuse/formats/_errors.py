"""The errors of an import."""

from statefuse.errors import FormatError


class RowError(FormatError):
    """A row of `file` cannot be imported. It starts on `line`, counted from 1, and `problem` says why."""

    def __init__(self, file: str, line: int, problem: str) -> None:
        super().__init__(file, line, problem)
        self.file = file
        self.line = line
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.problem}"


class MissingHeaderError(RowError):
    """No row near the top of a table names the columns that are needed."""


class MassRetractionError(FormatError):
    """An input lacks most of its snapshot, as an empty or cut-off file would. Nothing was written."""
