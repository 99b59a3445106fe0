import random
import re

import pytest

from statefuse import Memory
from statefuse.recall import Recall
from tests.mcp.kit import agent_on

pytestmark = pytest.mark.anyio


def holding(values):
    memory = Memory()
    with memory.batch():
        for number, value in enumerate(values):
            memory.add_claim("n", f"item {number:04}", "note", value)
    return memory


def items(*pages):
    return [subject for each in pages for subject in re.findall(r'^- "(item \d+)"', each["text"], re.M)]


def scattered(texts):
    return [[1, *random.Random(text).choices(range(9), k=4)] for text in texts]


@pytest.mark.parametrize("embedder", [None, scattered])
async def test_the_pages_hold_each_hit_once_and_in_order(embedder):
    memory = holding("plain" + "." * dots for dots in random.Random(1).choices([0, 5, 40, 150], k=230))
    async with agent_on(memory, embedder=embedder) as agent:
        pages = await agent.pages("recall", query="plain")
    ranked = Recall(memory, embedder=embedder).search("plain", namespace="n", limit=1_000)
    assert len(ranked) == 230
    assert items(*pages) == [answer.key.subject for answer in ranked]
    assert not any(each.get("note") for each in pages)


async def test_a_hit_too_long_for_any_page_is_passed_over_and_told_of():
    memory = holding(["plain", "plain" + "." * 900, "plain"])
    async with agent_on(memory) as agent:
        (page,) = await agent.pages("recall", query="plain")
        (larger,) = await agent.pages("recall", query="plain", max_tokens=2_000)
    assert (items(page), page["note"]) == (["item 0000", "item 0002"], "Too long for max_tokens: 1 hit.")
    assert (len(items(larger)), larger.get("note")) == (3, None)


async def test_the_pages_get_past_a_run_of_long_hits():
    async with agent_on(holding(["plain" + "." * 900] * 7 + ["plain"])) as agent:
        pages = await agent.pages("recall", query="plain")
    assert [(items(each), each["note"]) for each in pages] == [
        ([], "Too long for max_tokens: 5 hits."),
        (["item 0007"], "Too long for max_tokens: 2 hits."),
    ]


async def test_no_next_offset_is_given_that_would_be_refused():
    async with agent_on(holding(["plain"] * 1_100)) as agent:
        last = await agent("recall", query="plain", offset=999)
    assert items(last)[0] == "item 0999"
    assert (last.get("next_offset"), last["note"]) == (None, "More hits match: narrow the query.")
