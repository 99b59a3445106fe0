"""Cutting text into the terms that are indexed and searched for.

It is done here and not by the database, so that every store finds the same, and no text is ever query syntax.
"""

import re
from functools import lru_cache
from threading import Lock
from unicodedata import normalize

import Stemmer

_MAX_TERM = 32
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, which do not put spaces around each word.
_UNSPACED = (
    "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
    "\uac00-\ud7a3\U00020000-\U0003134f"
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Their vowel signs are not letters to `\w`.
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_RUN = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[{_INDIC}])+|[{_EMOJI}])")
_ASCII_WORD = re.compile("[a-z0-9]+")
# Accents, Hebrew and Arabic vowel marks, soft hyphens and joiners.
_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\xad\u200c\u200d]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")

_stemmer, _stemming = Stemmer.Stemmer("english", 0), Lock()


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """Return a word without its English ending."""
    with _stemming:
        return str(_stemmer.stemWord(word[:_MAX_TERM]))


def words_of(text: str, *, is_query: bool = False) -> list[str]:
    """Return the words, without case or accents. Unspaced scripts give pairs and single characters."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    plain = normalize("NFC", _MARKS.sub("", normalize("NFKD", text).casefold()).translate(_LETTERS))
    words: list[str] = []
    for unspaced, word in _RUN.findall(plain):
        words += [word] if word else [unspaced[at : at + 2] for at in range(len(unspaced) - 1)]
        if not is_query or len(unspaced) == 1:
            words += unspaced
    return words


def terms_of(text: str, *, is_query: bool = False) -> list[str]:
    """Return the stems of a text's words, in order."""
    return list(map(stem, words_of(text, is_query=is_query)))


def name_words(name: str) -> list[str]:
    """Return the words of a subject or a predicate, where `dueDate` is `due date`."""
    return words_of(_HUMP.sub(" ", name))


def name_terms(name: str) -> list[str]:
    """Return the terms of a subject or a predicate, where `dueDate` is also `due date`."""
    spaced = _HUMP.sub(" ", name)
    return terms_of(name if spaced == name else f"{name} {spaced}")


_COMMON = """
    a about an and any are as at be by can could did do does for from had has have he her his how i if in is
    it its me my of on or our s she should that the their them there they this to was we were what when where
    which who whom whose why will with would you your
"""
# They tell two hits apart, but make nothing a hit unless a query has no other words.
COMMON_WORDS = frozenset(terms_of(_COMMON))
