"""Guards see every claim that a caller makes."""

import pytest

from statefuse import Memory, ValidationError
from statefuse.formats import RowError, import_records
from statefuse.guards import max_size, no_credentials

TOKEN = "ghp_" + "a1" * 18


def test_guards_run_in_order_and_the_schema_sees_what_they_return():
    def trim(claim):
        return claim.replace(value=claim.value.strip(), labels=[claim.replica_id])

    memory = Memory(replica_id="a", guards=[trim, max_size(5)])
    memory.declare_predicate("n", "p", schema={"enum": ["pro"]})
    first = memory.add_claim("n", "s", "p", "  pro  ", idempotency_key="k")

    assert memory.add_claim("n", "s", "p", "  pro  ", idempotency_key="k") == first
    assert [(c.value, c.labels) for c in memory.get("n", "s", "p").claims] == [("pro", ["a"])]
    with pytest.raises(ValidationError, match="takes 6 bytes, and the limit is 5"):
        memory.add_claim("n", "s", "q", "four")


def test_a_guard_that_raises_leaves_nothing_written_by_any_way_in():
    def no_bad(claim):
        if claim.value == "bad":
            raise PermissionError("not that")

    memory, peer = Memory(guards=[no_bad]), Memory()
    peer.add_claim("n", "s", "p", "bad")
    memory.add_claim("n", "s", "p", "good")
    memory.sync(peer)  # A peer's claim is not this replica's to refuse.
    rows = [{"subject": each, "predicate": "p", "value": each} for each in ("good", "bad")]

    def in_a_batch():
        with memory.batch():
            memory.add_claim("n", "t", "p", "good")
            memory.update_claim("n", "t", "p", "bad")

    for write in (
        in_a_batch,
        lambda: memory.resolve(memory.conflicts()[0], value="bad"),
        lambda: import_records(memory, rows, namespace="n"),
        lambda: import_records(memory, rows, namespace="n", snapshot="crm"),
        lambda: memory.branch("trial").add_claim("n", "t", "p", "bad"),
    ):
        with pytest.raises((ValidationError, RowError), match="the guard no_bad refused it: not that"):
            write()
    assert memory.status().ops == 2


@pytest.mark.parametrize("guard", [lambda _: False, lambda claim: claim.replace(key=("n", "t", "p"))])
def test_a_guard_returns_the_claim_on_its_key_or_nothing(guard):
    with pytest.raises(ValidationError, match=r"^guards"):
        Memory(guards=[guard]).add_claim("n", "s", "p", 1)


def test_credentials_are_refused_or_masked():
    with pytest.raises(ValidationError, match=r"^metadata") as refusal:
        Memory(guards=[no_credentials()]).add_claim("n", "s", "p", 1, metadata={"auth": TOKEN})
    assert TOKEN not in str(refusal.value)

    masking = Memory(guards=[no_credentials(mask=True)])
    masking.add_claim("n", "s", "p", {"note": f"use {TOKEN} now"})
    assert masking.get("n", "s", "p").value == {"note": "use [credential withheld] now"}
    with pytest.raises(ValidationError, match=r"^key"):
        masking.add_claim("n", TOKEN, "p", 1)
