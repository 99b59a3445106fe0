import pytest

from statefuse import ClaimKey, Memory, review
from statefuse.ops import key_topic
from statefuse.policy import REDACTED, Policy
from statefuse.recall import Recall
from statefuse.session import restricted, session_of
from statefuse.suspects import _survey, held_spelling
from statefuse.values import ValidityInterval


def apart(**details):
    sales, billing = Memory(replica_id="sales"), Memory(replica_id="billing")
    sales.add_claim("crm", "ACME Corp", "plan", "Enterprise")
    billing.add_claim("crm", "Acme Corporation", "plan", "Pro", **details)
    return sales, billing


def merged(**details):
    sales, billing = apart(**details)
    sales.sync(billing)
    return sales


def pack(memory, max_tokens=1_000, **options):
    return Recall(memory).context("enterprise", namespace="crm", max_tokens=max_tokens, **options)


def test_a_pack_shows_the_rival_and_replays_after_the_suspect_is_dismissed():
    doubted = pack(memory := merged())
    assert 'may contradict "Acme Corporation" "plan": "Pro" [claim' in doubted.text.splitlines()[2]
    review.dismiss(memory, review.suspects(memory, kind="subject"))
    plain = pack(memory)
    assert plain.text.splitlines() == doubted.text.splitlines()[:2]
    (peer := Memory()).sync(memory)
    for layout, each in enumerate((plain, doubted), 1):
        assert Recall(peer).replay(each.receipt) == each.text
        (entry,) = session_of(peer).view().log.entries([bytes.fromhex(each.receipt.receipt_id)])
        assert entry.content().layout == layout


def test_no_budget_shows_a_doubted_value_without_its_mark():
    memory = merged()
    texts = {pack(memory, budget, record=False).text for budget in range(20, 140, 10)}
    assert texts == {"", pack(memory).text}


def test_a_rival_that_is_hidden_or_does_not_hold_then_is_not_shown():
    hiding = Recall(merged(labels=["pii"]), policy=Policy("rules: [{labels: [pii], action: redact}]"))
    assert "DOUBTED" not in hiding.context("enterprise", namespace="crm").text
    memory = merged(validity=ValidityInterval("2019-01-01", "2020-01-01"))
    assert "DOUBTED" not in pack(memory).text
    assert "DOUBTED" in pack(memory, valid_at="2019-06-01").text


def test_in_a_large_namespace_a_read_looks_only_at_near_subjects_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(_survey, "_UNASKED", 1)
    memory = merged()
    memory.add_claim("crm", "The Acme Corp", "plan", "Free")
    texts = [pack(memory).text for _ in range(2)]
    assert 'may contradict "Acme Corporation"' in texts[0] and "Free" not in texts[1]
    assert caplog.text.count("list its suspects to see them all") == 1
    review.suspects(memory)
    assert "Free" in pack(memory).text


@pytest.mark.parametrize("options", [{}, {"key": bytes(32)}], ids=["plain", "encrypted"])
def test_in_a_large_namespace_a_key_is_still_respelled(monkeypatch, tmp_path, options):
    monkeypatch.setattr(_survey, "_UNASKED", 1)
    with Memory.open(tmp_path / "a.db", **options) as memory:
        for number in 1, 2:
            memory.add_claim("crm", f"Order {number}", "dueDate", "Friday")
        assert held_spelling(memory, ClaimKey("crm", "order_2", "due date")) == ("crm", "Order 2", "dueDate")
        assert held_spelling(memory, new := ClaimKey("crm", "order_3", "owner")) == new


def test_since_lists_only_what_a_sync_brought():
    sales, billing = apart()
    sales.add_claim("crm", "Globex Inc", "seats", 5)
    sales.add_claim("crm", "globex", "seats", 6)
    sales.tag("before")
    sales.sync(billing)
    new = review.suspects(sales, since="before")
    assert [each.kind for each in new] == ["subject", "contradiction"] and "Globex" not in str(new)
    assert len(review.suspects(sales)) == 4
    assert review.suspects(sales, since="before", subject="globex") == []


def test_aliases_tell_no_more_of_a_subject_than_its_claims_do():
    memory = Memory()
    for subject, labels in ("Acme", []), ("Ida", ["pii"]), ("Nightjar", ["secret"]):
        for name in subject, subject.lower():
            memory.add_claim("crm", name, "code", 4711, labels=labels)
        memory.alias("crm", subject=subject.lower(), to=subject, reason="both have 4711")
    policy = Policy("rules: [{labels: [pii], action: redact}, {labels: [secret], action: deny}]")
    bot = restricted(memory, policy, "bot")
    assert {each.to: each.reason for each in bot.aliases("crm")} == {
        "Acme": "both have 4711",
        "Ida": REDACTED,
    }
    told = {
        name: session_of(bot).view().history(key_topic("crm", name, "code")) for name in ("Ida", "Nightjar")
    }
    assert told["Nightjar"] == []
    assert [record.reason for op, record in told["Ida"] if op.kind == "alias"] == [REDACTED]


@pytest.mark.parametrize(("held", "new"), [("floor -1", "floor 1"), ("blood A-", "blood A")])
def test_a_sign_is_no_separator(held, new):
    (memory := Memory()).add_claim("crm", held, "stock", 1)
    key = ClaimKey("crm", new, "stock")
    assert held_spelling(memory, key) == key
    memory.add_claim(*key, 2)
    assert review.confirm(memory, review.suspects(memory), min_score=0.9).applied == 0
