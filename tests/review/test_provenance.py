import re

import networkx
import pytest

from statefuse import Memory, ValidationError
from statefuse.review import SourceKey, impact, retract_source, why
from tests.review.votes import Voting


@pytest.fixture
def memory():
    return Voting(replica_id="a")


def tree(provenance):
    return re.sub(r" [0-9a-f]{12}", "", provenance.render()).splitlines()


def derive(memory, subject, *inputs):
    claim_id = memory.add_claim("n", subject, "p", 0)
    memory.add_derivation("sum", inputs, [claim_id])
    return claim_id


def test_why_follows_derivations_to_evidence_sources_and_decisions(memory):
    ids = memory.vote("price", shop=7, rumour=9)
    memory.pick(ids["shop"], reason="receipt", actor_id="lead")
    total = derive(memory, "total", ids["shop"], ids["rumour"])
    assert tree(why(memory, total[-12:])) == [
        "claim: n/total/p = 0 (unsupported)",
        "  derived by derivation: sum",
        "    from claim: n/price/p = 7 (stands)",
        "      cites evidence: seen",
        "        from source: shop (site)",
        '      kept by resolution: select by lead, "receipt"',
        "    from claim: n/price/p = 9 (rejected)",
        "      cites evidence: seen",
        "        from source: rumour (site)",
        "      rejected by (shown above)",
    ]
    assert why(memory, total, limit=3).truncated and len(why(memory, total, limit=3).nodes) == 3


def test_why_shows_what_is_ended_erased_or_not_here(memory):
    ids = [memory.add_claim("n", subject, "p", "secret") for subject in "abc"]
    total = derive(memory, "total", *ids, elsewhere := memory.add_claim("m", "d", "p", 1))
    memory.update_claim("n", "a", "p", "new")
    memory.retract_claim(ids[1])
    memory.erase(claim_ids=[ids[2]])
    (peer := Memory()).sync_from(memory, namespaces=["n"])
    standing = {node.op_id: node.standing for node in why(peer, total).nodes}
    assert [standing[each] for each in [*ids, elsewhere]] == ["replaced", "retracted", "gone", "missing"]


def test_deep_chains_and_cycles_are_walked(memory):
    with memory.batch():
        chain = [memory.add_claim("n", "start", "p", 0)]
        for number in range(1_100):
            chain.append(derive(memory, f"{number}", chain[-1]))
        memory.add_derivation("loop", [chain[-1]], [chain[0]])
    assert impact(memory, chain[0]).claim_ids == chain
    assert len(why(memory, chain[-1]).render().splitlines()) == 2 * len(chain) + 1


def test_impact_covers_all_records_of_a_source_and_what_a_rollback_restored(memory):
    first, second = (memory.vote(subject, shop=1, other=2) for subject in "ab")
    memory.pick(first["shop"])
    total = derive(memory, "total", second["shop"])
    assert set(impact(memory, source="shop").claim_ids) == {first["shop"], second["shop"], total}
    assert "kept by" in impact(memory, source=SourceKey("site", None, "shop")).render()
    memory.retract_claim(total)
    memory.rollback(memory.status().ops - 1)
    assert [node.standing for node in impact(memory, second["shop"]).nodes if node.key] == [
        "disputed",
        "retracted",
        "stands",
    ]


def test_one_call_retracts_a_sources_claims_but_those_that_another_supports(memory):
    ids = memory.vote("a", shop=1, other=2)
    both = memory.add_claim(
        "n", "b", "p", 1, evidence_ids=[memory.evidence(each)[0].evidence_id for each in ids.values()]
    )
    own = memory.add_claim("n", "c", "p", 1)
    preview = retract_source(memory, "shop", dry_run=True)
    assert (preview.retracted, preview.kept) == ([ids["shop"]], [both]) and len(memory.conflicts()) == 1
    assert retract_source(memory, "shop", reason="stale") == preview and memory.get("n", "a", "p").value == 2
    assert retract_source(memory, "site//shop", shared=True).retracted == [both]
    assert retract_source(memory, "a").retracted == [own]


def test_mistakes_are_named(memory):
    evidence = memory.evidence(memory.vote("a", shop=1, other=2)["shop"])[0]
    assert len(impact(memory, source=evidence.source_id[-12:]).claim_ids) == 1
    for match, call in [
        ("could be site//shop, site//other", lambda: retract_source(memory, "site")),
        ("no source 'shpo'", lambda: impact(memory, source="shpo")),
        ("either a claim or a source", lambda: impact(memory)),
        ("of kind evidence", lambda: why(memory, evidence.evidence_id)),
    ]:
        with pytest.raises(ValidationError, match=match):
            call()


def test_stored_text_stays_text_in_every_export(memory):
    hostile = '"]\nclick n0 "javascript:x" <img src=x> %%{init}%% `\x00\x1b\uffff ]]>&é'
    provenance = why(
        memory, memory.add_claim("n", "s", "p", hostile, evidence_ids=[memory.add_evidence(hostile)])
    )
    graph = networkx.parse_graphml(provenance.to_graphml())
    assert [graph.nodes[node.op_id]["label"] for node in provenance.nodes] == [
        n.label for n in provenance.nodes
    ]
    assert [data["role"] for *_, data in graph.edges(data=True)] == ["cites"]
    _, *boxes, edge = provenance.to_mermaid().splitlines()
    assert edge == "  n0 -->|cites| n1" and all(
        re.fullmatch(r'  n\d\[/?"[\w .,/=()#;-]+"/?\]', box) for box in boxes
    )
    assert [line.isprintable() for line in provenance.render().split("\n")] == [True, True]
