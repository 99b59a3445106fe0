"""One turn of a real agent of each framework, with the memory's tools, against the model at a URL."""

import asyncio

MODEL = "gpt-4o-2024-08-06"
KEY = "unused"


async def openai_agents(memory, url, text, **options):
    from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner
    from openai import AsyncOpenAI

    from statefuse.integrations.openai_agents import StateFuseSession, memory_tools

    async with AsyncOpenAI(base_url=url, api_key=KEY) as client:
        model = OpenAIChatCompletionsModel(MODEL, client)
        agent = Agent("helper", model=model, tools=memory_tools(memory, **options))
        session = StateFuseSession(memory, "trip", **options)
        result = await Runner.run(agent, text, session=session, run_config=RunConfig(tracing_disabled=True))
    return result.final_output


async def autogen(memory, url, text, recalling=(), **options):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    from statefuse.integrations.autogen import StateFuseChatContext, memory_tools

    client = OpenAIChatCompletionClient(model=MODEL, base_url=url, api_key=KEY)
    context, tools = StateFuseChatContext(memory, "trip", **options), memory_tools(memory, **options)
    agent = AssistantAgent(
        "helper", client, model_context=context, tools=tools, memory=list(recalling), max_tool_iterations=5
    )
    result = await agent.run(task=text)
    await client.close()
    return result.messages[-1].content


async def llama_index(memory, url, text, recalling=(), **options):
    from llama_index.core.agent import FunctionAgent
    from llama_index.core.memory import Memory
    from llama_index.llms.openai import OpenAI

    from statefuse.integrations.llama_index import StateFuseChatStore, memory_tools

    model = OpenAI(MODEL, api_base=url, api_key=KEY, reuse_client=False)
    agent = FunctionAgent(llm=model, tools=memory_tools(memory, **options), streaming=False)
    store = StateFuseChatStore(memory, **options)
    chat = Memory.from_defaults(
        "trip", chat_store=store, memory_blocks=list(recalling), tokenizer_fn=str.split
    )
    return str(await agent.run(text, memory=chat))


async def haystack(memory, url, text, **options):
    from haystack.components.agents import Agent
    from haystack.components.generators.chat import OpenAIChatGenerator
    from haystack.utils import Secret

    from statefuse.integrations.haystack import StateFuseChatHistory, memory_tools

    model = OpenAIChatGenerator(Secret.from_token(KEY), MODEL, api_base_url=url)
    agent = Agent(chat_generator=model, tools=memory_tools(memory, **options), system_prompt="Be brief.")
    result = await asyncio.to_thread(StateFuseChatHistory(memory, "trip", **options).run, agent, text)
    return result["last_message"].text


async def semantic_kernel(memory, url, text, **options):
    from openai import AsyncOpenAI
    from semantic_kernel.agents import ChatCompletionAgent
    from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion

    from statefuse.integrations.semantic_kernel import StateFuseAgentThread, memory_plugin

    async with AsyncOpenAI(base_url=url, api_key=KEY) as client:
        service = OpenAIChatCompletion(MODEL, async_client=client)
        agent = ChatCompletionAgent(
            service=service, name="helper", plugins=[memory_plugin(memory, **options)]
        )
        return str(await agent.get_response(text, thread=StateFuseAgentThread(memory, "trip", **options)))
