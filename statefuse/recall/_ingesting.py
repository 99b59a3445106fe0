"""Storing what an extractor finds in a message, once."""

import logging
from collections.abc import Iterable, Iterator
from hashlib import sha256
from unicodedata import normalize

import msgspec

from statefuse.access import PolicySource
from statefuse.errors import ModelError, StateFuseError, ValidationError
from statefuse.log import Snapshot
from statefuse.materialize import AnswerStatus, Conflict, ConflictStatus, labels_of
from statefuse.memory import Memory
from statefuse.ops import Entry, Role, encode, is_key, topic_prefix
from statefuse.ops.kinds import CLAIM, EXTRACTION, SOURCE, ClaimBody, ExtractionBody
from statefuse.reads import MAX_QUERY, enders
from statefuse.recall._extractor import Extracted, Extractor, Message
from statefuse.recall._patterns import PatternExtractor
from statefuse.recall._profiles import cited_by
from statefuse.recall._recall import Recall
from statefuse.recall._rendering import is_recalled
from statefuse.session import restricted, session_of
from statefuse.values import canonical, clean_name, clean_optional_text, clean_text, optional_name
from statefuse.wording import first_few, short
from statefuse.writes import Draft, add_claim, add_evidence, add_source, claim_body, clean_labels

logger = logging.getLogger("statefuse")

MAX_TEXT = 100_000
_MAX_CLAIMS = 10_000
_NEAREST = 50
_SAMPLED = 200

# A source's type, actor and message id.
Origin = tuple[str, str | None, str | None]


class IngestReport(msgspec.Struct, frozen=True):
    """What came of a message.

    Attributes:
        claim_ids: The claims that were added.
        conflicts: Those that need review, and that an added claim is part of.
        already_ingested: This extractor has read this message before, so it was not asked.
        echoes: How many lines and claims were passed over, as they repeat what memory holds or took back.
    """

    claim_ids: list[str]
    conflicts: list[Conflict]
    already_ingested: bool
    echoes: int


def ingest(
    memory: Memory,
    text: str,
    *,
    namespace: str,
    extractor: Extractor | str = "patterns",
    source_type: str = "message",
    actor_id: str | None = None,
    message_id: str | None = None,
    labels: Iterable[str] | None = None,
    policy: PolicySource = None,
    caller: str | None = None,
) -> IngestReport:
    """Find the claims that a message makes, and store them with it as their evidence, all or none.

    With no new claim it stores nothing, so the same message again adds nothing.

    Args:
        text: The message.
        extractor: An `Extractor`, or `patterns` for the default one.
        source_type, actor_id, message_id: As for `Memory.add_source`. With the text, they identify the
            message.
        labels: For the claims and the evidence.
        policy, caller: As for `Recall`. They limit the subjects and predicates that the extractor is shown.

    Raises:
        ModelError: The extractor failed, or returned something that cannot be stored.
    """
    limited, reader = restricted(memory, policy, caller), extractor_of(extractor)
    name, tags = clean_name(namespace, "namespace"), clean_labels(labels)
    actor = optional_name(actor_id, "actor_id")
    origin = clean_name(source_type, "source_type"), actor, clean_optional_text(message_id, "message_id")
    said, echoes = _without_recalled(text)
    digest = sha256(encode([said, *origin, reader.name, reader.version])).digest()[:16]
    mark = ExtractionBody(reader.name, reader.version, digest)
    if (earlier := session_of(memory).writer.log().live([mark.topic(name)])) or not said:
        _warn_if_unlabelled(session_of(memory).writer.log(), earlier, tags)
        return IngestReport([], [], bool(said), echoes)
    found = _extracted(reader, Message(said, actor or "user", *_vocabulary(limited, name, said)), tags)

    with session_of(memory).transaction() as draft:
        if draft.log().live([mark.topic(name)]):  # Another writer was first.
            return IngestReport([], [], True, echoes)
        new = [(body, quote) for body, quote in found if not _is_echo(draft, name, body, quote, origin)]
        added = _store(draft, name, new, origin, mark) if new else []
    return IngestReport(added, _conflicts(limited, name, new, added), False, echoes + len(found) - len(new))


def _warn_if_unlabelled(log: Snapshot, marks: list[Entry], labels: tuple[str, ...]) -> None:
    claims = log.entries({each for mark in marks for each in mark.header.targets(Role.QUOTES)})
    if lacking := [
        short(op_id.hex()) for op_id, held in labels_of(log, claims).items() if set(labels) - held
    ]:
        logger.warning(
            "this message was ingested before without these labels; add them to %s", first_few(lacking)
        )


def extractor_of(given: object) -> Extractor:
    """Check what a caller passed."""
    if given == "patterns":
        return PatternExtractor()
    if not isinstance(given, Extractor):
        raise ValidationError("extractor", "must be patterns, or an Extractor such as LlmExtractor(model)")
    for field in "name", "version":
        clean_name(getattr(given, field, None), f"extractor.{field}")
    return given


def _without_recalled(text: object) -> tuple[str, int]:
    if len(whole := clean_text(text, "text")) > MAX_TEXT:
        raise ValidationError("text", f"is longer than {MAX_TEXT:,} characters; ingest it in parts")
    lines = normalize("NFC", whole).removeprefix("\ufeff").splitlines()
    own = [line.rstrip() for line in lines if not is_recalled(line)]
    return "\n".join(own).strip(), len(lines) - len(own)


def _vocabulary(memory: Memory, namespace: str, text: str) -> tuple[list[str], list[str]]:
    """Return the subjects and predicates of the keys nearest to a text, and then more predicates in use."""
    nearest = [
        each.key for each in Recall(memory).search(text[:MAX_QUERY], namespace=namespace, limit=_NEAREST)
    ]
    prefix = topic_prefix(namespace)
    first = (each for each in memory.store.topics(prefix, _SAMPLED) if each.startswith(prefix))
    with session_of(memory).view() as view:
        answers = map(view.answer, view.folds(filter(is_key, first)))
        others = [each.key for each in answers if each.status is not AnswerStatus.UNKNOWN]
    keys = nearest + others
    subjects, predicates = (list(dict.fromkeys(key[part] for key in keys))[:_NEAREST] for part in (1, 2))
    return subjects, predicates


def _extracted(reader: Extractor, message: Message, labels: tuple[str, ...]) -> list[tuple[ClaimBody, str]]:
    """Return each distinct claim, checked, with the text that is its evidence."""
    try:
        claims = list(reader.extract(message))
    except StateFuseError:
        raise
    except Exception as error:
        raise ModelError(f"the extractor {reader.name} raised {type(error).__name__}: {error}") from error
    if len(claims) > _MAX_CLAIMS or not all(isinstance(each, Extracted) for each in claims):
        raise ModelError(f"the extractor {reader.name} must return a list of up to {_MAX_CLAIMS:,} Extracted")
    distinct: dict[object, tuple[ClaimBody, str]] = {}
    metadata = {"extractor": reader.name, "extractor_version": reader.version}
    for each in claims:
        try:
            fields = each.subject, each.predicate, each.value, each.confidence
            body = claim_body(*fields, "fact", None, None, labels, metadata)
            quote = clean_optional_text(each.quote, "quote") or message.text
        except ValidationError as error:
            raise ModelError(
                f"the extractor {reader.name} gave a claim that cannot be stored: {error}"
            ) from error
        distinct.setdefault((body.subject, body.predicate, canonical(body.value)), (body, quote))
    return list(distinct.values())


def _is_echo(draft: Draft, namespace: str, body: ClaimBody, quote: str, origin: Origin) -> bool:
    """Tell whether memory has this value from these very words already.

    They count again only from another speaker, or in another message once the value has been replaced.
    """
    log, topic, value = draft.log(), body.topic(namespace), canonical(body.value)
    ops = log.ever(draft.rules(log).spellings(topic))
    active = {span.claim.id for span in draft.fold(topic).spans} if ops else ()
    for claim in (
        each for each in ops if each.header.kind == CLAIM and canonical(each.content().value) == value
    ):
        for earlier in _origins(log, claim, quote):
            if claim.id in active:
                is_new = None not in (origin[1], earlier[1]) and origin[1] != earlier[1]
            else:
                was_replaced = not claim.live and all(op.header.kind == CLAIM for op in enders(log, claim))
                is_new = was_replaced and origin != earlier
            if not is_new:
                return True
    return False


def _origins(log: Snapshot, claim: Entry, quote: str) -> Iterator[Origin]:
    """Yield where a claim's evidence came from, as far as it holds some words."""
    words = " ".join(quote.split()).rstrip(".!")
    for evidence in cited_by(log, [claim]).values():
        if words in " ".join((evidence.content().content or "").split()):
            cited = log.entries(evidence.header.targets(Role.CITES)[:1])
            sources = [each.content() for each in cited if each.header.kind == SOURCE and each.body]
            yield next(((s.source_type, s.actor_id, s.message_id) for s in sources), ("", None, None))


def _store(
    draft: Draft, namespace: str, claims: list[tuple[ClaimBody, str]], origin: Origin, mark: ExtractionBody
) -> list[str]:
    source = add_source(draft, origin[0], {"actor_id": origin[1], "message_id": origin[2]}, None, None, None)
    pointer, labels, metadata = f"message:{origin[2] or source}", claims[0][0].labels, claims[0][0].metadata
    evidence = {
        quote: add_evidence(draft, pointer, quote, source, labels, metadata, None)
        for quote in dict.fromkeys(quote for _, quote in claims)
    }
    added = [add_claim(draft, namespace, body, [evidence[quote]], None) for body, quote in claims]
    # An idempotency key would leave a hash of the text behind after an erasure. This goes with its claims.
    draft.add(EXTRACTION, namespace, mark, tuple((Role.QUOTES.value, bytes.fromhex(each)) for each in added))
    return added


def _conflicts(
    memory: Memory, namespace: str, claims: list[tuple[ClaimBody, str]], added: list[str]
) -> list[Conflict]:
    keys, ids = dict.fromkeys((body.subject, body.predicate) for body, _ in claims), set(added)
    found = (conflict for key in keys for conflict in memory.get(namespace, *key).conflicts)
    return [
        conflict
        for conflict in dict.fromkeys(found)
        if conflict.status is not ConflictStatus.RESOLVED
        and any(c.claim_id in ids for c in conflict.candidates)
    ]
