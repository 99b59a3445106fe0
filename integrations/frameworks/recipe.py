"""One conversation, with a tool call, through three frameworks and two replicas. It needs no key."""

import asyncio

from integrations.agno.scripted import call, scripted_model
from integrations.frameworks import agents_of
from statefuse import Memory
from statefuse.conversations import Conversation


def script(request):
    """Stands in for a model: it looks the gate up once, and from then on repeats what the tool said."""
    results = [each["content"] for each in request["messages"] if each["role"] == "tool"]
    if not results:
        return call("recall", query="flight-12 gate")
    gate = results[0].split('"')[-2]
    return f"Gate {gate}; I was asked {sum(each['role'] == 'user' for each in request['messages'])} time(s)."


async def main():
    laptop, server = Memory(replica_id="laptop"), Memory(replica_id="server")
    laptop.add_claim("memories", "flight-12", "gate", "B7")
    with scripted_model() as model:
        model.script = script
        await agents_of.openai_agents(laptop, model.url, "Which gate is flight 12 at?")
        laptop.sync(server)
        await agents_of.autogen(server, model.url, "Say that again?")
        await agents_of.llama_index(server, model.url, "And once more?")
    server.sync(laptop)
    for message in Conversation(laptop, "trip").messages():
        said = message.text or ", ".join(f"{part.type} {part.name or ''}".strip() for part in message.parts)
        print(f"{message.framework} {message.role}: {said}")


if __name__ == "__main__":
    asyncio.run(main())
