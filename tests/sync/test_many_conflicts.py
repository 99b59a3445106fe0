"""A sync that brings many conflicts keeps them packed."""

from copy import copy

import pytest

from statefuse import Memory
from statefuse.formats import plain
from statefuse.reads import _packed


def test_packed_conflicts_act_as_a_list_after_the_store_is_closed(monkeypatch):
    monkeypatch.setattr(_packed, "PAGE", 2)
    with Memory() as sender, Memory() as receiver:
        for number in range(50):
            sender.add_claim("n", f"s{number // 2}", "p", number)
        new, expected = receiver.sync_from(sender).new_conflicts, sender.conflicts()
    assert (len(new), list(new), copy(new), plain(new)) == (25, expected, expected, plain(expected))
    assert (new[0], new[-1], new[3:20:5], new[::-1]) == (
        expected[0],
        expected[-1],
        expected[3:20:5],
        expected[::-1],
    )
    with pytest.raises(IndexError):
        new[25]
    assert "data" not in vars(new)
    assert new == expected and expected == new and new + expected == expected * 2
    assert new.pop() == expected[-1] and list(new) == expected[:-1]
