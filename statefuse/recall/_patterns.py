"""The extractor that matches sentences against templates."""

import re
from collections.abc import Mapping
from hashlib import sha256
from typing import NamedTuple

from statefuse.errors import ValidationError
from statefuse.recall._extractor import Extracted, Extractor, Message
from statefuse.values import clean_text, optional_name

# A template without a subject is about the speaker. The first that matches is used.
_DEFAULTS = {
    "my {predicate} is {value}": None,
    "our {predicate} is {value}": None,
    "I live in {value}": "city",
    "I moved to {value}": "city",
    "I work at {value}": "employer",
    "I work for {value}": "employer",
    "I work as {value}": "job",
    "I was born in {value}": "born_in",
    "I was born on {value}": "born_on",
    "the {predicate} of {subject} is {value}": None,
    "the {predicate} for {subject} is {value}": None,
    "{subject}'s {predicate} is {value}": None,
    "{subject} lives in {value}": "city",
    "{subject} moved to {value}": "city",
    "{subject} works at {value}": "employer",
    "{subject} works for {value}": "employer",
    "{subject} works as {value}": "job",
    "{subject} reports to {value}": "manager",
    "{subject} was born in {value}": "born_in",
    "{subject} was born on {value}": "born_on",
    "{subject} is owned by {value}": "owner",
    "{subject} is assigned to {value}": "assignee",
    "{subject} is due on {value}": "deadline",
    "{subject} is due by {value}": "deadline",
    "{subject} is located in {value}": "location",
    "{subject} costs {value}": "price",
}

_MAX_SENTENCE = 500
_MAX_TEMPLATES = 200
_SLOTS = {"subject": ".{1,120}?", "predicate": ".{1,60}?", "value": ".+?"}
_SLOT = re.compile(r"\{([^{}]*)\}")
# The defaults would rather miss a claim than make a wrong one.
_UNSURE = re.compile(
    r"\b(?:not|never|no longer|if|unless|whether|maybe|perhaps|might|probably|possibly|think|thinks|thought"
    r"|guess|wish|doubt|suppose|said|says|false|wrong|used to)\b|n['’]t\b|\?",
    re.IGNORECASE,
)
_CLAUSES = re.compile(
    r";\s+|,?\s+(?:and|but)\s+(?=(?:I|my|our|he|she|they|his|her|(?:works?|lives?|reports)\s+(?:at|as|in|for|to))\b)"
)
_OPENING = re.compile(
    r"^(?:[-*•]\s+|(?:hi|hello|hey|ok|okay|well|also|actually|btw|by the way|fyi|note)[,:!]\s+)+", re.I
)
_PRONOUN = re.compile(
    r"(?<!\S)(?:he|she|his|her|their|your|it|they|we|you|this|that|who|there|nobody|someone|let)(?!\S)", re.I
)
_CLOSING = re.compile(r"(?:,? (?:now|too|as well|these days|currently|btw|by the way|thanks|thank you))+$")
_OWN = re.compile(r"^(?:my|our)\s+", re.IGNORECASE)
_ARTICLE = re.compile(r"^the\s+", re.IGNORECASE)


class _Template(NamedTuple):
    pattern: re.Pattern[str]
    predicate: str | None


class PatternExtractor(Extractor):
    """Finds claims by the shape of a sentence, with no model.

    Args:
        templates: From a template, such as `{subject} ships on {value}`, to its predicate, or to None if it
            has `{predicate}`. One without `{subject}` is about the speaker. They are tried first, in order.
        defaults: Also use the built-in English ones.
    """

    name = "patterns"

    def __init__(self, templates: Mapping[str, str | None] | None = None, *, defaults: bool = True) -> None:
        if (
            not isinstance(given := {} if templates is None else templates, Mapping)
            or len(given) > _MAX_TEMPLATES
        ):
            raise ValidationError(
                "templates", f"must be a dict of up to {_MAX_TEMPLATES} templates and predicates"
            )
        self._own = [_compiled(*each) for each in given.items()]
        self._defaults = [_compiled(*each) for each in _DEFAULTS.items()] if defaults else []
        settings = sha256(repr((list(given.items()), bool(defaults))).encode()).hexdigest()[:8]
        self.version = "1" if defaults and not given else f"1+{settings}"

    def extract(self, message: Message) -> list[Extracted]:
        """Return at most one claim for each sentence of `message`, or with the defaults for each clause."""
        claims = []
        for sentence in (each for each in message.sentences if len(each) <= _MAX_SENTENCE):
            text = _OPENING.sub("", " ".join(sentence.split())).rstrip(".!。！ ")
            if claim := _first(self._own, text, sentence, message):
                claims.append(claim)
            elif not _UNSURE.search(text):
                # Each claim gets only its own clause as evidence, so that it can be hidden or erased alone.
                for clause in (clauses := _CLAUSES.split(text)):
                    quote = sentence if len(clauses) == 1 else clause
                    claim = _first(self._defaults, _CLOSING.sub("", clause), quote, message)
                    claims += [claim] if claim and _is_plain(claim) else []
        return claims


def _compiled(template: object, predicate: object) -> _Template:
    parts = _SLOT.split(" ".join(clean_text(template, "templates").split()).rstrip(".!。！ "))
    words, slots = parts[::2], parts[1::2]
    if "value" not in slots or len(set(slots)) < len(slots) or set(slots) - _SLOTS.keys():
        raise ValidationError(
            "templates", f"{template!r} must have {{value}}, and may have {{subject}} and {{predicate}}"
        )
    if ("predicate" in slots) == (predicate is not None):
        raise ValidationError("templates", f"{template!r} needs either a predicate or {{predicate}}")
    if not all(words[1:-1]) or not "".join(words).strip():
        raise ValidationError("templates", f"{template!r} needs words between its slots")
    literals = (re.sub("['’]", "['’]", re.escape(each)) for each in words)
    groups = [*(f"(?P<{slot}>{_SLOTS[slot]})" for slot in slots), ""]
    pattern = re.compile("".join(map("".join, zip(literals, groups, strict=True))), re.IGNORECASE)
    return _Template(pattern, optional_name(predicate, "templates"))


def _first(templates: list[_Template], text: str, sentence: str, message: Message) -> Extracted | None:
    for pattern, predicate in templates:
        if (match := pattern.fullmatch(text)) and all(each.strip().isprintable() for each in match.groups()):
            found = {slot: each.strip() for slot, each in match.groupdict().items()}
            if not all(found.values()):
                continue
            subject = _ARTICLE.sub("", found["subject"]) if "subject" in found else message.speaker
            subject = (
                f"{message.speaker}'s {subject[own.end() :]}" if (own := _OWN.match(subject)) else subject
            )
            name = predicate or _known(found["predicate"].lower().replace(" ", "_"), message.predicates)
            return Extracted(_known(subject, message.subjects), name, found["value"], sentence)
    return None


def _known(name: str, names: list[str]) -> str:
    """Return a name as memory spells it already, so that the claim meets its rivals."""

    def loose(text: str) -> str:
        return re.sub(r"[\s_-]", "", _ARTICLE.sub("", text)).casefold()

    return name if name in names else next((each for each in names if loose(each) == loose(name)), name)


def _is_plain(claim: Extracted) -> bool:
    subject = claim.subject
    is_named = 0 < len(subject.split()) <= 6 and not _PRONOUN.search(subject) and "," not in subject
    return is_named and claim.predicate.count("_") < 4 and not claim.value.lower().startswith("that ")
