"""The list of commands, and the options that come before them."""

import inspect
from collections.abc import Callable
from typing import Annotated, cast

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
COMMANDS: dict[str, Callable[..., None]] = {
    "init": _store.init,
    "status": _store.status,
    "add": _writing.add,
    "update": _writing.update,
    "retract": _writing.retract,
    "declare": _writing.declare,
    "alias": _names.alias,
    "unalias": _names.unalias,
    "aliases": _names.aliases,
    "dispute": _names.dispute,
    "get": _reading.get,
    "list": _list.list_,
    "history": _reading.history,
    "search": _recall.search,
    "context": _recall.context,
    "receipts": _recall.receipts,
    "ingest": _ingest.ingest,
    "labels": _labels.labels,
    "conflicts": _conflicts.conflicts,
    "resolve": _conflicts.resolve,
    "review": _review.review,
    "suggest": _suggest.suggest,
    "sources": _suggest.sources,
    "suspects": _suspects.suspects,
    "report": _review.report,
    "why": _provenance.why,
    "impact": _provenance.impact,
    "log": _history.log,
    "tag": _history.tag,
    "diff": _history.diff,
    "branch": _history.branch,
    "rollback": _history.rollback,
    "doc": _documents.doc,
    "runs": _runs.runs,
    "conversation": _conversation.conversation,
    "sync": _sync.sync,
    "clone": _sync.clone,
    "bundle": _bundles.bundle,
    "serve": _serve.serve,
    "ui": _serve.ui,
    "mcp": _mcp.mcp,
    "mcp-proxy": _mcp_proxy.mcp_proxy,
    "token": _serve.token,
    "keygen": _trust.keygen,
    "trust": _trust.trust,
    "signed-by": _trust.signed_by,
    "undo-signed-by": _trust.undo_signed_by,
    "import": _import.import_,
    "export": _files.export,
    "project": _project.project,
    "verify": _health.verify,
    "repair": _health.repair,
    "doctor": _health.doctor,
    "quarantine": _quarantine.quarantine,
    "backup": _upkeep.backup,
    "compact": _upkeep.compact,
    "erase": _erasing.erase,
    "purge": _erasing.purge,
    "schema": _schema.schema,
}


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
        add_completion=False,
        rich_markup_mode=None,  # Plain help needs no import of Rich, and keeps the examples whole.
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    program.callback(help=_help_of(_root))(_root)
    for name, function in COMMANDS.items():
        program.command(name, cls=Command, help=_help_of(function))(function)
    return cast(TyperGroup, typer.main.get_command(program))
