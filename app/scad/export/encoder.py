"""The weights of a classifier with BERT's layers, in one shape whatever its architecture."""

from dataclasses import dataclass
from typing import Literal

from scad.arrays import Floats


@dataclass(frozen=True)
class Affine:
    """x @ weight + bias for a dense layer, x * weight + bias for a layer norm."""

    weight: Floats
    bias: Floats


@dataclass(frozen=True)
class Layer:
    query: Affine
    key: Affine
    value: Affine
    output: Affine
    attention_norm: Affine
    up: Affine
    down: Affine
    output_norm: Affine


@dataclass(frozen=True)
class Encoder:
    words: Floats
    positions: Floats  # with the first segment's embedding added
    embedding_norm: Affine
    layers: tuple[Layer, ...]
    heads: int
    epsilon: float
    pooler: Affine
    pooler_activation: Literal["Tanh", "Relu", "ms.Gelu"]
    classifier: Affine
    activation: Literal["Gelu", "FastGelu"] = "Gelu"
    widening: Affine | None = None  # ELECTRA's embeddings may be narrower than its layers
    attention_bias: Floats | None = None  # MPNet's, (heads, 2 * window - 1) by key - query

    @property
    def width(self) -> int:
        return len(self.layers[0].query.weight)
