import pytest

from statefuse import Memory
from statefuse.policy import Policy
from statefuse.recall import Recall, ingest

A, B = ("n", "Acme Corporation", "plan"), ("n", "Roadrunner Supplies", "plan")
HOME, CITY = ("n", "ana", "home"), ("n", "ana", "city")


def hits(memory, query, **options):
    return [(each.key, each.values) for each in Recall(memory, **options).search(query, namespace="n")]


@pytest.mark.parametrize("embedder", [None, lambda texts: [[1.0, float("acme" in t.lower())] for t in texts]])
def test_a_key_is_one_hit_by_any_of_its_names_until_they_are_parted(memory, embedder):
    memory.add_claim(*A, "pro")
    memory.add_claim(*B, "basic")
    apart = hits(memory, "plan", embedder=embedder)
    memory.alias("n", subject=A[1], to=B[1])
    memory.alias("n", predicate="tier", to="plan")

    for query in "acme", "roadrunner", "tier", "pro basic":
        assert hits(memory, query, embedder=embedder) == [(B, ["pro", "basic"])]
    pack = Recall(memory).context("", namespace="n", subject=A[1])
    assert pack.text.count("DISPUTED") == 1 and '"basic"' in pack.text

    memory.unalias("n", subject=A[1])
    assert hits(memory, "plan", embedder=embedder) == apart
    assert Recall(memory).replay(pack.receipt) == pack.text


def test_a_pack_shows_a_dispute_across_keys_whole_and_once():
    memory = Memory()
    memory.dispute([kept := memory.add_claim(*HOME, "Porto"), memory.add_claim(*CITY, "Ghent")])
    for query in "porto", "ana":
        pack = Recall(memory).context(query, namespace="n")
        assert [pack.text.count(each) for each in ("DISPUTED", '"home": "Porto"', '"city": "Ghent"')] == [
            1
        ] * 3

    memory.resolve(memory.conflicts()[0], select=kept)
    assert Recall(memory).replay(pack.receipt) == pack.text
    assert hits(memory, "ana") == [(HOME, ["Porto"])]


def test_a_dispute_tells_nothing_of_a_denied_key(tmp_path):
    (tmp_path / "policy.yaml").write_text("version: 1\nrules:\n  - {labels: [secret], action: deny}\n")
    memory, options = Memory(), {"policy": Policy.load(tmp_path / "policy.yaml"), "caller": "guest"}
    hidden = memory.add_claim(*CITY, "Ghent", labels=["secret"])
    memory.dispute([memory.add_claim(*HOME, "Porto"), hidden], reason="not Ghent")

    (answer,) = Recall(memory, **options).search("ana", namespace="n")
    shown = repr(answer) + Recall(memory, **options).context("ana", namespace="n").text
    assert answer.status == "conflicted" and "Ghent" not in shown and "city" not in shown


def test_ingesting_reports_a_conflict_with_another_names_claim():
    memory = Memory()
    (first,) = ingest(memory, "I live in Porto.", namespace="n", actor_id="ana").claim_ids
    memory.alias("n", subject="anna", to=memory.op(first).record.key.subject)
    report = ingest(memory, "I live in Ghent.", namespace="n", actor_id="anna")
    assert [each.values for each in report.conflicts] == [["Porto", "Ghent"]]
