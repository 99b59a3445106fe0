"""Listing suspects for one caller."""

from collections.abc import Collection, Iterable

from statefuse._collections import chunks, grouped
from statefuse.errors import ValidationError
from statefuse.language import Embedder, Model
from statefuse.memory import Memory
from statefuse.ops import key_topic, topic_key
from statefuse.ops.kinds import Claim, claim_of
from statefuse.reads import check_page
from statefuse.session import Session, session_of
from statefuse.suspects._judges import Judge, LocalJudge, Verdicts
from statefuse.suspects._meaning import Meaning
from statefuse.suspects._survey import Survey, surveyed
from statefuse.suspects._suspect import KINDS, LIKELY, LISTED, Doubt, Finding, Suspect, SuspectKind
from statefuse.values import Progress, clean_name


def suspects(
    memory: Memory,
    *,
    namespace: str | None = None,
    subject: str | None = None,
    kind: SuspectKind | None = None,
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
    finder = _Finder(session, embedder, judge, progress)
    about = None if subject is None else clean_name(subject, "subject")
    found: list[Suspect] = []
    for name in _namespaces(session) if namespace is None else [clean_name(namespace, "namespace")]:
        topics = None if about is None else list(session.view().keys(name, about))
        found += finder.find(name, topics, KINDS if kind is None else [kind], limit)
    return sorted(found, key=lambda each: -each.score)[:limit]


def doubts(
    memory: Memory, claims: Iterable[Claim], *, embedder: Embedder | None = None, judge: Judge | None = None
) -> dict[str, list[Doubt]]:
    """Return, by claim id, the likely suspects that doubt some claims, such as those of an answer.

    It goes by what is committed now, and shows nothing that the caller's scope or policy hides. It reads a
    namespace's names once, and after that only the keys near those given. Do not call it in a transaction.
    """
    finder, found = _Finder(session_of(memory), embedder, judge, None), dict[str, list[Doubt]]()
    for namespace, some in grouped(claims, lambda claim: claim.key.namespace).items():
        with surveyed(finder.session, namespace) as survey:
            topics = list(dict.fromkeys(survey.view.rules.home(key_topic(*claim.key)) for claim in some))
            hidden = survey.view.screen.verdicts(bytes.fromhex(claim.claim_id) for claim in some)
            wanted = {claim_id for claim_id, verdict in hidden.items() if not verdict}
            facts = [fact for of_key in survey.read(topics) for fact in of_key]
        agreeing = {fact.claims[0].hex(): fact.claims for fact in facts}
        for suspect in finder.find(namespace, topics, ["contradiction", "withdrawn"], None):
            for at, claim in enumerate(suspect.claims if suspect.score >= LIKELY else ()):
                rival = suspect.claims[1 - at] if suspect.kind == "contradiction" else None
                doubted = agreeing.get(claim.claim_id, ()) if rival else [bytes.fromhex(claim.claim_id)]
                for each in wanted.intersection(doubted):
                    found.setdefault(each.hex(), []).append(Doubt(suspect, rival))
    return found


class _Finder:
    def __init__(
        self, session: Session, embedder: Embedder | None, judge: Judge | None, progress: Progress | None
    ) -> None:
        if embedder is None and isinstance(judge, LocalJudge):
            embedder = judge.embedder
        self.session, self._progress = session, progress
        self._model = None if embedder is None else Model(embedder)
        self._verdicts = None if judge is None else Verdicts(judge, session.store)

    def find(
        self, namespace: str, topics: list[str] | None, kinds: Collection[str], limit: int | None
    ) -> list[Suspect]:
        """Return the suspects of a namespace, or those about some of its keys."""
        with surveyed(self.session, namespace) as survey:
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


def _about(survey: Survey, topics: list[str], kinds: Collection[str]) -> list[Finding]:
    tables = [survey.of_key(topic) for topic in topics]
    for names in (survey.subjects, survey.predicates):
        wanted = {getattr(topic_key(topic), names.part) for topic in topics} if names.part in kinds else set()
        tables += (survey.of_name(names, name) for name in wanted)
    return [each for table in tables for findings in table.values() for each in findings]


def _best(findings: Iterable[Finding], kinds: Collection[str]) -> list[Finding]:
    """Put findings in order, with one for each thing found."""
    listed = (each for each in findings if each.kind in kinds and each.score >= LISTED)
    best: dict[object, Finding] = {}
    for each in sorted(listed, key=lambda each: (-each.score, each.names, each.claims)):
        best.setdefault((each.kind, each.names or each.claims), each)
    return list(best.values())


def _shown(survey: Survey, findings: list[Finding], limit: int | None, *, is_all: bool) -> list[Suspect]:
    """Read the claims of findings, leaving out what the caller may not see."""
    view, shown = survey.view, dict[Finding, Suspect]()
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


def _suspect(survey: Survey, finding: Finding, readable: dict[bytes, Claim]) -> Suspect | None:
    claims = [readable[each] for each in finding.claims if each in readable]
    if len(claims) < len(finding.claims):
        homes = (topic_key(survey.view.rules.home(key_topic(*claim.key))) for claim in claims)
        if not finding.names or {getattr(home, finding.kind) for home in homes} != set(finding.names):
            return None
    return finding.suspect(survey.namespace, claims)
