"""The options that choose an embedder and an extractor."""

import os
from typing import TYPE_CHECKING, Annotated

from typer import Option

from statefuse.cli._loading import load_named
from statefuse.errors import ValidationError

if TYPE_CHECKING:
    from statefuse.language import Embedder
    from statefuse.recall import Extractor

EmbedderName = Annotated[
    str | None,
    Option("--embedder", metavar="NAME", help="Search by meaning too: local, a model, or MODULE:NAME."),
]
Templates = Annotated[
    list[str] | None,
    Option("--template", metavar="[PREDICATE=]TEMPLATE", help="A sentence to extract from. Repeatable."),
]
ExtractorModel = Annotated[
    str | None, Option("--model", metavar="PROVIDER:MODEL", help="Extract with a language model.")
]
ExtractorUrl = Annotated[
    str | None, Option("--base-url", metavar="URL", help="For --model: an OpenAI-compatible endpoint.")
]


def embedder_named(name: str | None) -> "Embedder | None":
    """Return the local model, a model by its folder or its name on Hugging Face, or the user's function."""
    from statefuse.language import LocalEmbedder

    if name is None:
        return None
    if ":" in name and not os.path.isdir(name):
        own: Embedder = load_named(name, "embedder", "myapp.search:embed")
        return own
    return LocalEmbedder() if name == "local" else LocalEmbedder(name)


def extractor_for(templates: list[str] | None, model: str | None, base_url: str | None) -> "Extractor":
    """Return the extractor that the options ask for."""
    from statefuse.recall import LlmExtractor, PatternExtractor

    if model is not None:
        if templates:
            raise ValidationError("templates", "does not go with --model")
        return LlmExtractor(model, base_url=base_url)
    if base_url is not None:
        raise ValidationError("base_url", "goes with --model")
    return PatternExtractor(dict(map(_template, templates or ())))


def _template(text: str) -> tuple[str, str | None]:
    predicate, equals, template = text.partition("=")
    return (template, predicate.strip()) if equals and "{" not in predicate else (text, None)
