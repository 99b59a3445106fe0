"""The local judge, on what LangMem's own tool stores."""

import pytest
from langmem import create_manage_memory_tool

from statefuse import Memory, ModelError, review
from statefuse.integrations.langgraph import StateFuseStore

JUDGE = review.LocalJudge()
CLASHING = [
    {"Ida is married", "Ida is single"},
    {"The office opens at 8 in the morning", "The office does not open until 11"},
]
OTHERS = ["Ida loves hiking", "Ida loves cycling", "Tomas is single", "Wen has two cats", "Wen owns two cats"]


def test_contradictions_among_free_text_memories_are_found():
    memory = Memory()
    tool = create_manage_memory_tool(namespace=("memories", "u1"), store=StateFuseStore(memory))
    for text in sorted(set(OTHERS).union(*CLASHING)):
        tool.invoke({"content": text})
    likely = [each for each in review.suspects(memory, judge=JUDGE) if each.score >= 0.5]
    assert sorted(sorted(claim.value for claim in each.claims) for each in likely) == sorted(
        map(sorted, CLASHING)
    )
    assert review.confirm(memory, likely).applied == len(memory.conflicts()) == 2


def test_the_order_of_a_pair_does_not_matter_and_a_long_text_is_cut():
    a, b = "Ida is married. " * 200, "Ida is single"
    first, second = JUDGE([(a, b), (b, a)])
    assert first == pytest.approx(second, abs=0.001)


def test_a_folder_without_a_model_is_a_model_error(tmp_path):
    with pytest.raises(ModelError, match="cannot be loaded"):
        review.LocalJudge(tmp_path)([("It is red", "It is blue")])
