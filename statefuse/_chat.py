"""Asking a language model for JSON of a given shape, at any OpenAI-compatible endpoint."""

import json
import os
import re
from typing import Any
from urllib.parse import urlsplit

from statefuse._extras import require
from statefuse.errors import ModelError, ValidationError

_HOSTED = {
    "anthropic": "https://api.anthropic.com/v1",
    "gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "groq": "https://api.groq.com/openai/v1",
    "mistral": "https://api.mistral.ai/v1",
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
}
_LOCAL = {"llamacpp": "http://127.0.0.1:8080/v1", "ollama": "http://127.0.0.1:11434/v1"}
_NAME = re.compile(r"([a-z][a-z0-9_]*):(\S+)")


class Chat:
    """A model named `provider:model`.

    The endpoint is `base_url`, else `PROVIDER_BASE_URL` in the environment, else the provider's own.
    The key is `api_key`, else `PROVIDER_API_KEY`, so that one provider's key never goes to another.
    """

    def __init__(self, model: object, base_url: str | None, api_key: str | None, timeout: float) -> None:
        if not isinstance(model, str) or not (named := _NAME.fullmatch(model)):
            raise ValidationError("model", "must be named as provider:model, such as ollama:llama3.2")
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not timeout > 0:
            raise ValidationError("timeout", "must be a number of seconds above 0")
        self.name, (provider, self._model) = model, named.groups()
        url = base_url or os.environ.get(f"{provider.upper()}_BASE_URL") or (_HOSTED | _LOCAL).get(provider)
        if url is None:
            raise ValidationError(
                "base_url", f"is needed for providers other than {', '.join(_HOSTED | _LOCAL)}"
            )
        if not _is_web_address(url):
            raise ValidationError("base_url", "must start with http:// or https:// and name a host")
        key = api_key or os.environ.get(f"{provider.upper()}_API_KEY")
        if not key and url == _HOSTED.get(provider):
            raise ValidationError("api_key", f"is needed; set {provider.upper()}_API_KEY")
        self._sdk = require("openai", "llm")
        self._client = self._sdk.OpenAI(base_url=url, api_key=key or "none", timeout=timeout, max_retries=1)

    def ask(self, instructions: str, data: object, schema: dict[str, Any], max_tokens: int) -> Any:
        """Return the model's JSON, which the caller must still check: not every endpoint obeys a schema.

        `data` goes as JSON in a message of its own, so that no text in it can pose as an instruction's part.
        """
        try:
            reply = self._client.chat.completions.create(
                model=self._model,
                messages=[
                    {"role": "system", "content": instructions},
                    {"role": "user", "content": _quoted(data)},
                ],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "answer", "strict": True, "schema": schema},
                },
                max_completion_tokens=max_tokens,
            )
            choice = reply.choices[0]
            if choice.finish_reason != "length":
                return json.loads(choice.message.content)
        except self._sdk.APIStatusError as error:
            # Its body may repeat the key or the prompt.
            raise ModelError(f"{self.name} answered with HTTP status {error.status_code}") from error
        except self._sdk.APIConnectionError as error:
            raise ModelError(f"{self.name} could not be reached: {error}") from error
        except (
            self._sdk.OpenAIError,
            ValueError,
            TypeError,
            LookupError,
            AttributeError,
            RecursionError,
        ) as error:
            raise ModelError(f"{self.name} did not answer in JSON") from error
        raise ModelError(f"the answer of {self.name} was cut off at {max_tokens} tokens")


def record(**properties: Any) -> dict[str, Any]:
    """Return the JSON Schema of an object with just these fields, as strict endpoints want it."""
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def _quoted(data: object) -> str:
    # Some servers read `<|im_end|>` and `[INST]` in a message as the end of its turn.
    text = json.dumps(data, ensure_ascii=False).replace("<", "\\u003c")
    return re.sub(r"\[(?=/?[A-Z_]+\])", r"\\u005b", text)


def _is_web_address(url: object) -> bool:
    try:
        parts = urlsplit(url if isinstance(url, str) else "")
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
