"""`doc`: listing, reading and editing working documents."""

import json
from functools import partial
from typing import Annotated, Any

from typer import Argument, Option

from statefuse.cli._json import DocumentContent, show_json
from statefuse.cli._locations import real_path
from statefuse.cli._opening import opened
from statefuse.cli._options import App, AsJson, AsOf, Replica, SigningKeyFile, Store
from statefuse.cli._terminal import say, show_table
from statefuse.documents import content_of, set_text
from statefuse.errors import ValidationError
from statefuse.history import open_document
from statefuse.memory import Memory
from statefuse.values import clean_text
from statefuse.wording import recorded


def doc(
    store: Store,
    namespace: Annotated[
        str | None, Argument(metavar="NAMESPACE", help="Without a NAME, list these.")
    ] = None,
    name: Annotated[str | None, Argument(metavar="NAME", help="The document.")] = None,
    append: Annotated[str | None, Option(metavar="TEXT", help="Add a line to its text.")] = None,
    text: Annotated[str | None, Option("--set", metavar="TEXT", help="Edit its text to be this.")] = None,
    root: Annotated[str, Option(metavar="NAME", help="The text to edit.")] = "text",
    export: Annotated[
        str | None, Option(metavar="FILE", help="Write it to a new file, as a Yjs update.")
    ] = None,
    as_of: AsOf = None,
    version: Annotated[
        str | None, Option("--at-version", metavar="VERSION", help="Read this version.")
    ] = None,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """List the working documents, or show or edit one.

    Example:
      statefuse doc a.db project plan --append "Book the venue."
      statefuse doc a.db project plan --as-of before-run
    """
    if name is None and (append, text, export, version) != (None,) * 4:
        raise ValidationError("doc", "needs the NAMESPACE and NAME of a document")
    with opened(store, app, replica_id, signing_key) as memory:
        if namespace is None or name is None:
            _list(memory, namespace, as_of, as_json)
            return
        if (
            append is None
            and text is None
            and not open_document(memory, namespace, name, as_of, version).loaded.heads
        ):
            raise ValidationError(
                "name", f"there is no document {name!r} in {namespace!r}; --append makes one"
            )
        with memory.document(namespace, name, as_of=as_of, version=version) as document:
            if text is not None:
                set_text(document, root, lambda _: clean_text(text, "text"))
            if append is not None:
                set_text(document, root, partial(_with_line, clean_text(append, "append")))
            if export is not None:
                with real_path(export).open("xb") as file:
                    file.write(document.get_update())
        content = content_of(document)
    if as_json:
        show_json(DocumentContent(namespace, name, content))
    else:
        _show(content)


def _with_line(line: str, text: str) -> str:
    return (text.removesuffix("\n") + "\n" if text else "") + line + "\n"


def _list(memory: Memory, namespace: str | None, as_of: str | None, as_json: bool) -> None:
    found = memory.documents(namespace=namespace, as_of=as_of)
    if as_json:
        show_json(found)
    elif found:
        rows = [(each.namespace, each.name, recorded(each.edited_at)) for each in found]
        show_table(["Namespace", "Document", "Edited (UTC)"], rows, whole=0)
    else:
        say("There are no documents.")


def _show(content: dict[str, Any]) -> None:
    for root, value in content.items():
        if list(content) != ["text"]:
            say(f"[{root}]")
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
        for line in text.removesuffix("\n").split("\n"):
            say(line.expandtabs())
