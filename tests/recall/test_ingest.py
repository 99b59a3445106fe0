import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from statefuse import Memory, ModelError, ValidationError
from statefuse.recall import Extracted, Extractor, LlmExtractor, PatternExtractor, Recall, ingest
from tests.endpoint import completion


def claims(memory):
    return [
        (*c.key[1:], c.value) for each in memory.materialize().active_claims_by_key.values() for c in each
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I live in Porto.", [("user", "city", "Porto")]),
        ("Hi, my favourite colour is green!", [("user", "favourite_colour", "green")]),
        ("I live in Oslo and I work at Acme", [("user", "city", "Oslo"), ("user", "employer", "Acme")]),
        ("The deadline of the launch is 2026-04-10.", [("launch", "deadline", "2026-04-10")]),
        (
            "Kit is due on Sept. 30. Kit costs approx. 40 euros.",
            [("Kit", "deadline", "Sept. 30"), ("Kit", "price", "approx. 40 euros")],
        ),
        ("I live in Oslo.  3 cats do too.", [("user", "city", "Oslo")]),
        ("My sister lives in Rome now, thanks! Her son lives in Bern.", [("user's sister", "city", "Rome")]),
        ("Acme’s CEO is Dr. No.", [("Acme", "ceo", "Dr. No")]),
        ("I don't think my city is Porto. Is my city Ghent? Maybe I live in Oslo. He lives in Rome.", []),
    ],
)
def test_the_default_patterns(text, expected):
    ingest(memory := Memory(), text, namespace="n")
    assert claims(memory) == expected and bool(memory.status().ops) == bool(expected)


def test_source_evidence_and_claims_are_one_batch_with_the_extractors_version(memory):
    extractor = PatternExtractor({"{subject} ships on {value}": "ships"})
    report = ingest(
        memory, "Hello. Kit ships on Monday.", namespace="n", extractor=extractor, actor_id="u", labels=["x"]
    )
    (claim,) = memory.get("n", "Kit", "ships").claims
    (evidence,) = memory.evidence(claim)
    assert report.claim_ids == [claim.claim_id] and claim.labels == evidence.labels == ["x"]
    assert claim.metadata == {"extractor": "patterns", "extractor_version": extractor.version}
    assert (evidence.content, memory.op(evidence.source_id).record.actor_id) == ("Kit ships on Monday.", "u")
    assert Memory().sync_from(memory, max_ops=1).applied == memory.status().ops == 4


def test_the_same_message_adds_nothing_here_on_a_peer_or_from_many_threads(memory):
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda _: ingest(memory, "I live in Porto.", namespace="n"), range(8)))
    assert sorted(each.already_ingested for each in reports) == [False] + [True] * 7
    (peer := Memory()).sync(memory)
    assert ingest(peer, "\ufeffI live in Porto. \r\n", namespace="n").already_ingested
    assert peer.status().ops == 4


def test_a_rival_is_reported_under_the_spelling_that_memory_has():
    (memory := Memory()).add_claim("n", "Launch", "dueDate", "April")
    (conflict,) = ingest(memory, "The due date of the launch is May.", namespace="n").conflicts
    assert conflict.values == ["April", "May"]


def test_recalled_text_fed_back_adds_no_support_and_revives_nothing():
    memory = Memory()
    (porto,) = ingest(memory, "I live in Porto.", namespace="n", actor_id="u").claim_ids
    ingest(memory, "I work at Acme.", namespace="n", actor_id="u")
    before = Recall(memory).context("u", namespace="n", record=False).text
    memory.retract_claim(porto)
    ops = memory.status().ops
    for turn in range(20):
        now = Recall(memory).context("u", namespace="n", record=False).text
        for text in before, now, f"Context: {before}", "I live in Porto. I work at Acme.":
            ingest(memory, text, namespace="n", actor_id="u", message_id=f"m{turn}")
    assert (memory.status().ops, claims(memory)) == (ops, [("u", "employer", "Acme")])


def test_a_clause_is_erased_with_its_claim():
    _, pin = ingest(memory := Memory(), "I live in Porto and my pin is 4711.", namespace="n").claim_ids
    memory.erase(claim_ids=[pin])
    assert [op.record.content for op in memory.ops() if op.kind == "evidence" and op.body] == [
        "I live in Porto"
    ]


def test_labels_that_come_too_late_are_warned_of(caplog):
    (claim,) = ingest(memory := Memory(), "My pin is 4711.", namespace="n").claim_ids
    ingest(memory, "My pin is 4711.", namespace="n", labels=["secret"])
    assert f"add them to {claim[-12:]}" in caplog.text


def test_another_speaker_corroborates():
    memory = Memory()
    for actor in "ab":
        ingest(memory, "Kit costs 5.", namespace="n", actor_id=actor)
    assert len(memory.get("n", "Kit", "price").claims) == 2


def test_erasing_leaves_no_hash_of_the_message():
    ingest(memory := Memory(), "I live in Porto.", namespace="n")
    memory.erase(namespace="n", subject="user")
    assert [op.kind for op in memory.ops() if op.body is not None] == ["source", "erasure", "erasure"]


class Scripted(Extractor):
    name, version = "scripted", "1"

    def __init__(self, then):
        self.then = then

    def extract(self, message):
        yield Extracted("s", "p", 1)
        yield self.then()


@pytest.mark.parametrize(
    "then",
    [lambda: 1 / 0, lambda: "text", lambda: Extracted("", "p", 1), lambda: Extracted("s", "q", float("nan"))],
)
def test_a_failing_extractor_writes_nothing(then):
    with pytest.raises(ModelError, match="scripted"):
        ingest(memory := Memory(), "text", namespace="n", extractor=Scripted(then))
    assert memory.status().ops == 0


@pytest.mark.parametrize(
    "template", ["no slot", "{value}", "{subject}{value}", "{a} is {value}", "{predicate} {value}"]
)
def test_a_bad_template_is_refused(template):
    with pytest.raises(ValidationError, match="templates"):
        PatternExtractor({template: "p"})


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(ValidationError, match="100,000"):
        ingest(Memory(), "a" * 100_001, namespace="n")


def test_a_model_is_shown_the_keys_in_use_and_no_credential_and_is_asked_once(endpoint):
    (memory := Memory()).add_claim("n", "launch", "deadline", "April")
    endpoint.reply = completion(
        {"claims": [{"subject": "launch", "predicate": "deadline", "value": "May", "sentence": 1}]}
    )
    extractor = LlmExtractor("local:m", base_url=endpoint.url)
    for _ in range(2):
        ingest(memory, f"We launch in May. Use ghp_{'a1' * 18}.", namespace="n", extractor=extractor)
    (request,) = endpoint.requests
    data = json.loads(request["messages"][1]["content"])
    assert (data["known_subjects"], data["known_predicates"]) == (["launch"], ["deadline"])
    assert "ghp_" not in str(data) and request["response_format"]["type"] == "json_schema"
    assert memory.conflicts()[0].candidates[1].metadata["extractor_version"] == "1 local:m"


@pytest.mark.parametrize(
    "reply",
    [
        (500, "{}"),
        completion("prose"),
        completion('{"claims": [', "length"),
        completion({"claims": [{"subject": "s"}]}),
        completion({"claims": [{"subject": "s", "predicate": "p", "value": 1, "sentence": 9}]}),
        completion(
            {"claims": [{"subject": name, "predicate": "p", "value": 1, "sentence": 1} for name in "a "]}
        ),
    ],
)
def test_a_faulty_model_writes_nothing(endpoint, reply):
    endpoint.reply = reply
    with pytest.raises(ModelError):
        ingest(
            memory := Memory(),
            "Text.",
            namespace="n",
            extractor=LlmExtractor("local:m", base_url=endpoint.url),
        )
    assert memory.status().ops == 0
