"""Record a Weaveflow pipeline and ask why, with no key: python -m integrations.weaveflow.recipe"""

import asyncio

from weaveflow import DataType, Pipeline, agent

from statefuse import Memory, review
from statefuse.integrations.weaveflow import StateFuseMemory, record
from statefuse.runs import Runs


def main() -> None:
    memory = Memory(replica_id="shop")
    notes = StateFuseMemory(memory)
    notes.remember("price of tea", 4)

    @agent(name="pricer", input=DataType.TEXT, output=DataType.STRUCTURED_JSON, memory=notes)
    async def pricer(ctx):
        count, item = ctx.input.value.split()
        return {"total": int(count) * ctx.memory.recall(f"price of {item}")}

    @agent(name="writer", input=DataType.TEXT, output=DataType.TEXT)
    async def writer(ctx):
        return f"Your bill: {ctx.input.value}"

    result = asyncio.run(record(Pipeline([pricer, writer], name="till"), memory).run("3 tea"))
    answer = result.metadata["statefuse_output"]
    print(review.why(memory, answer).render())

    stream = Runs(memory).stream("weaveflow-runs", "till", result.metadata["statefuse_thread"])
    for name, totals in stream.usage().by_tool.items():
        print(f"{name}: {totals.latency_ms} ms")

    notes.remember("price of tea", 5)
    print("After the price changed:", review.why(memory, answer).render().splitlines()[0])


if __name__ == "__main__":
    main()
