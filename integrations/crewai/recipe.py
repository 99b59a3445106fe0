"""Two crews' memories merge, with no key: python -m integrations.crewai.recipe"""

import os

os.environ |= {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OTEL_SDK_DISABLED": "true",
}

import crewai

from integrations.agno.scripted import scripted_model
from statefuse import Memory
from statefuse.integrations.crewai import StateFuseStorage
from statefuse.recall import LocalEmbedder


def main() -> None:
    laptop, phone, embedder = Memory(replica_id="laptop"), Memory(replica_id="phone"), LocalEmbedder()
    with scripted_model() as model:
        llm = crewai.LLM(model="openai/scripted", base_url=model.url, api_key="unused")
        here, there = (
            crewai.Memory(storage=StateFuseStorage(memory, embedder=embedder), embedder=embedder, llm=llm)
            for memory in (laptop, phone)
        )
        record = here.remember("The launch is in April", scope="/plans", categories=["dates"], importance=0.9)
        laptop.sync(phone)
        print("Recalled:", there.recall("when do we ship?")[0].record.content)

        here.update(record.id, content="The launch is in May")
        there.update(record.id, content="The launch is in June")
        laptop.sync(phone)
        print("Recalled:", there.recall("when do we ship?")[0].record.content)

        phone.resolve(
            phone.get("memories", "/plans", f"memory:{record.id}").conflicts[0], value="Launch: May"
        )
        print("Recalled:", there.recall("when do we ship?")[0].record.content)


if __name__ == "__main__":
    main()
