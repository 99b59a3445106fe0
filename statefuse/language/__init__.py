"""Reading human language: the words of a text, and its meaning as a vector."""

from statefuse.language._embedding import Embedder, LocalEmbedder, Model, ModelFiles
from statefuse.language._terms import (
    COMMON_WORDS,
    name_search_words,
    name_words,
    search_words,
    stem,
    words_of,
)

__all__ = [
    "COMMON_WORDS",
    "Embedder",
    "LocalEmbedder",
    "Model",
    "ModelFiles",
    "name_search_words",
    "name_words",
    "search_words",
    "stem",
    "words_of",
]
