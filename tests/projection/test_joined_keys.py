from statefuse.integrations import SearchRequest
from tests.projection.kit import counts, found


def test_items_follow_a_merge_and_an_unmerge(memory, index, service):
    memory.add_claim("n", "acme", "plan", "pro")
    memory.add_claim("n", "roadrunner", "plan", "basic")
    service.synchronize("n")
    apart = index.texts()
    memory.alias("n", subject="acme", to="roadrunner")
    assert found(service, "plan") == ["pro", "basic"]  # The index is behind.

    service.synchronize("n")
    assert index.texts() == ["roadrunner plan (also acme) (disputed): pro | basic"]
    text = service.search(SearchRequest("acme", "n")).render()
    assert '"pro"' in text and '"basic"' in text

    memory.unalias("n", subject="acme")
    service.synchronize("n")
    assert (index.texts(), counts(service.verify("n"))) == (apart, (0, 0, 0, 2, 0))


def test_a_dispute_across_keys_is_marked_and_shown_whole(memory, index, service):
    kept = memory.add_claim("n", "ana", "home", "Porto")
    lost = memory.add_claim("n", "anna", "city", "Ghent")
    service.synchronize("n")
    memory.dispute([kept, lost], reason="one home")
    service.synchronize("n")
    assert index.texts()[0] == "ana home (disputed): Porto; against anna city: Ghent"
    context = service.search(SearchRequest("Porto", "n", limit=1))
    assert [claim.value for claim in context.claims] == ["Porto", "Ghent"]
    assert '"anna" "city": "Ghent"' in context.render()
    assert len(service.search(SearchRequest("Porto", "n")).conflicts) == 1

    memory.resolve(memory.conflicts()[0], select=kept)
    service.synchronize("n")
    assert index.texts() == ["ana home: Porto"]
