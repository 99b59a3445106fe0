"""`ingest`: claims from plain text."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from statefuse.cli._json import show_json
from statefuse.cli._models import ExtractorModel, ExtractorUrl, Templates, extractor_for
from statefuse.cli._opening import opened_or_created
from statefuse.cli._options import App, AsJson, Labels, Replica, SigningKeyFile, Store
from statefuse.cli._terminal import progress_bar, say, show_table
from statefuse.errors import ValidationError
from statefuse.formats import check_encoding, open_text
from statefuse.ops.kinds import Claim
from statefuse.wording import brief, counted, short, spelled


def ingest(
    store: Store,
    namespace: Annotated[str, Option(metavar="NAME", help="Where the claims go.")],
    text: Annotated[str | None, Argument(metavar="TEXT", help="The message; - is standard input.")] = None,
    file: Annotated[str | None, Option("--file", metavar="FILE", help="Read the message from here.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of the file. By default detected.")] = None,
    actor_id: Annotated[
        str | None, Option("--actor", metavar="NAME", help='Who said it, and is "I".')
    ] = None,
    message_id: Annotated[str | None, Option(metavar="ID", help="Tells apart messages of one text.")] = None,
    labels: Labels = None,
    templates: Templates = None,
    model: ExtractorModel = None,
    base_url: ExtractorUrl = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Store the claims that a message makes, with the message as their evidence.

    All of it is stored or none, and the same message again adds nothing.

    Example:
      statefuse ingest a.db "I live in Porto." --namespace people --actor user-1
      statefuse ingest a.db --file notes.txt --namespace shop --template "ships={subject} ships on {value}"
    """
    from statefuse import recall

    message, extractor = _message(text, file, encoding), extractor_for(templates, model, base_url)
    with opened_or_created(store, app, replica_id, signing_key) as memory, progress_bar("Extracting"):
        report = recall.ingest(
            memory,
            message,
            namespace=namespace,
            extractor=extractor,
            actor_id=actor_id,
            message_id=message_id,
            labels=labels,
        )
        claims = [c for each in report.claim_ids if isinstance(c := memory.op(each).record, Claim)]
    if as_json:
        show_json(report)
        return
    if report.already_ingested:
        say("This message was ingested before; nothing was added.")
    elif claims:
        rows = [(short(c.claim_id), *c.key[1:], brief(spelled(c.value))) for c in claims]
        show_table(["Claim", "Subject", "Predicate", "Value"], rows)
    elif not report.echoes:
        say("No claim was found." + ("" if model else " For other sentences, add --template or --model."))
    if report.echoes:
        say(f"Passed over {counted(report.echoes, 'repeat')} of what memory holds or took back.")
    for conflict in report.conflicts:
        say(f"{conflict.key} is now in dispute: conflict {short(conflict.conflict_id)}.")


def _message(text: str | None, file: str | None, encoding: str | None) -> str:
    from statefuse.recall import MAX_TEXT

    if (text is None) == (file is None):
        raise ValidationError("ingest", "takes either a TEXT or --file")
    if file is not None:
        check_encoding(encoding)
        with open_text(Path(file).expanduser(), file, encoding) as stream:
            return stream.read(MAX_TEXT + 1)
    if text == "-":
        try:
            return sys.stdin.read(MAX_TEXT + 1)
        except UnicodeError:
            raise ValidationError("text", "is not UTF-8; save it, and use --file") from None
    if text and " " not in text and os.path.isfile(text):
        raise ValidationError("text", f"is the name of a file; to read it, use --file {text}")
    return text or ""
