"""`keygen`, `trust`, `signed-by` and `undo-signed-by`: who may write, and what they wrote."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from statefuse.cli._json import KeyReport, TrustReport, show_json
from statefuse.cli._opening import opened
from statefuse.cli._options import App, AsJson, DryRun, Limit, Offset, Replica, SigningKeyFile, Store
from statefuse.cli._paging import show_page
from statefuse.cli._terminal import progress_bar, say, show_table
from statefuse.errors import ValidationError
from statefuse.log import trust_path
from statefuse.ops import Op, description_of
from statefuse.trust import SigningKey
from statefuse.upkeep import UndoReport
from statefuse.wording import counted, first_few, recorded, short, spelled

PublicKey = Annotated[str, Argument(metavar="KEY", help="A public key, as keygen prints it.")]


def keygen(
    file: Annotated[str, Argument(metavar="FILE", help="A new file for the private key.")] = "statefuse.key",
    as_json: AsJson = False,
) -> None:
    """Make a key with which to sign ops.

    It prints the public key, and an entry for the trust files of peers. It never overwrites a file.

    Example:
      statefuse keygen planner.key
    """
    key = SigningKey.generate()
    key.save(os.path.expanduser(file))
    if as_json:
        show_json(KeyReport(file, key.public_key))
        return
    say(f"Wrote a private key to {file}. Keep it secret. Its public key is")
    say(key.public_key)
    say()
    say("To trust it, add this to a trust file. A list of namespaces in place of true limits a right.")
    say()
    say("[[keys]]")
    say(f"name = {spelled(Path(file).stem)}")
    say(f"key = {spelled(key.public_key)}")
    for right in "write = true", "resolve = true", "erase = false":
        say(right)


def trust(
    store: Store,
    file: Annotated[str | None, Argument(metavar="FILE", help="A trust file, in TOML.")] = None,
    off: Annotated[bool, Option("--off", help="Use no trust file, and so admit ops from anyone.")] = False,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Set or show the file that says whose ops a store admits.

    After a change, the ops in the quarantine are tried again.

    Example:
      statefuse trust a.db trust.toml
      statefuse trust a.db
      statefuse trust a.db --off
    """
    if off and file is not None:
        raise ValidationError("off", "cannot go with a file; give one or the other")
    admitted = 0
    with opened(store, app) as memory, progress_bar("Going through the quarantine"):
        if off or file is not None:
            memory.set_trust(file)
            admitted = memory.retry_quarantine()
        report = TrustReport(trust_path(memory.store), admitted, len(memory.quarantine()))
    if as_json:
        show_json(report)
        return
    say(f"Ops are checked against {report.file}." if report.file else "No trust file: anyone may write.")
    if admitted:
        say(f"Admitted {counted(admitted, 'op')} from the quarantine.")
    if report.remaining:
        say(f"The quarantine holds {counted(report.remaining, 'op')}; `statefuse quarantine` says why.")


def signed_by(
    store: Store,
    key: PublicKey,
    limit: Limit = None,
    offset: Offset = 0,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List the ops that a key signed.

    Example:
      statefuse signed-by a.db "$PUBLIC_KEY"
    """
    with opened(store, app) as memory, progress_bar("Searching"):
        ops = memory.signed_by(key)
    if as_json:
        show_json(ops[offset:][:limit])
    elif ops:
        show_page(ops, "op", limit, offset, _show_ops)
    else:
        say("That key signed no op in this store.")


def undo_signed_by(
    store: Store,
    key: PublicKey,
    reason: Annotated[str, Option(metavar="TEXT", help="Why, for whoever reads the history.")],
    dry_run: DryRun = False,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Take back a key's claims, resolutions, aliases, disputes, labels and rules.

    Revoke the key in the trust file first, so that no more of its ops are admitted. It is safe to repeat.

    Claims by others that the key replaced, retracted or erased do not come back; it lists them.

    Example:
      statefuse undo-signed-by a.db "$PUBLIC_KEY" --reason "laptop stolen" --dry-run
    """
    with opened(store, app, replica_id, signing_key) as memory, progress_bar("Undoing"):
        report = memory.undo_signed_by(key, reason=reason, dry_run=dry_run)
    if as_json:
        show_json(report)
    else:
        _show_undo(report, dry_run)


def _show_ops(ops: Sequence[Op]) -> None:
    def row(op: Op) -> tuple[str, str, str, str, list[str]]:
        about = getattr(op.record, "key", None) or op.namespace or ""
        return short(op.op_id), recorded(op.recorded_at), op.replica_id, str(about), description_of(op)

    show_table(["Op", "Time (UTC)", "Replica", "About", "What"], list(map(row, ops)), whole=2)


def _show_undo(report: UndoReport, dry_run: bool) -> None:
    counts = [
        ("Retracted", "Would retract", report.claims_retracted, "claim"),
        ("Withdrew", "Would withdraw", report.value_retractions_withdrawn, "value retraction"),
        ("Reopened", "Would reopen", report.resolutions_reopened, "resolution"),
        ("Put back the labels of", "Would put back the labels of", report.labellings_undone, "op"),
        ("Put back", "Would put back", report.rules_undone, "predicate rule"),
        ("Undid", "Would undo", report.others_undone, "other decision"),
    ]
    lines = [f"{would if dry_run else did} {counted(n, noun)}." for did, would, n, noun in counts if n]
    say(" ".join(lines) or "Nothing that the key signed is left to undo.")
    if lost := report.silenced:
        say(f"The key ended {counted(len(lost), 'claim')} by others: {first_few(list(map(short, lost)))}.")
        say("That cannot be undone, so claim those values again.")
