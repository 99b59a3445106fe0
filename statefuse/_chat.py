"""Asking a language model for JSON of a given shape, at any OpenAI-compatible endpoint."""

import json
import os
import re
from contextlib import suppress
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

# These refuse or ignore `max_completion_tokens`, while OpenAI's reasoning models refuse `max_tokens`.
_TAKE_MAX_TOKENS = "llamacpp", "mistral", "ollama"
_BOUNDS = "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"  # Anthropic refuses them.
# Where the opening tag was part of the prompt, the closing one starts a line, as it cannot in JSON.
_THINKING = re.compile(r"\A(?:\s*<think>.*?|.*?\n)</think>", re.DOTALL)
_FENCED = re.compile(r"```(?i:json)?(.*)```", re.DOTALL)


class Chat:
    """A model named `provider:model`.

    The endpoint is `base_url`, else `PROVIDER_BASE_URL` in the environment, else the provider's own.
    The key is `api_key`, else `PROVIDER_API_KEY`, so that one provider's key never goes to another.
    Nor do the headers that the environment sets for OpenAI.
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
        self._provider = provider
        if provider != "openai":  # The SDK has filled these from OPENAI_*, and has no option not to.
            self._client.organization = self._client.project = None
            self._client._custom_headers = {}

    def ask(self, instructions: str, data: object, schema: dict[str, Any], max_tokens: int) -> Any:
        """Return the model's JSON, which the caller must still check: not every endpoint obeys a schema.

        `data` goes as JSON in a message of its own, so that no text in it can pose as an instruction's part.

        Raises:
            ModelError: The model could not be reached, refused, was cut off or gave no JSON.
        """
        limit = "max_tokens" if self._provider in _TAKE_MAX_TOKENS else "max_completion_tokens"
        enforced = _unbounded(schema) if self._provider == "anthropic" else schema
        # Some endpoints ignore `response_format`, and others do not show it to the model.
        instructions += f" Answer with only JSON that fits this schema: {json.dumps(schema)}"
        try:
            reply = self._client.chat.completions.create(
                model=self._model,
                messages=[
                    {"role": "system", "content": instructions},
                    {"role": "user", "content": _quoted(data)},
                ],
                response_format={
                    "type": "json_schema",
                    "json_schema": {"name": "answer", "strict": True, "schema": enforced},
                },
                **{limit: max_tokens},
            )
            return self._read(reply.choices[0], max_tokens)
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

    def _read(self, choice: Any, max_tokens: int) -> Any:
        """Return the JSON in an answer, which may follow the model's thinking and be in a code fence."""
        if choice.finish_reason in ("content_filter", "refusal") or choice.message.refusal:
            raise ModelError(f"{self.name} refused to answer")
        if choice.finish_reason == "length":
            raise ModelError(f"the answer of {self.name} was cut off at {max_tokens} tokens")
        text = choice.message.content
        if isinstance(text, list):  # Mistral's reasoning models answer in parts.
            text = "".join(part["text"] for part in text if part["type"] == "text")
        text = _THINKING.sub("", text).strip()
        is_thinking = text.startswith("<think>")  # Then any JSON is only a draft.
        for candidate in () if is_thinking else (text, *_FENCED.findall(text)):
            with suppress(ValueError):
                return json.loads(candidate)
        if is_thinking or text.count("{") > text.count("}") or choice.finish_reason == "model_length":
            raise ModelError(f"the answer of {self.name} was cut off")
        raise ModelError(f"{self.name} did not answer in JSON")


def record(**properties: Any) -> dict[str, Any]:
    """Return the JSON Schema of an object with just these fields, as strict endpoints want it."""
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def _unbounded(schema: dict[str, Any]) -> dict[str, Any]:
    return {
        keyword: _unbounded(part) if isinstance(part, dict) else part
        for keyword, part in schema.items()
        if keyword not in _BOUNDS or isinstance(part, dict)  # Then it is a field's name.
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
