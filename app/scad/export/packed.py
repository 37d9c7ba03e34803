"""What the int8 and fp16 graphs share.

A batch is its texts' tokens end to end, so no dense layer computes on padding. The last layer
computes only the first token's query, output and feed-forward part.

Inputs: `tokens` and `positions` (T,), `lengths` (n,), `projection` (width of the states, k).
Outputs: `logits`, `features`, `pooled`, `states` (T, ·), and `projected`: states @ projection.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import onnx

from scad.arrays import Floats
from scad.export.builder import Builder, Value, tensor
from scad.export.encoder import Affine, Encoder


@dataclass(frozen=True)
class Sum:
    """The input of a layer norm: three terms. A dense layer may follow the norm."""

    update: str
    residual: str
    bias: Floats | str
    norm: Affine
    then: Affine | None = None


class PackedGraph(Builder, ABC):
    """`precision` is that of the activations. The head computes in float32 in any case."""

    def __init__(self, encoder: Encoder, state_layers: Collection[int], precision: type) -> None:
        super().__init__()
        self.encoder, self.state_layers, self.precision = encoder, state_layers, precision
        self.inputs = [
            tensor("tokens", np.int64, ["T"]),
            tensor("positions", np.int64, ["T"]),
            tensor("lengths", np.int64, ["n"]),
            tensor("projection", np.float32, [len(state_layers) * encoder.width, "k"]),
        ]
        self.states: list[str] = []
        self.firsts = self.op("CumSum", "lengths", np.int64(0), exclusive=1)

    @abstractmethod
    def layer(self, depth: int, pending: Sum, last: bool) -> Sum:
        """Appends the layer's input to `states` if its depth is one of `state_layers`."""

    @abstractmethod
    def norm(self, parts: Sum) -> str: ...

    def words(self) -> Value:
        """The table of embeddings."""
        return self.encoder.words.astype(np.float16)

    def build(self) -> onnx.ModelProto:
        encoder = self.encoder
        pending = Sum(
            self.cast(self.op("Gather", self.words(), "tokens")),
            self.op("Gather", encoder.positions.astype(self.precision), "positions"),
            np.zeros(encoder.words.shape[1], np.float32),
            encoder.embedding_norm,
            encoder.widening,
        )
        for depth in range(len(encoder.layers)):
            pending = self.layer(depth, pending, last=depth == len(encoder.layers) - 1)
        features = self.cast(self.norm(pending), np.float32)
        pooled = self.op("Gemm", features, encoder.pooler.weight, encoder.pooler.bias)
        pooled = self.op(encoder.pooler_activation, pooled)
        states = self.op("Concat", *self.states, axis=1)
        projected = self.op("MatMul", states, self.cast("projection"))
        outputs = {
            "logits": self.op("Gemm", pooled, encoder.classifier.weight, encoder.classifier.bias),
            "features": features,
            "pooled": pooled,
            "projected": self.cast(projected, np.float32),
        }
        return self.model(
            self.inputs,
            {name: (value, np.float32) for name, value in outputs.items()}
            | {"states": (states, self.precision)},
        )

    def attention_bias(self) -> str | None:
        """(heads, window, window), by query and key. The runtime computes it once, at start-up."""
        if (table := self.encoder.attention_bias) is None:
            return None
        places = np.arange((table.shape[1] + 1) // 2)
        distances = self.op("Sub", places + places[-1], places[:, None])
        return self.op("Gather", table.astype(self.precision), distances, axis=1)

    def cast(self, x: str, dtype: type | None = None) -> str:
        kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype or self.precision))
        return self.op("Cast", x, to=kind)
