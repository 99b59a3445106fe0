"""`conversation`: showing, exporting and importing a thread's messages."""

from typing import Annotated

from typer import Argument, Option

from statefuse.cli._json import show_json
from statefuse.cli._opening import opened
from statefuse.cli._options import App, AsJson, IncludeCredentials, Replica, SigningKeyFile, Store
from statefuse.cli._terminal import say
from statefuse.conversations import NAMESPACE, Conversation, Part
from statefuse.errors import ValidationError
from statefuse.wording import counted, spelled


def conversation(
    store: Store,
    thread: Annotated[str, Argument(metavar="THREAD", help="The conversation's name.")],
    namespace: Annotated[str, Option(metavar="NAME", help="That of its stream.")] = NAMESPACE,
    target: Annotated[str | None, Option("--export", metavar="FILE", help="Write it as JSON.")] = None,
    source: Annotated[str | None, Option("--import", metavar="FILE", help="Add a file's messages.")] = None,
    at: Annotated[str | None, Option(metavar="EVENT", help="Up to an event, such as a fork's head.")] = None,
    include_credentials: IncludeCredentials = False,
    replica_id: Replica = None,
    signing_key: SigningKeyFile = None,
    app: App = None,
    as_json: AsJson = False,
) -> None:
    """Show, export or import a conversation.

    Example:
      statefuse conversation a.db trip
      statefuse conversation a.db trip --export trip.json
      statefuse conversation b.db trip --import trip.json
    """
    if source is not None and (target is not None or at is not None):
        raise ValidationError("import", "cannot go with --export or --at")
    with opened(store, app, replica_id, signing_key) as memory:
        talk = Conversation(memory, thread, namespace=namespace)
        if source is not None:
            _done("Imported", talk.import_json(source), as_json)
        elif not talk.stream.heads():
            raise ValidationError("thread", f"there is no conversation {thread}; `statefuse runs` lists them")
        elif target is not None:
            _done(
                "Exported", talk.export_json(target, at=at, include_credentials=include_credentials), as_json
            )
        elif as_json:
            show_json(talk.messages(at=at))
        else:
            for message in talk.messages(at=at):
                whose = f"{message.role} ({message.framework})" if message.framework else message.role
                say(f"{whose}: {'; '.join(map(_described, message.parts))}")


def _done(verb: str, count: int, as_json: bool) -> None:
    if as_json:
        show_json({"messages": count})
    else:
        say(f"{verb} {counted(count, 'message')}.")


def _described(part: Part) -> str:
    match part.type:
        case "text":
            return spelled(part.content)
        case "tool_call":
            return f"calls {part.name} with {spelled(part.arguments)}"
        case "tool_call_response":
            return spelled(part.response)
    return f"[{part.uri or part.mime_type or part.type}]"
