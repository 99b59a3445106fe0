"""What all extractors share."""

import re
from abc import ABC, abstractmethod
from typing import Any

import msgspec

_TITLES = "Mr Ms Mrs Dr Prof St No [A-Z] vs"
_BEFORE_NUMBERS = (
    "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Mon Tue Wed Thu Fri approx ca max min no Nr"
)


def _not_after(words: str) -> str:
    return "".join(rf"(?<!\b{each}\.)" for each in words.split())


_BOUNDARY = re.compile(
    rf"(?<=[.!?]){_not_after(_TITLES)}(?:{_not_after(_BEFORE_NUMBERS)}|(?!\s+[\d$€£]))\s+(?![\sa-z])"
    r"|(?<=[。！？])|\n"
)


class Message(msgspec.Struct, frozen=True):
    """What an extractor is given.

    Attributes:
        speaker: The subject that "I" stands for: the source's `actor_id`, or else `user`.
        subjects, predicates: Those in the namespace that are nearest to the text, to use again.
    """

    text: str
    speaker: str
    subjects: list[str]
    predicates: list[str]

    @property
    def sentences(self) -> list[str]:
        """The text, cut at line breaks and at the ends of sentences."""
        return list(filter(None, map(str.strip, _BOUNDARY.split(self.text))))


class Extracted(msgspec.Struct, frozen=True):
    """A claim that a message makes. `quote` is the part of it to keep as evidence; by default all."""

    subject: str
    predicate: str
    value: Any
    quote: str | None = None
    confidence: float | None = None


class Extractor(ABC):
    """Finds claims in text. To write one, set `name` and `version`, and implement `extract`.

    Both are stored with its claims. A message is read again only by another name or version.
    """

    name: str
    version: str

    @abstractmethod
    def extract(self, message: Message) -> list[Extracted]:
        """Return the claims that `message` makes."""
