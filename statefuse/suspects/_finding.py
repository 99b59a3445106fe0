"""Listing suspects for one caller."""

from collections.abc import Collection, Iterable, Iterator

from statefuse._collections import chunks, grouped
from statefuse.errors import NotFoundError, ValidationError
from statefuse.language import Embedder, Model
from statefuse.memory import Memory
from statefuse.ops import key_topic, topic_key
from statefuse.ops.kinds import Claim, claim_of
from statefuse.reads import check_page
from statefuse.session import Point, Session, position_of, session_of
from statefuse.suspects._judges import Judge, LocalJudge, Verdicts
from statefuse.suspects._meaning import Meaning
from statefuse.suspects._survey import Survey, surveyed
from statefuse.suspects._suspect import KINDS, LISTED, RawSuspect, Suspect, SuspectKind
from statefuse.trust import covers
from statefuse.values import Progress, clean_name, optional_name
from statefuse.wording import spelled


def suspects(
    memory: Memory,
    *,
    namespace: str | None = None,
    subject: str | None = None,
    kind: SuspectKind | None = None,
    since: Point | None = None,
    embedder: Embedder | None = None,
    judge: Judge | None = None,
    limit: int | None = None,
    progress: Progress | None = None,
) -> list[Suspect]:
    """List names that may be one and claims that may contradict, the likeliest first. It writes no op.

    A score of 0.5 or more means likelier than not. Nothing below 0.25 is listed.

    Args:
        namespace: By default all of them. No suspect spans two.
        subject: Only those about this subject, its predicates and its claims.
        kind: `subject`, `predicate`, `contradiction` or `withdrawn`.
        since: Only those that rest on what came after a tag, a time or a position, such as by a sync.
        embedder: A function from a list of texts to their vectors, such as `recall.LocalEmbedder()`. It finds
            names that mean the same, and picks the sentences to judge. A `LocalJudge` brings its own.
        judge: `LocalJudge()`, `LlmJudge("provider:model")`, or a function from a list of pairs of
            statements to the chance that each pair contradicts.
        progress: Called with the work done and the work in all, stage by stage.

    Raises:
        ModelError: The embedder or the judge failed.
    """
    session = session_of(memory)
    check_page(0, limit)
    if kind is not None and kind not in KINDS:
        raise ValidationError("kind", f"must be one of {', '.join(KINDS)}")
    if progress is not None and not callable(progress):
        raise ValidationError("progress", "must be a function")
    finder = SuspectFinder(session, embedder, judge, progress)
    about = optional_name(subject, "subject")
    found: list[Suspect] = []
    if since is not None:
        new = _new(finder, position_of(session.store, since, "since"), namespace, about, kind)
        return sorted(new, key=lambda each: -each.score)[:limit]
    for name in _namespaces(session) if namespace is None else [clean_name(namespace, "namespace")]:
        topics = None if about is None else list(session.view().keys(name, about))
        found += finder.find(name, topics, KINDS if kind is None else [kind], limit)
    return sorted(found, key=lambda each: -each.score)[:limit]


def with_ids(found: Iterable[Suspect], ids: Collection[str], field: str) -> list[Suspect]:
    """Pick suspects by their ids, or raise `NotFoundError`."""
    by_id = {each.suspect_id: each for each in found}
    if unknown := [each for each in ids if each not in by_id]:
        raise NotFoundError(field, f"there is no suspect {spelled(unknown[0]):.60}; list them again")
    return [by_id[each] for each in dict.fromkeys(ids)]


class SuspectFinder:
    """One caller's search for suspects, with its models."""

    def __init__(
        self, session: Session, embedder: Embedder | None, judge: Judge | None, progress: Progress | None
    ) -> None:
        if embedder is None and isinstance(judge, LocalJudge):
            embedder = judge.embedder
        self.session, self._progress = session, progress
        self._model = None if embedder is None else Model(embedder)
        self._verdicts = None if judge is None else Verdicts(judge, session.store)

    def find(
        self,
        namespace: str,
        topics: list[str] | None,
        kinds: Collection[str],
        limit: int | None,
        near: Survey | None = None,
    ) -> list[Suspect]:
        """Return the suspects of a namespace, or those about some of its keys."""
        with surveyed(self.session, namespace, near) as survey:
            found = survey.everything(self._progress) if topics is None else _about(survey, topics, kinds)
            if not (self._model or self._verdicts):
                return _shown(survey, _best(found, kinds), limit, is_all=topics is None)
            held = [each for each in topics or () if survey.has(each)]
            meaning = Meaning(
                survey, survey.topics() if topics is None else held, self._model, self._progress
            )
        by_about = {each.about: each for each in reversed(_best(found + meaning.findings, KINDS))}
        if self._verdicts:  # With the survey let go, as this may take long.
            cases = [case for case in meaning.cases if any(each.kind in kinds for each in case.findings)]
            verdicts = self._verdicts.on([case.question for case in cases], self._progress)
            for case in {case.question: case for case in cases}.values():
                for each in case.findings:
                    before = each if case.prior is not None else by_about.get(each.about, each)
                    by_about[each.about] = case.judged(before, verdicts[case.question])
        with surveyed(self.session, namespace) as survey:
            return _shown(survey, _best(by_about.values(), kinds), limit, is_all=False)


def _new(
    finder: SuspectFinder, position: int, namespace: str | None, subject: str | None, kind: SuspectKind | None
) -> Iterator[Suspect]:
    """Yield the suspects about the keys that have changed, less those that have only older claims."""
    view, name = finder.session.view(), optional_name(namespace, "namespace")
    view.caller.require("read", name)
    changed = dict.fromkeys(map(view.rules.home, view.changes(position).keys))
    for each, topics in grouped(changed, lambda topic: topic_key(topic).namespace).items():
        if name not in (None, each) or not covers(view.caller.namespaces, each):
            continue
        if subject is not None:
            topics = [topic for topic in view.keys(each, subject) if topic in changed]
        for suspect in finder.find(each, topics, KINDS if kind is None else [kind], None):
            arrivals = view.log.store.positions([bytes.fromhex(claim.claim_id) for claim in suspect.claims])
            if suspect.kind == "withdrawn" or max(arrivals.values(), default=0) > position:
                yield suspect


def _namespaces(session: Session) -> list[str]:
    """List the caller's namespaces, with one lookup for each where the store allows."""
    store, found = session.store, list[str]()
    if session.caller.namespaces is not None:
        return sorted(session.caller.namespaces)
    if not store.sorts_topics:
        return sorted({key.namespace for key in map(topic_key, session.view().keys())})
    while page := store.topics(f"{found[-1]} " if found else "", 1):  # A space follows the separator.
        found.append(topic_key(page[0]).namespace)
    return found


def _about(survey: Survey, topics: list[str], kinds: Collection[str]) -> list[RawSuspect]:
    tables = [survey.of_key(topic) for topic in topics]
    for names in (survey.subjects, survey.predicates):
        wanted = {getattr(topic_key(topic), names.part) for topic in topics} if names.part in kinds else set()
        tables += (survey.of_name(names, name) for name in wanted)
    return [each for table in tables for findings in table.values() for each in findings]


def _best(findings: Iterable[RawSuspect], kinds: Collection[str]) -> list[RawSuspect]:
    """Put findings in order, with one for each thing found."""
    listed = (each for each in findings if each.kind in kinds and each.score >= LISTED)
    best: dict[object, RawSuspect] = {}
    for each in sorted(listed, key=lambda each: (-each.score, each.names, each.claims)):
        best.setdefault((each.kind, each.names or each.claims), each)
    return list(best.values())


def _shown(survey: Survey, findings: list[RawSuspect], limit: int | None, *, is_all: bool) -> list[Suspect]:
    """Read the claims of findings, leaving out what the caller may not see."""
    view, shown = survey.view, dict[RawSuspect, Suspect]()
    known = {} if view.screen.hides else survey.shown
    for some in chunks(findings):
        if limit is not None and len(shown) >= limit:
            break
        ids = {claim for each in some if each not in known for claim in each.claims}
        hidden = view.screen.verdicts(ids)
        claims = {
            each.id: claim_of(each) for each in view.log.entries(ids) if each.body and not hidden[each.id]
        }
        for each in some:
            if suspect := known.get(each) or _suspect(survey, each, claims):
                shown[each] = suspect
    if is_all and not view.screen.hides:
        survey.shown = shown
    return list(shown.values())[:limit]


def _suspect(survey: Survey, finding: RawSuspect, readable: dict[bytes, Claim]) -> Suspect | None:
    claims = [readable[each] for each in finding.claims if each in readable]
    if len(claims) < len(finding.claims):
        homes = (topic_key(survey.view.rules.home(key_topic(*claim.key))) for claim in claims)
        if not finding.names or {getattr(home, finding.kind) for home in homes} != set(finding.names):
            return None
    return finding.suspect(survey.namespace, claims)
