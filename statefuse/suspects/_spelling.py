"""What the spelling of two names says about whether they are one."""

import re
from collections.abc import Callable, Sequence
from math import log1p
from typing import NamedTuple

from rapidfuzz.distance import Indel

from statefuse.language import name_words, stem
from statefuse.suspects._index import RAREST

_MAX_WORDS = 16
# The comma in 1,000, the dots in U.S.A. and the apostrophe in Ida's.
_SILENT = re.compile(r"(?<=\d),(?=\d{3}\b)|(?<=\b[^\W\d_])\.(?=[^\W\d_]\b)|['’](?=s\b)")
# C, C++ and C# are three things. So are A, A+ and A-; and UTC+5 is not UTC-5, nor is floor -1 floor 1.
_SIGN = re.compile(r"(?<=[A-Za-z+])[+#](?!\w)|(?<=[A-Za-z])(?:-$|\+(?=\d))|(?<!\S)-(?=\d)")
_PIECE = re.compile(r"\d+|\D+")
_NUMBER = re.compile(r"\d+|(?=..)x{0,3}(ix|iv|v?i{0,3})")
_ASIDE = re.compile(r"[(,].*")
_RANDOM = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-|\b(?=[a-f]*\d)[0-9a-f]{12}|(?:\d+[a-z]+){3}", re.I)
# A leading minus is no separator, and nor is one between digits: 1-23 is not 12-3.
_SEPARATORS = re.compile(r"(?<=[^\d\s_-])[\s_-]+(?=[^\s_-])|(?<=\d)[\s_-]+(?=[^\d\s_-])")
_MINUS = re.compile(r"(?<=\s)-(?=\d)")
_LINKS = frozenset(("the", "of", "and", "for", "at", "in"))
_LONG_FORMS = {"company": "co", "corporation": "corp", "incorporated": "inc", "limited": "ltd"}
_LEGAL_FORMS = frozenset(
    [*_LONG_FORMS, *_LONG_FORMS.values(), "ag", "bv", "gmbh", "llc", "llp", "nv", "plc", "pty", "sa", "srl"]
)


class ParsedName(NamedTuple):
    """A name in parts.

    Attributes:
        letters: All of it but case, accents, separators, words like "the", and a company's legal `form`.
        main: The letters before a bracket or a comma.
    """

    words: tuple[str, ...]
    numbers: tuple[str, ...]
    letters: str
    main: str
    form: str

    def features(self) -> set[str]:
        """Return what to index it by, so that a typo, a short form or an acronym still finds it."""
        if self.numbers == (self.letters,):
            return {self.letters}
        words = self.words
        found = {*words, self.letters, *map(str.__add__, words, words[1:])}  # Common words make rare pairs.
        for word in words:
            if len(word) > 4 and not word.isdigit():
                found.update((word[:4], word[-4:]))
        if len(words) > 1 and not self.numbers:
            found.add("".join([word[0] for word in words]))
        return found


class NameSimilarity(NamedTuple):
    """Measures of two names. Each word counts by its rarity."""

    constant: float
    letters: float  # The share of their letters that match in order.
    held: float  # One name has no word that the other lacks.
    rare: float  # How much they share in words that few names have.
    unique: float  # They share a word that no other name has.
    near: float  # How much matches only as a typo, a short form or an acronym.
    fewer_left: float  # How much is unmatched in the name that has less,
    more_left: float  # and in the other.
    first: float  # They start with the same word.
    main: float  # They differ only after a bracket or a comma.
    number: float  # Only one has a number.
    length: float  # How many words they have.
    nearest: float  # How many of the two have the other as their nearest name.


# Log odds for each unit of evidence. `python -m benchmarks.suspects DATA --parts weights` fits them.
WEIGHTS = NameSimilarity(-4.2, 2.3, 1.0, 0.6, 1.1, 0.2, -0.7, -0.8, 0.3, 0.9, -1.0, 1.1, 0.5)


def is_random(name: str) -> bool:
    """Tell whether a name holds a UUID, a hash or the like, whose spelling says nothing."""
    return bool(_RANDOM.search(name))


def unspaced(name: str) -> str:
    """Return a name without its case, spaces, hyphens and underscores. In a random id they all count."""
    return name if is_random(name) else _SEPARATORS.sub("", _MINUS.sub("−", name.strip().casefold()))


def parse_subject(text: str) -> ParsedName:
    """Cut a subject into its parts."""
    words, form = _words(text.replace("GmbH", "gmbh")), ""
    while len(words) > 1 and words[-1] in _LEGAL_FORMS:
        form = words.pop()
    main = "".join(_words(_ASIDE.sub("", text))) if "(" in text or "," in text else ""
    return _name(text, words, main, _LONG_FORMS.get(form, form))


def parse_predicate(text: str) -> ParsedName:
    """Cut a predicate into its parts. Its words are stems."""
    words = _words(text)
    name = _name(text, words[1:] if words[1:] and words[0] in ("is", "has") else words, "", "")
    return name._replace(words=tuple(stem(word) if word.isalpha() else word for word in name.words))


def compare(
    a: ParsedName, b: ParsedName, rarity: Callable[[str], float], nearest: int
) -> NameSimilarity | None:
    """Measure two names, or return None if a number tells them apart."""
    if a.numbers and b.numbers and a.numbers != b.numbers:
        return None
    only_a, only_b = [w for w in a.words if w not in b.words], [w for w in b.words if w not in a.words]
    credit = near_words(only_a, only_b)
    if a.numbers and b.numbers and only_a and only_b and not credit and a.letters != b.letters:
        return None  # Order 17 is not customer 17, however rare the number.
    common = [rarity(word) for word in a.words if word in b.words]
    near, left = 0.0, []
    for only in (only_a, only_b):
        whole = sum(map(rarity, only))
        matched = sum([rarity(word) * credit.get(word, 0.0) for word in only]) if credit else 0.0
        near += matched
        left.append(whole - matched)
    return NameSimilarity(
        1,
        Indel.normalized_similarity(a.letters, b.letters),
        not (only_a and only_b),
        sum([each - 4 for each in common if each > 4]),
        max(common, default=0) >= RAREST,
        near,
        log1p(min(left)),
        log1p(max(left)),
        a.words[:1] == b.words[:1],
        a.main == b.main,
        a.numbers != b.numbers,
        log1p(len(a.words) * len(b.words)),
        nearest,
    )


def near_words(ours: Sequence[str], theirs: Sequence[str]) -> dict[str, float]:
    """Give part credit to words that match as a typo, a short form, a compound or an acronym."""
    credit: dict[str, float] = {}
    if is_short_for(ours, theirs) or is_short_for(theirs, ours):
        return dict.fromkeys([*ours, *theirs], 0.95)
    for word in ours:
        for other in theirs:
            share = Indel.normalized_similarity(word, other)
            if word[0] == other[0] and (word.startswith(other) or other.startswith(word)):
                share = max(share, 0.8)
            if share >= 0.8 and not word.isdigit():
                for each in (word, other):
                    credit[each] = max(credit.get(each, 0.0), share)
    return credit


def is_short_for(short: Sequence[str], words: Sequence[str]) -> bool:
    """Tell whether one word is the initials of several, or all of them run together."""
    return len(short) == 1 < len(words) and short[0] in ("".join(words), "".join([w[0] for w in words]))


def _words(text: str) -> list[str]:
    text = _SIGN.sub(lambda sign: f" {ord(sign[0])} ", _SILENT.sub("", text))
    words = [piece for word in name_words(text) for piece in _PIECE.findall(word)]
    return [word for word in words if word not in _LINKS] or words


def _name(text: str, words: list[str], main: str, form: str) -> ParsedName:
    if is_random(text):  # It is one number, which nothing is nearly like.
        letters = "".join(filter(str.isalnum, text.casefold()))
        return ParsedName((letters,), (letters,), letters, letters, "")
    letters = "".join(words) or text
    return ParsedName(
        tuple(words[:_MAX_WORDS]), tuple(filter(_NUMBER.fullmatch, words)), letters, main or letters, form
    )
