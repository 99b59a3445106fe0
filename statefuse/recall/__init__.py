"""Recall for prompts: search, context packs with receipts, and extracting claims from text."""

from statefuse.language import Embedder, LocalEmbedder
from statefuse.recall._extractor import Extracted, Extractor, Message
from statefuse.recall._ingesting import MAX_TEXT as MAX_TEXT
from statefuse.recall._ingesting import IngestReport, ingest
from statefuse.recall._ingesting import extractor_of as extractor_of
from statefuse.recall._llm import LlmExtractor
from statefuse.recall._patterns import PatternExtractor
from statefuse.recall._recall import ContextPack, Recall
from statefuse.recall._recall import page_of as page_of

__all__ = [
    "ContextPack",
    "Embedder",
    "Extracted",
    "Extractor",
    "IngestReport",
    "LlmExtractor",
    "LocalEmbedder",
    "Message",
    "PatternExtractor",
    "Recall",
    "ingest",
]
