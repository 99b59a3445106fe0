"""Working documents: Yjs documents whose updates are ops. pycrdt is imported only when one is opened."""

from statefuse.documents._editing import (
    DocumentInfo,
    Editing,
    cite,
    content_at,
    content_of,
    documents_in,
    set_text,
    take_back,
)

__all__ = [
    "DocumentInfo",
    "Editing",
    "cite",
    "content_at",
    "content_of",
    "documents_in",
    "set_text",
    "take_back",
]
