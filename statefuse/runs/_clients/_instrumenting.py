"""`instrument`: telling which SDK a client is of."""

from typing import TypeVar

from statefuse.errors import ValidationError
from statefuse.runs._clients import _google, _openai_anthropic
from statefuse.runs._clients._call import Destination
from statefuse.runs._clients._writing import watch_collector
from statefuse.runs._stream import Stream

Client = TypeVar("Client")


def instrument(client: Client, stream: Stream, *, content: bool = False) -> Client:
    """Record a client's calls in a stream, as `model_call` events, and return the same client.

    Copies that it makes from now on record there too. Called again, it moves the client to another stream.

    Args:
        client: A client of `openai`, `anthropic` or `google-genai`, sync or async.
        stream: Where to record, from `Runs.stream`.
        content: Also keep requests, answers and the text of errors. Keys and headers are never kept.
    """
    if not isinstance(stream, Stream):
        raise ValidationError("stream", f"must be a Stream, from Runs.stream, not {type(stream).__name__}")
    if not isinstance(content, bool):
        raise ValidationError("content", "must be True or False")
    stream._writable()
    watch_collector()
    for base in type(client).__mro__:
        sdk = base.__module__.partition(".")[0]
        if sdk in ("openai", "anthropic") and base.__name__ in ("SyncAPIClient", "AsyncAPIClient"):
            _openai_anthropic.attach(
                client, Destination(stream, content, sdk), base.__name__ == "AsyncAPIClient"
            )
            return client
        if base.__module__ == "google.genai.client" and base.__name__ in ("Client", "AsyncClient"):
            _google.attach(client, Destination(stream, content, "google"))
            return client
    raise ValidationError(
        "client",
        "must be a client such as openai.OpenAI(), anthropic.Anthropic() or google.genai.Client(), "
        f"not {type(client).__name__}",
    )
