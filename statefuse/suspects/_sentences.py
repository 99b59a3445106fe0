"""Values that are sentences, and what can be told of two without a model. The word lists are English."""

import re
from operator import ne
from typing import Any, NamedTuple

from rapidfuzz.distance import Indel

from statefuse.language import COMMON_WORDS, name_words, stem, words_of
from statefuse.suspects._spelling import is_random

MAX_TEXT = 500

_TOKEN = re.compile(r"\w+(?:[@.:/-]\w+)*")
_CONTRACTED = re.compile(r"n['’]t\b", re.I)
_POSSESSIVE = re.compile(r"['’](?:s|re|m|ve|ll|d)\b")
_ROLE = re.compile(r"\b(?:is|was) (?:the|\w+['’]s) ")
# What memory tools call a piece of text.
_BLANK = frozenset(
    map(
        stem,
        [
            "content",
            "data",
            "entry",
            "fact",
            "item",
            "key",
            "mem",
            "memory",
            "note",
            "observation",
            "statement",
            "text",
            "value",
        ],
    )
)
_COPULAS = frozenset(("is", "are", "was", "were"))
_AUXILIARIES = _COPULAS | {"am", "do", "does", "did", "has", "have", "had", "can", "will"}
_NEGATIONS = frozenset(("no", "not", "never", "longer", "cannot"))
_AVERSIONS = _NEGATIONS | frozenset(map(stem, ("hate", "dislike", "avoid", "allergic", "stopped", "quit")))
_LIKINGS = frozenset(map(stem, ("like", "love", "enjoy")))

# What follows one of these is one of many: to have visited Peru is not to have missed Japan.
_OPEN_ENDED = frozenset(
    map(
        stem,
        ("allergic", "attended", "bought", "knows", "learning", "met", "owns", "tried", "visited", "watched"),
    )
)


class Sentence(NamedTuple):
    """A text in parts.

    Attributes:
        terms: The stems of its words, in order.
        marked: Those of them that are written as names or hold a digit.
        about: Those that name what it is about, if it starts with that.
    """

    text: str
    terms: tuple[str, ...]
    marked: frozenset[str]
    about: tuple[str, ...]

    def features(self) -> set[str]:
        """Return what to index it by."""
        return {*self.terms, *map(" ".join, zip(self.terms, self.terms[1:], strict=False))} - COMMON_WORDS

    def has_figure(self) -> bool:
        """Tell whether it holds a number or an address."""
        return not all(map(str.isalpha, self.marked))


def is_blank(name: str) -> bool:
    """Tell whether a subject or a predicate only numbers a piece of text, as `note-3` or a UUID does."""
    return is_random(name) or all(
        len(word) == 1 or stem(word) in _BLANK for word in name_words(re.sub(r"\d+", " ", name))
    )


def text_of(value: Any, predicate: str) -> str | None:
    """Return a value's text if it reads as a sentence. Under a blank predicate, two words will do."""
    while isinstance(value, dict):
        value = next((value[name] for name in ("content", "text", "memory") if name in value), None)
    if not isinstance(value, str) or (value.isascii() and " " not in value):
        return None
    words = value[:MAX_TEXT].split() if value.isascii() else words_of(value[:MAX_TEXT])
    is_prose = len(words) > 1 and any(not word[0].isupper() and word[0].isalpha() for word in words)
    return value if is_prose and (len(words) > 3 or is_blank(predicate)) else None


def parse_sentence(text: str) -> Sentence:
    """Cut a text into its parts."""
    tokens = _TOKEN.findall(_POSSESSIVE.sub("", _CONTRACTED.sub(" not", text[:MAX_TEXT])))
    terms = [stem(token.casefold()) if token.isalpha() else token.casefold() for token in tokens]
    marked = [
        (token[0].isupper() and term not in COMMON_WORDS) or "@" in token or any(map(str.isdigit, token))
        for token, term in zip(tokens, terms, strict=True)
    ]
    about = tuple(terms[at] for at in _subject_of([token.casefold() for token in tokens], marked))
    names = frozenset(term for term, is_marked in zip(terms, marked, strict=True) if is_marked)
    return Sentence(text, tuple(terms), names, about)


def without_subject(sentence: Sentence, other: Sentence) -> str:
    """Return a sentence's text with "it" for the name of what it and another are about."""
    shared = {*sentence.about, *other.about, "user"}.intersection(sentence.terms, other.terms)
    return _TOKEN.sub(lambda word: "it" if stem(word[0].casefold()) in shared else word[0], sentence.text)


def are_apart(a: Sentence, b: Sentence) -> bool:
    """Tell whether two sentences are about different things, so that both can be true."""
    return _name_others(a, b) and not _share_a_role(a, b)


def are_likings(a: Sentence, b: Sentence) -> bool:
    """Tell whether one tells of a liking that the other does not deny. One liking rules out no other."""
    if _LIKINGS.isdisjoint(a.terms + b.terms):
        return False
    shared = set(a.terms).intersection(b.terms) - COMMON_WORDS - _LIKINGS - {*a.about, *b.about, "user"}
    return not shared or _AVERSIONS.isdisjoint(a.terms) == _AVERSIONS.isdisjoint(b.terms)


def by_wording(a: Sentence, b: Sentence) -> tuple[float, str]:
    """Return the chance that two sentences contradict, as far as their words show, and why."""
    if a.terms == b.terms:
        return 0.0, ""
    plain = [
        [t for t in each.terms if t not in _NEGATIONS and t not in ("do", "doe", "did")] for each in (a, b)
    ]
    if plain[0] == plain[1] and _NEGATIONS.isdisjoint(a.terms) != _NEGATIONS.isdisjoint(b.terms):
        return 0.9, "one denies what the other says"
    if _name_others(a, b) and _share_a_role(a, b):
        return 0.7, "they give one role to different names"
    start = _shared_start(a.terms, b.terms)
    end = _shared_start(a.terms[start:][::-1], b.terms[start:][::-1])
    swapped = [(each, each.terms[start : len(each.terms) - end]) for each in (a, b)]
    says_something = set(a.terms[:start] + a.terms[len(a.terms) - end :]) - COMMON_WORDS - set(a.about)
    if not (start and says_something and all(terms for _, terms in swapped)) or are_likings(a, b):
        return 0.0, ""
    if set(swapped[0][1]) <= set(b.terms) or set(swapped[1][1]) <= set(a.terms):
        return 0.0, ""
    lead = [term for term in a.terms[:start] if term not in ("a", "an", "the", "to", "with")]
    is_counted = any(term[0].isdigit() for _, terms in swapped for term in terms)
    if _OPEN_ENDED.intersection(lead[-1:]) and not is_counted:
        return 0.0, ""
    if all(terms[0] in each.marked and terms[-1] in each.marked for each, terms in swapped):
        return (0.75 if start + end > 2 else 0.4), "they are the same but for a name or a number"
    if max(len(terms) for _, terms in swapped) <= 3 and not end and start > 2:
        return (0.6 if start > 3 else 0.35), "they are the same but for how they end"
    return 0.0, ""


def _shared_start(a: tuple[str, ...], b: tuple[str, ...]) -> int:
    return next((at for at, pair in enumerate(zip(a, b, strict=False)) if ne(*pair)), min(len(a), len(b)))


def _subject_of(words: list[str], marked: list[bool]) -> list[int]:
    """Return where the words are that name the subject, as in "Ida Berg is" or "The author of Emma is"."""
    if len(words) < 2 or words[0] == "user":
        return []
    if stem(words[0]) in COMMON_WORDS:
        verbs = [at for at, word in enumerate(words) if word in _COPULAS]
        return [at for at in range(verbs[0]) if marked[at]] if verbs and words[0] == "the" else []
    length = next((at for at in range(1, len(words)) if not marked[at]), len(words))
    is_followed_by_verb = length < len(words) and _is_verb(words[length])
    return [] if _is_verb(words[0]) and not is_followed_by_verb else list(range(length))


def _is_verb(word: str) -> bool:
    return word in _AUXILIARIES or (word.endswith(("s", "ed")) and word not in ("as", "his", "its", "this"))


def _mentions(sentence: Sentence, names: tuple[str, ...]) -> bool:
    return all(
        name in sentence.terms
        or (name.isalpha() and any(Indel.normalized_similarity(name, term) > 0.85 for term in sentence.terms))
        for name in names
    )


def _name_others(a: Sentence, b: Sentence) -> bool:
    return bool(a.about and b.about) and not (_mentions(a, b.about) or _mentions(b, a.about))


def _share_a_role(a: Sentence, b: Sentence) -> bool:
    """Tell whether both say that their subject is, say, "the head of Initrode", which only one can be."""
    ours, theirs = (set(each.terms).difference(each.about, COMMON_WORDS) for each in (a, b))
    return ours == theirs and bool(ours & a.marked and _ROLE.search(a.text) and _ROLE.search(b.text))
