"""Running a DeBERTa v3 classifier from its published weights, so that a judge does not need PyTorch."""

from collections.abc import Mapping
from typing import Any

import numpy

_BUCKETS = 256


class Deberta:
    """The forward pass of `DebertaV2ForSequenceClassification`."""

    max_tokens = _BUCKETS // 2  # Up to here each distance between tokens has an embedding of its own.

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Any]) -> None:
        if config.get("model_type") != "deberta-v2" or config.get("position_buckets") != _BUCKETS:
            raise ValueError("it is not a DeBERTa v3 model")
        self._weights = {
            name.removeprefix("deberta."): each.astype(numpy.float32, copy=False)
            for name, each in weights.items()
        }
        self._heads, self._epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self._layers = [f"encoder.layer.{at}" for at in range(config["num_hidden_layers"])]
        distances = self._norm(self._weights["encoder.rel_embeddings.weight"], "encoder")
        self._distances = {
            (layer, part): self._by_head(distances[None], layer, part)
            for layer in self._layers
            for part in ("query", "key")
        }

    def __call__(self, rows: list[list[int]]) -> list[list[float]]:
        """Return the logits of each row of token ids. The rows have one length."""
        x = self._norm(self._weights["embeddings.word_embeddings.weight"][numpy.array(rows)], "embeddings")
        for layer in self._layers:
            x = x + self._dense(self._attend(x, layer), f"{layer}.attention.output.dense")
            x = self._norm(x, f"{layer}.attention.output")
            wide = _gelu(self._dense(x, f"{layer}.intermediate.dense"))
            x = self._norm(x + self._dense(wide, f"{layer}.output.dense"), f"{layer}.output")
        return list(self._dense(_gelu(self._dense(x[:, 0], "pooler.dense")), "classifier").tolist())

    def _attend(self, x: Any, layer: str) -> Any:
        query, key, value = (self._by_head(x, layer, part) for part in ("query", "key", "value"))
        length = x.shape[1]
        reach = slice(_BUCKETS - length, _BUCKETS + length)
        row, column = numpy.indices((length, length))
        apart = row - column + length
        scores = query @ key.swapaxes(2, 3)
        scores += (query @ self._distances[layer, "key"][:, :, reach].swapaxes(2, 3))[:, :, row, apart]
        scores += (key @ self._distances[layer, "query"][:, :, reach].swapaxes(2, 3))[:, :, column, apart]
        shares = numpy.exp((scores - scores.max(-1, keepdims=True)) / (3 * query.shape[-1]) ** 0.5)
        return (shares / shares.sum(-1, keepdims=True) @ value).swapaxes(1, 2).reshape(x.shape)

    def _by_head(self, x: Any, layer: str, part: str) -> Any:
        projected = self._dense(x, f"{layer}.attention.self.{part}_proj")
        return projected.reshape(*x.shape[:2], self._heads, -1).swapaxes(1, 2)

    def _dense(self, x: Any, name: str) -> Any:
        flat = x.reshape(-1, x.shape[-1]) @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return flat.reshape(*x.shape[:-1], -1)

    def _norm(self, x: Any, name: str) -> Any:
        scaled = (x - x.mean(-1, keepdims=True)) / numpy.sqrt(x.var(-1, keepdims=True) + self._epsilon)
        return scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _gelu(x: Any) -> Any:
    return 0.5 * x * (1 + numpy.tanh(x * (0.7978846 + 0.0356774 * x * x)))
