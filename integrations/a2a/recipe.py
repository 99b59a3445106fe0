"""Trade memory with an A2A agent in another process, with no key: python -m integrations.a2a.recipe"""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.helpers import new_message
from a2a.types import Artifact, Role, SendMessageRequest, StreamResponse

from integrations.processes import free_port, process_on
from statefuse import Memory
from statefuse.integrations.a2a import bundle_artifact, memory_skill, merge_artifact


async def hand_over(url: str, artifact: Artifact, *, streaming: bool = True) -> list[StreamResponse]:
    """Send an artifact to an agent whose card has the skill, and return all of its responses."""
    async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
        card = await A2ACardResolver(http, url).get_agent_card()
        if memory_skill().id not in [skill.id for skill in card.skills]:
            raise LookupError(f"{card.name} does not share memory")
        client = await create_client(card, ClientConfig(streaming=streaming, httpx_client=http))
        request = SendMessageRequest(message=new_message(list(artifact.parts), role=Role.ROLE_USER))
        return [response async for response in client.send_message(request)]


@contextmanager
def agent_on(store: Path) -> Iterator[str]:
    """Run agent.py on a store, and yield its URL."""
    port = free_port()
    command = [sys.executable, "-m", "integrations.a2a.agent", store, str(port)]
    with process_on(command, port, store.with_suffix(".log"), cwd=Path(__file__).parents[2]):
        yield f"http://127.0.0.1:{port}"


def main() -> None:
    with TemporaryDirectory() as folder, Memory(replica_id="planner") as planner:
        with Memory.open(store := Path(folder, "support.db"), replica_id="support") as support:
            support.add_claim("project", "launch", "deadline", "2026-05-01")
        planner.add_claim("project", "launch", "deadline", "2026-04-10")

        with agent_on(store) as url:
            responses = asyncio.run(hand_over(url, bundle_artifact(planner, namespaces=["project"])))
        for conflict in merge_artifact(planner, responses).new_conflicts:
            for claim in conflict.candidates:
                print(f"{claim.key}: {claim.replica_id} says {claim.value}")


if __name__ == "__main__":
    main()
