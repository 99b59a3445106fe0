"""An Agno agent moves to another replica, with no key: python -m integrations.agno.recipe"""

from agno.agent import Agent
from agno.models.openai import OpenAIChat

from integrations.agno.scripted import call, scripted_model, using
from statefuse import Memory
from statefuse.integrations.agno import StateFuseDb
from statefuse.runs import Runs


def assistant(memory: Memory, url: str) -> Agent:
    return Agent(
        id="assistant",
        model=OpenAIChat(id="scripted", base_url=url, api_key="unused"),
        db=StateFuseDb(memory),
        update_memory_on_run=True,
        add_history_to_context=True,
        telemetry=False,
    )


def main() -> None:
    laptop, phone = Memory(replica_id="laptop"), Memory(replica_id="phone")
    with scripted_model() as model:
        model.script = using(call("add_memory", memory="Is allergic to peanuts", topics=["food"]))
        assistant(laptop, model.url).run("I am allergic to peanuts.", user_id="u1", session_id="dinner")

        phone.sync(laptop)
        agent = assistant(phone, model.url)
        agent.run("What should I cook?", user_id="u1", session_id="dinner")

    print("Remembered:", [each.memory for each in agent.get_user_memories("u1")])
    print("Asked:", [run.input.input_content for run in agent.get_session("dinner").runs])
    print("Input tokens:", Runs(phone).stream("memories", "agno", "dinner").usage().total.input_tokens)


if __name__ == "__main__":
    main()
