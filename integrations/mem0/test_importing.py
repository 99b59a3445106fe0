from mem0 import Memory as Mem0Memory

from integrations.mem0.recipe import local_config
from statefuse import Memory
from statefuse.formats import Mem0Memories, _connectors, import_records


def test_a_live_store_is_imported_changed_and_imported_again(tmp_path, embeddings_url, monkeypatch):
    monkeypatch.setattr(_connectors, "_ROWS_AT_ONCE", 2)
    mem0, memory = Mem0Memory.from_config(local_config(tmp_path, embeddings_url)), Memory()

    def add(text, user="ana"):
        return mem0.add(text, user_id=user, infer=False)["results"][0]["id"]

    def imported():
        report = import_records(
            memory, Mem0Memories(mem0, {"user_id": "ana"}), namespace="n", snapshot="mem0"
        )
        return report.claims, report.replaced, report.retracted

    try:
        home, tea, _, _ = add("Lives in Ghent"), add("Likes tea"), add("Plays chess"), add("Is tall", "bo")
        assert [imported(), imported()] == [(3, 0, 0), (0, 0, 0)]
        mem0.update(home, "Lives in Porto")
        mem0.delete(tea)
        assert imported() == (1, 1, 1)
        answer = memory.get("n", "ana", "memory")
        assert (answer.status, answer.values) == ("multiple", ["Plays chess", "Lives in Porto"])
        assert answer.claims[1].metadata["created_at"] == mem0.get(home)["created_at"]
        assert memory.evidence(answer.claims[1])[0].pointer == f"mem0:{home}"
    finally:
        mem0.vector_store.client.close()
        mem0.close()
