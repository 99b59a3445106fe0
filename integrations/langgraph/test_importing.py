from langgraph.store.sqlite import SqliteStore

from statefuse import Memory
from statefuse.formats import LangGraphItems, import_records
from statefuse.integrations.langgraph import StateFuseStore


def items(store):
    found = [store.get(each.namespace, each.key) for each in store.search((), limit=100)]
    return sorted(
        (each.namespace, each.key, repr(each.value), each.created_at.timetuple()[:6]) for each in found
    )


def test_an_imported_store_reads_as_the_original_does_and_follows_it(tmp_path):
    memory, path = Memory(), str(tmp_path / "store.db")
    with SqliteStore.from_conn_string(path) as store:
        store.setup()
        store.put(("users", "a/b"), "50%41", {"city": "Ghent"})
        store.put(("/x/y",), "drink", {"content": "Likes tea"})
        store.put(("bo",), "role", {"level": 3})
        for _ in range(2):
            import_records(memory, LangGraphItems(path), namespace="memories", snapshot="langgraph")
            assert items(StateFuseStore(memory)) == items(store)
            store.put(("users", "a/b"), "50%41", {"city": "Porto"})
            store.delete(("bo",), "role")
