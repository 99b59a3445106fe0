"""Cutting text into the terms that are indexed and searched for.

It is done here and not by the database, so that every store finds the same, and no text is ever query syntax.

A word's term is the word without case and accents, stemmed as English. Its language is not known, so it also
has stems: what the stemmer of each language of its script makes of it. Words that share a stem match loosely.
"""

import re
from functools import cache, lru_cache
from threading import Lock
from typing import Any, NamedTuple
from unicodedata import name, normalize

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
_LETTERS = str.maketrans(dict(zip("øłđðıىیکة", "olddiييكه", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"})
_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")
_DIGIT = re.compile(r"\d")

_LANGUAGES = {
    "LATIN": """
        basque catalan czech danish dutch esperanto estonian finnish french german hungarian indonesian irish
        italian lithuanian norwegian polish portuguese romanian serbian sesotho spanish swedish turkish
    """,
    "CYRILLIC": "russian serbian",
    "ARABIC": "arabic persian",
    "DEVANAGARI": "hindi nepali",
    "ARMENIAN": "armenian",
    "GREEK": "greek",
    "HEBREW": "yiddish",
    "TAMIL": "tamil",
}
_STEM_MARK = "·"  # No word has it, so no stem is taken for a term.
_MIN_STEM_BYTES = 3  # Three Latin letters, or two of a script with fewer languages to confuse.

# A text is English if one word in twenty is one of these. Inside a text, a capital is more likely a title's.
_ENGLISH_WORDS = (
    "the|and|with|that|this|from|which|what|when|where|who|whose|how|does|were|been|would|should"
    "|you|they|their|she|about|into|is a|is an|was a"
)
_ENGLISH = re.compile(rf"\b(?:{_ENGLISH_WORDS}|^(?i:{_ENGLISH_WORDS}))\b")
_ENGLISH_ONE_IN = 20

_stemming = Lock()


class Word(NamedTuple):
    """What one word is found by."""

    term: str
    stems: tuple[str, ...] = ()


def words_of(text: str, *, is_query: bool = False) -> list[str]:
    """Return the words, without case or accents. Unspaced scripts give pairs and single characters."""
    return list(map(_unaccented, _as_written(text, is_query)))


def name_words(text: str) -> list[str]:
    """Return the words of a subject or a predicate, where `dueDate` is `due date`."""
    return words_of(_HUMP.sub(" ", text))


def stem(word: str) -> str:
    """Return a word without its English ending."""
    return _english(word[:_MAX_TERM]).term


def search_words(text: str, *, is_query: bool = False) -> list[Word]:
    """Return what each word of a text is found by, in order."""
    words = _as_written(text, is_query)
    # Other languages' stems would only make the index larger, and `plan` find `planet`.
    is_english = len(_ENGLISH.findall(text)) * _ENGLISH_ONE_IN >= len(words)
    return [
        (_english if is_english and word.isascii() else _any_language)(word[:_MAX_TERM]) for word in words
    ]


def name_search_words(text: str) -> list[Word]:
    """As `search_words`, for a subject or a predicate, where `dueDate` is also `due date`."""
    spaced = _HUMP.sub(" ", text)
    return search_words(text if spaced == text else f"{text} {spaced}")


def _as_written(text: str, is_query: bool) -> list[str]:
    """Return the words in lower case, with the accents that the stemmers need."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    plain = _MARKS.sub("", normalize("NFKC", normalize("NFKD", text).casefold()))
    words: list[str] = []
    for unspaced, word in _RUN.findall(plain):
        words += [word] if word else [unspaced[at : at + 2] for at in range(len(unspaced) - 1)]
        if not is_query or len(unspaced) == 1:
            words += unspaced
    return words


@lru_cache(maxsize=50_000)
def _english(word: str) -> Word:
    return Word(*_stems(_unaccented(word), ["english"]))


@lru_cache(maxsize=50_000)
def _any_language(word: str) -> Word:
    languages = "" if _DIGIT.search(word) else _LANGUAGES.get(name(word[0], "").partition(" ")[0])
    stems = sorted(set(map(_unaccented, {word, *_stems(word, languages.split())}))) if languages else []
    kept = (_STEM_MARK + each for each in stems if len(each.encode()) >= _MIN_STEM_BYTES)
    return Word(_english(word).term, tuple(kept))


def _stems(word: str, languages: list[str]) -> list[Any]:
    with _stemming:
        return [_stemmer(language).stemWord(word) for language in languages]


@cache
def _stemmer(language: str) -> Any:
    return Stemmer.Stemmer(language, 0)


def _unaccented(word: str) -> str:
    if word.isascii():
        return word
    return normalize("NFC", _MARKS.sub("", normalize("NFKD", word)).translate(_LETTERS))


_COMMON = """
    a about an and any are as at be by can could did do does for from had has have he her his how i if in is
    it its me my of on or our s she should that the their them there they this to was we were what when where
    which who whom whose why will with would you your
"""
# They tell two hits apart, but make nothing a hit unless a query has no other words.
COMMON_WORDS = frozenset(map(stem, _COMMON.split()))
