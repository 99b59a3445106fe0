"""The list of commands, and the options that come before them."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, cast

import typer
from typer.core import TyperGroup

from statefuse._version import __version__
from statefuse.cli._command import Command
from statefuse.cli._commands import (
    _bundles,
    _conflicts,
    _conversation,
    _documents,
    _erasing,
    _files,
    _health,
    _history,
    _import,
    _ingest,
    _labels,
    _list,
    _mcp,
    _mcp_proxy,
    _names,
    _project,
    _provenance,
    _quarantine,
    _reading,
    _recall,
    _review,
    _runs,
    _schema,
    _serve,
    _store,
    _suggest,
    _suspects,
    _sync,
    _trust,
    _upkeep,
    _writing,
)
from statefuse.cli._options import APP_HELP
from statefuse.cli._terminal import say

PROGRAM = "statefuse"

# In the order of `--help`. A command is a function: its parameters are its arguments and options,
# and its docstring, which ends with an "Example:" paragraph, is its help.
COMMANDS_BY_TASK: dict[str, dict[str, Callable[..., None]]] = {
    "Everyday": {
        "init": _store.init,
        "add": _writing.add,
        "update": _writing.update,
        "get": _reading.get,
        "list": _list.list_,
        "sync": _sync.sync,
        "conflicts": _conflicts.conflicts,
        "resolve": _conflicts.resolve,
        "ui": _serve.ui,
        "status": _store.status,
    },
    "Correct and declare": {
        "retract": _writing.retract,
        "declare": _writing.declare,
        "alias": _names.alias,
        "unalias": _names.unalias,
        "aliases": _names.aliases,
        "dispute": _names.dispute,
    },
    "Review many conflicts": {
        "review": _review.review,
        "suggest": _suggest.suggest,
        "sources": _suggest.sources,
        "suspects": _suspects.suspects,
        "report": _review.report,
        "why": _provenance.why,
        "impact": _provenance.impact,
    },
    "Import and export": {
        "import": _import.import_,
        "export": _files.export,
        "ingest": _ingest.ingest,
        "project": _project.project,
        "schema": _schema.schema,
    },
    "Serve agents": {
        "mcp": _mcp.mcp,
        "search": _recall.search,
        "context": _recall.context,
        "receipts": _recall.receipts,
        "labels": _labels.labels,
    },
    "See what happened": {
        "history": _reading.history,
        "log": _history.log,
        "diff": _history.diff,
        "tag": _history.tag,
        "branch": _history.branch,
        "rollback": _history.rollback,
        "doc": _documents.doc,
        "runs": _runs.runs,
        "conversation": _conversation.conversation,
        "mcp-proxy": _mcp_proxy.mcp_proxy,
    },
    "Span machines": {
        "serve": _serve.serve,
        "token": _serve.token,
        "clone": _sync.clone,
        "bundle": _bundles.bundle,
    },
    "Sign and trust": {
        "keygen": _trust.keygen,
        "trust": _trust.trust,
        "signed-by": _trust.signed_by,
        "undo-signed-by": _trust.undo_signed_by,
    },
    "Look after a store": {
        "doctor": _health.doctor,
        "verify": _health.verify,
        "repair": _health.repair,
        "backup": _upkeep.backup,
        "quarantine": _quarantine.quarantine,
        "compact": _upkeep.compact,
        "erase": _erasing.erase,
        "purge": _erasing.purge,
    },
}


class _Program(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for task, names in COMMANDS_BY_TASK.items():
            with formatter.section(task):
                rows = [(name.ljust(width), self.commands[name].get_short_help_str(200)) for name in names]
                formatter.write_dl(rows)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"{PROGRAM} {__version__}")
        raise typer.Exit


def _root(
    app: Annotated[str | None, typer.Option(metavar="MODULE:NAME", help=APP_HELP)] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Shared memory for AI agents that never loses a write and never picks a winner in silence.

    Example:
      statefuse add a.db project launch deadline 2026-04-10
      statefuse add b.db project launch deadline 2026-05-01
      statefuse sync a.db b.db
      statefuse conflicts a.db
    """


def _help_of(function: Callable[..., None]) -> str:
    # A paragraph that starts with a backspace is not wrapped.
    return (inspect.getdoc(function) or "").replace("\n\nExample:", "\n\n\b\nExample:")


def build_program() -> TyperGroup:
    """Return the parser for the whole command line."""
    program = typer.Typer(
        cls=_Program,
        add_completion=False,
        rich_markup_mode=None,  # Plain help needs no import of Rich, and keeps the examples whole.
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    program.callback(help=_help_of(_root))(_root)
    for commands in COMMANDS_BY_TASK.values():
        for name, function in commands.items():
            program.command(name, cls=Command, help=_help_of(function))(function)
    return cast(TyperGroup, typer.main.get_command(program))
