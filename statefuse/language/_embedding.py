"""Embedders: the local one, and checking what any of them returns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from math import hypot, isfinite
from pathlib import Path
from typing import Any

from statefuse._extras import require
from statefuse.errors import ModelError, StateFuseError, ValidationError
from statefuse.stores import StorePath

Embedder = Callable[[list[str]], Iterable[Sequence[float]]]

_MAX_TOKENS = 256


class ModelFiles:
    """The files of a model, in a folder or on Hugging Face. `extra` installs what reads them."""

    def __init__(self, name: str, extra: str) -> None:
        self._name, self._extra = name, extra

    def path(self, file: str) -> str:
        """Return where a file is, downloading it the first time."""
        if (folder := Path(self._name).expanduser()).is_dir():
            return str(folder / file)
        hub = require("huggingface_hub", self._extra)
        cached = hub.try_to_load_from_cache(self._name, file)
        return cached if isinstance(cached, str) else str(hub.hf_hub_download(self._name, file))

    def tokenizer(self) -> Callable[[str, int], list[int]]:
        """Return a function from a text and a limit to its token ids, the closing one among them."""
        tokenizer = require("tokenizers", self._extra).Tokenizer.from_file(self.path("tokenizer.json"))
        if hasattr(tokenizer, "compile"):  # From version 1, only a compiled one encodes.
            tokenizer = tokenizer.compile()

        def tokenize(text: str, limit: int) -> list[int]:
            tokens = tokenizer.encode(text)
            kept = [each for each, is_real in zip(tokens.ids, tokens.attention_mask, strict=True) if is_real]
            return kept[:-1][: limit - 1] + kept[-1:]

        return tokenize

    @contextmanager
    def loading(self, role: str) -> Iterator[None]:
        """Turn any failure in the block into a `ModelError`."""
        try:
            yield
        except StateFuseError:
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise ModelError(f"the {role} {self._name} cannot be loaded: {cause}") from error


class LocalEmbedder:
    """A sentence model that runs in this process. It needs the extra `embeddings`.

    Args:
        model: A folder, or a name on Hugging Face to download at first use. It must have `tokenizer.json`
            and `onnx/model.onnx`, and be meant for mean pooling.
    """

    def __init__(self, model: StorePath = "Xenova/all-MiniLM-L6-v2") -> None:
        self.name = str(model)

    @cached_property
    def _parts(self) -> tuple[Callable[[str, int], list[int]], Any]:
        runtime, files = require("onnxruntime", "embeddings"), ModelFiles(self.name, "embeddings")
        runtime.disable_telemetry_events()
        with files.loading("embedding model"):
            return files.tokenizer(), runtime.InferenceSession(files.path("onnx/model.onnx"))

    def __call__(self, texts: list[str]) -> list[list[float]]:
        """Return a vector for each text."""
        numpy, (tokenize, session) = require("numpy", "embeddings"), self._parts
        vectors = []
        for text in texts:  # One at a time, which on a CPU is no slower than padding them.
            ids = numpy.array([tokenize(text, _MAX_TOKENS)], dtype=numpy.int64)
            inputs = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": 0 * ids}
            outputs = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})
            vectors.append(outputs[0][0].mean(axis=0).tolist())
        return vectors


class Model:
    """An embedder whose vectors are checked, and scaled to unit length."""

    def __init__(self, embedder: Embedder) -> None:
        if not callable(embedder):
            raise ValidationError("embedder", "must be a function from a list of texts to a list of vectors")
        self._embedder = embedder
        self._dimensions: int | None = None

    @cached_property
    def name(self) -> str:
        """What its vectors are kept under. Two embedders that treat one text differently never share them."""
        (probe,) = self.embed(["The quick brown fox jumps over the lazy dog."])
        named = getattr(self._embedder, "name", None)
        kind = getattr(self._embedder, "__qualname__", type(self._embedder).__qualname__)
        mark = named if isinstance(named, str) else (kind, [round(each, 2) + 0.0 for each in probe[:64]])
        return sha256(repr((mark, len(probe))).encode()).hexdigest()[:16]

    def embed(self, texts: list[str]) -> list[list[float]]:
        """Return a vector for each text."""
        try:
            vectors = [list(map(float, each)) for each in self._embedder(texts)]
        except StateFuseError:
            raise
        except Exception as error:
            raise ModelError(
                f"the embedder failed with {type(error).__name__}: {error}; "
                "it must take a list of texts and return a list of vectors"
            ) from error
        lengths = [hypot(*each) for each in vectors]
        self._dimensions = self._dimensions or (len(vectors[0]) if vectors else None)
        if len(vectors) != len(texts) or {len(each) for each in vectors} != {self._dimensions or -1}:
            raise ModelError("the embedder must return one vector for each text, all of one length")
        if not all(map(isfinite, lengths)):
            raise ModelError("the embedder returned a number that is not finite")
        return [
            [each / (length or 1) for each in vector] for vector, length in zip(vectors, lengths, strict=True)
        ]
