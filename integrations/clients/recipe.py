"""Record three providers' clients in one stream, with no key: python -m integrations.clients.recipe"""

from anthropic import Anthropic
from google import genai
from openai import OpenAI

from integrations.clients.endpoint import serving
from statefuse import Memory
from statefuse.runs import Price, Runs, instrument


def main() -> None:
    with serving() as endpoint, Memory() as memory:
        runs = Runs(memory)
        stream = runs.stream("support", "triage", "ticket-7")
        url, asked = endpoint.url, [{"role": "user", "content": "Where is order 881?"}]

        openai = instrument(OpenAI(base_url=url, api_key="none"), stream)
        anthropic = instrument(Anthropic(base_url=url, api_key="none"), stream, content=True)
        google = instrument(genai.Client(api_key="none", http_options={"base_url": url}), stream)

        openai.chat.completions.create(model="gpt", messages=asked)
        with anthropic.messages.stream(model="claude", messages=asked, max_tokens=100) as answer:
            answer.until_done()
        google.models.generate_content(model="gemini", contents="Where is order 881?")

        runs.register_price(Price(input=2.5, output=10), model="gpt-*")
        for model, used in stream.usage().by_model.items():
            print(f"{model}: {used.input_tokens} in, {used.output_tokens} out, cost {used.cost}")
        print("Kept of Claude's answer:", stream.events()[1].data["text"])
        print(
            f"Input: {stream.usage().total.input_tokens} recorded, {endpoint.totals['input_tokens']} reported"
        )


if __name__ == "__main__":
    main()
