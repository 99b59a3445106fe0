"""An A2A agent that trades memory, on loopback: python -m integrations.a2a.agent STORE PORT"""

import asyncio
import sys

import uvicorn
from a2a.helpers import new_task_from_user_message, new_text_part
from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface
from starlette.applications import Starlette

from statefuse import Memory, StateFuseError
from statefuse.integrations.a2a import MEDIA_TYPE, bundle_artifact, memory_skill, merge_artifact

SHARED = ["project"]


class MemoryTrader(AgentExecutor):
    """Merges the bundle in a message, and streams its own back."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        await event_queue.enqueue_event(task := new_task_from_user_message(context.message))
        updater = TaskUpdater(event_queue, task.id, task.context_id)
        try:
            report = await asyncio.to_thread(merge_artifact, self._memory, context.message, namespaces=SHARED)
        except StateFuseError as error:
            await updater.reject(updater.new_agent_message([new_text_part(str(error))]))
            return
        own = await asyncio.to_thread(bundle_artifact, self._memory, namespaces=SHARED, chunk_bytes=64 * 1024)
        for number, part in enumerate(own.parts, 1):
            await updater.add_artifact(
                [part], own.artifact_id, own.name, append=number > 1, last_chunk=number == len(own.parts)
            )
        summary = f"ops taken: {report.applied}, new conflicts: {len(report.new_conflicts)}"
        await updater.complete(updater.new_agent_message([new_text_part(summary)]))

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def serve(memory: Memory, port: int) -> None:
    interface = AgentInterface(
        url=f"http://127.0.0.1:{port}/", protocol_binding="JSONRPC", protocol_version="1.0"
    )
    card = AgentCard(
        name="support",
        description="Knows what customers said.",
        version="1",
        supported_interfaces=[interface],
        capabilities=AgentCapabilities(streaming=True),
        default_input_modes=[MEDIA_TYPE],
        default_output_modes=[MEDIA_TYPE, "text/plain"],
        skills=[memory_skill()],
    )
    handler = DefaultRequestHandler(MemoryTrader(memory), InMemoryTaskStore(), card)
    app = Starlette(routes=[*create_agent_card_routes(card), *create_jsonrpc_routes(handler, "/")])
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    with Memory.open(sys.argv[1]) as opened:
        serve(opened, int(sys.argv[2]))
