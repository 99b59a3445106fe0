"""Reading human language: the words of a text, and its meaning as a vector."""

from statefuse.language._embedding import Embedder, LocalEmbedder, Model, ModelFiles
from statefuse.language._terms import COMMON_WORDS, name_terms, name_words, stem, terms_of, words_of

__all__ = [
    "COMMON_WORDS",
    "Embedder",
    "LocalEmbedder",
    "Model",
    "ModelFiles",
    "name_terms",
    "name_words",
    "stem",
    "terms_of",
    "words_of",
]
