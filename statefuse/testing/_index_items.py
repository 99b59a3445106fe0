"""Checks of an adapter's own methods."""

import json

import pytest

from statefuse.integrations import Item
from statefuse.testing._index_harness import Index, IndexHarness


def item(number: int, text: str) -> Item:
    """Return an item with ids and a pointer like those of a service."""
    return Item(f"{number:032x}", json.dumps([f'subject "{number}" é', "predicate", ""]), text)


FACTS = [
    item(1, "launch deadline: 2026-04-10"),
    item(2, "office city: Ghent"),
    item(3, "lunch favourite: tomato soup"),
]


class ItemChecks(IndexHarness):
    """Storing, listing, deleting and finding items."""

    def test_items_come_back_as_they_were_given(self, index: Index, namespace: str) -> None:
        texts = [
            "我们周五在图书馆开会 🙂",
            'it\'s "quoted" \\ {x} $y %s <b>',
            "long " * 399 + "text.",
            "same",
            "same",
        ]
        items = [item(number, text) for number, text in enumerate(texts)]
        items.append(Item("f" * 64, json.dumps(["é" * 400, "\\" * 800, "f" * 32]), "the longest pointer"))
        external_ids = index.put(namespace, items)
        assert index.stored(namespace) == dict(zip(external_ids, items, strict=True))

    def test_a_new_namespace_is_empty(self, index: Index, namespace: str) -> None:
        assert index.stored(namespace) == {}
        assert index.search(namespace, "launch deadline", 5) == []
        assert all(isinstance(warning, str) for warning in index.purge(namespace))

    def test_a_second_put_overwrites_or_adds_a_listed_copy(self, index: Index, namespace: str) -> None:
        old, new = item(1, "office city: Porto"), item(1, "office city: Ghent")
        (first,), (second,) = index.put(namespace, [old]), index.put(namespace, [new])
        assert index.stored(namespace) == {first: old, second: new}
        assert index.stored(namespace, [new.item_id]) == {first: old, second: new}

    def test_listing_some_items_finds_at_least_those(self, index: Index, namespace: str) -> None:
        index.put(namespace, FACTS)
        found = index.stored(namespace, {FACTS[0].item_id, FACTS[2].item_id, "e" * 32})
        assert {FACTS[0], FACTS[2]} <= set(found.values()) <= set(FACTS)

    def test_deleting_twice_is_harmless(self, index: Index, namespace: str) -> None:
        first, second, third = index.put(namespace, FACTS)
        index.delete(namespace, [first])
        index.delete(namespace, [first, second])
        assert index.stored(namespace) == {third: FACTS[2]}
        assert FACTS[0].pointer not in index.search(namespace, "launch deadline", 5)

    def test_the_best_hit_comes_first(self, index: Index, namespace: str) -> None:
        index.put(namespace, FACTS)
        queries = "launch deadline 2026 office", "office city Ghent lunch", "favourite tomato soup launch"
        for fact, query in zip(FACTS, queries, strict=True):
            assert index.search(namespace, query, 3)[0] == fact.pointer
            assert index.search(namespace, query, 1) == [fact.pointer]

    def test_a_large_limit_is_no_error(self, index: Index, namespace: str) -> None:
        index.put(namespace, FACTS)
        assert index.search(namespace, "office city", 4_000)[0] == FACTS[1].pointer

    @pytest.mark.parametrize(
        "query",
        [
            "office-city",
            'office "city',
            "office's city",
            "office (city) * OR @x:{y} \\",
            "office city " * 200,
        ],
    )
    def test_no_query_is_a_syntax_error(self, index: Index, namespace: str, query: str) -> None:
        index.put(namespace, FACTS)
        assert FACTS[1].pointer in index.search(namespace, query, 3)

    @pytest.mark.parametrize("query", ['"', "*", "-", "%"])
    def test_a_query_without_words_is_no_error(self, index: Index, namespace: str, query: str) -> None:
        index.put(namespace, FACTS)
        assert set(index.search(namespace, query, 3)) <= {fact.pointer for fact in FACTS}

    def test_no_namespace_reads_or_changes_another(self, index: Index, namespace: str) -> None:
        names = ["lab_1", "lab-1", "lab_10", "lab%", "*", "a.b c", f"{namespace} É", f"{namespace} é"]
        names += [namespace + "é" * 390 + end for end in "ab"]
        try:
            items = {
                name: Item("1" * 32, f'["{at}", "p", ""]', "office city") for at, name in enumerate(names)
            }
            held = {name: {index.put(name, [each])[0]: each} for name, each in items.items()}
            for name in names:
                assert index.stored(name) == held[name]
                assert index.search(name, "office city", 20) == [items[name].pointer]
                index.delete(name, list(held[name]))
                index.purge(name)
                assert index.stored(name) == {}
        finally:
            for name in names:
                index.wipe(name)
