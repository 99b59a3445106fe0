"""A policy in packs, search, export and projection."""

import io
import json

import pytest

from statefuse import Memory, ReplayError, review
from statefuse.formats import export_claims
from statefuse.integrations import ProjectionService, SearchRequest
from statefuse.policy import Policy, add_labels
from statefuse.recall import Recall
from tests.policy.kit import HIDDEN, POLICY, RULES, TOKEN, labelled, leaks
from tests.projection.kit import Appending
from tests.recall.kit import said

BOT = {"policy": POLICY, "caller": "bot"}


def exported(memory, **options):
    export_claims(memory, stream := io.StringIO(), format="json", **options)
    return json.loads(stream.getvalue())


def test_search_and_packs_deny_and_redact_and_a_dispute_stays_one():
    memory, _ = labelled()
    recall = Recall(memory, **BOT)
    answers = recall.search("code phone", namespace="n")
    assert sorted((a.key.subject, a.status, a.values) for a in answers) == [
        ("desk", "agreed", ["[redacted]"]),
        ("door", "conflicted", ["1234", "[redacted]"]),
    ]
    pack = recall.context("code phone", namespace="n")
    assert leaks([answers, pack]) == [] and "DISPUTED" in pack.text and pack.text.count("[redacted]") == 2
    assert pack.receipt.policy["rules"][1] == {"labels": ["pii"], "action": "redact", "callers": ["bot"]}
    assert len(leaks(Recall(memory, policy=POLICY, caller="root").context("code phone", namespace="n"))) == 4


@pytest.mark.parametrize("embedder", [None, lambda texts: [[any(w in t for w in HIDDEN), 0] for t in texts]])
def test_hidden_text_finds_nothing(embedder):
    recall = Recall(labelled()[0], embedder=embedder, **BOT)
    assert [recall.search(word, namespace="n") for word in HIDDEN] == [[]] * 4


def test_log_only_hides_nothing_and_says_what_it_would(caplog):
    recall = Recall(labelled()[0], policy=Policy(RULES + "mode: log_only"), caller="bot")
    assert len(leaks(recall.search("code phone", namespace="n"))) == 3
    assert "for bot the policy would deny 2 and redact 1" in caplog.text


def test_a_label_of_today_also_hides_the_past():
    claim = (memory := Memory()).add_claim("n", "s", "p", "hunter2")
    receipt = Recall(memory, **BOT).context("s", namespace="n").receipt
    add_labels(memory, [claim], ["secret"], actor_id="lead")
    assert Recall(memory, **BOT).search("s", namespace="n", as_of=1) == exported(memory, as_of=1, **BOT) == []
    with pytest.raises(ReplayError, match="policy now hides"):
        Recall(memory, **BOT).replay(receipt)
    assert "hunter2" in Recall(memory).replay(receipt)


def test_erasing_a_secret_does_not_uncover_the_evidence_that_it_shared():
    quote = (memory := Memory()).add_evidence("m://1", "Porto, and the code is hunter2.")
    memory.add_claim("n", "u", "city", "Porto", evidence_ids=[quote])
    memory.erase(claim_ids=[memory.add_claim("n", "u", "code", "x", evidence_ids=[quote], labels=["secret"])])
    text = Recall(memory, **BOT).context("city", namespace="n").text
    assert "Porto" in text and leaks([text, exported(memory, **BOT)]) == []


def test_an_export_follows_the_policy():
    rows = exported(labelled()[0], **BOT)
    assert [(row["value"], row["status"]) for row in rows] == [
        ("[redacted]", "undisputed"),
        ("1234", "disputed"),
    ]
    assert leaks(rows) == []


def test_a_projection_follows_the_policy_and_later_labels():
    (memory, ids), index = labelled(), Appending()
    memory.declare_predicate("n", "tags", multi_valued=True)
    for value, labels in ("a", None), ("555-0100", ["pii"]), ("hunter2", ["secret"]):
        memory.add_claim("n", "box", "tags", value, labels=labels)
    service = ProjectionService(memory, index, **BOT)
    service.synchronize("n")
    assert index.texts() == [
        "box tags: [redacted]",
        "box tags: a",
        "desk phone: [redacted]",
        "door code (disputed): 1234 | [redacted]",
    ]
    hits = service.search(SearchRequest("door desk box", "n"))
    assert leaks(hits) == [] and "DISPUTED" in hits.render() and len(hits.answers) == 3
    add_labels(memory, [ids["open"]], ["secret"], actor_id="lead")
    assert service.search(SearchRequest("door", "n")).answers == []
    assert service.synchronize("n").deleted == 1


def test_a_new_policy_takes_back_what_was_projected(tmp_path):
    index = Appending()
    with labelled(Memory.open(tmp_path / "a.db"))[0] as memory:
        for options, count in ({}, 3), (BOT, 0):
            with ProjectionService(memory, index, **options) as service:
                service.synchronize("n")
            assert len(leaks(index.texts())) == count


def with_credentials():
    memory = Memory()
    said(memory, "ci", "auth", {"header": f"x {TOKEN} y"}, f"It is {TOKEN}.")
    memory.add_claim("n", "ci", "auth", "none", context={"key": TOKEN})
    memory.add_claim("n", TOKEN, "owner", "ci")
    return memory


def test_credentials_are_withheld_from_an_export_with_a_warning(caplog):
    rows = exported(with_credentials())
    assert "ghp_" not in str(rows) + caplog.text and rows[0]["value"] == {
        "header": "x [credential withheld] y"
    }
    assert "withheld from 2 keys" in caplog.text
    assert str(exported(with_credentials(), include_credentials=True)).count(TOKEN) == 4


def test_credentials_are_withheld_from_a_projection_with_a_warning():
    report = ProjectionService(with_credentials(), index := Appending()).synchronize("n")
    assert "ghp_" not in str([index.shelves, report]) and "withheld from 2 keys" in report.warnings[0]
    ProjectionService(with_credentials(), index, include_credentials=True).synchronize("n")
    assert str(index.texts()).count(TOKEN) == 3


def test_a_background_projection_logs_the_warning_as_it_is(caplog):
    ProjectionService(with_credentials(), Appending()).follow("n").close()
    assert caplog.messages[0].startswith("projecting n: credentials were withheld")


@pytest.mark.parametrize("write", [review.export_worksheet, review.write_report])
def test_credentials_are_withheld_from_review_files(tmp_path, caplog, write):
    write(with_credentials(), path := tmp_path / "file")
    assert "ghp_" not in path.read_text("utf-8") and "withheld from 1 key" in caplog.text
