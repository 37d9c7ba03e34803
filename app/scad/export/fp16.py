"""The graph for CUDA. Each of its operators also runs on a CPU, where every fit checks it.

Only attention sees padding. Two more inputs lay the tokens out for it and back: `rows`
(n, longest) names the token in each cell, and `cells` (T,) the cell of each token.
"""

from collections.abc import Collection

import numpy as np

from scad.arrays import Floats
from scad.export.builder import ints, tensor
from scad.export.encoder import Encoder, Layer
from scad.export.packed import PackedGraph, Sum


class Fp16Graph(PackedGraph):
    def __init__(
        self, encoder: Encoder, state_layers: Collection[int], precision: type = np.float16
    ) -> None:
        super().__init__(encoder, state_layers, precision)
        self.inputs += [tensor("rows", np.int64, ["n", "L"]), tensor("cells", np.int64, ["T"])]
        self._lengths = self.cast("lengths", np.int32)
        self._bias = self.attention_bias()
        if self._bias:
            longest = self.op("Shape", "rows", start=1)
            corner = self.op("Concat", longest, longest, axis=0)
            cut = self.op("Slice", self._bias, ints(0, 0), corner, ints(1, 2))
            self._bias = self.op("Unsqueeze", cut, ints(0))

    def layer(self, depth: int, pending: Sum, last: bool) -> Sum:
        layer, x = self.encoder.layers[depth], self.norm(pending)
        if depth in self.state_layers:
            self.states.append(x)
        asking = self.op("Gather", x, self.firsts) if last else x
        update = self._product(self._attend(layer, asking, x, last), layer.output.weight)
        attended = self.norm(Sum(update, asking, layer.output.bias, layer.attention_norm))
        hidden = self.op(
            {"Gelu": "ms.BiasGelu", "FastGelu": "ms.FastGelu"}[self.encoder.activation],
            self._product(attended, layer.up.weight),
            layer.up.bias.astype(self.precision),
        )
        update = self._product(hidden, layer.down.weight)
        return Sum(update, attended, layer.down.bias, layer.output_norm)

    def norm(self, parts: Sum) -> str:
        constants = parts.norm.weight, parts.norm.bias, parts.bias
        x = self.op(
            "ms.SkipLayerNormalization",
            parts.update,
            parts.residual,
            *(np.asarray(constant, self.precision) for constant in constants),
            epsilon=self.encoder.epsilon,
        )
        if parts.then is None:
            return x
        product = self._product(x, parts.then.weight)
        return self.op("Add", product, parts.then.bias.astype(self.precision))

    def _attend(self, layer: Layer, asking: str, x: str, last: bool) -> str:
        queries = self._product(asking, layer.query.weight)
        bias = self._bias
        if bias and last:
            bias = self.op("Slice", bias, ints(0), ints(1), ints(2))
        mixed = self.op(
            "ms.MultiHeadAttention",
            self.op("Unsqueeze", queries, ints(1)) if last else self.op("Gather", queries, "rows"),
            self.op("Gather", self._product(x, layer.key.weight), "rows"),
            self.op("Gather", self._product(x, layer.value.weight), "rows"),
            np.hstack([layer.query.bias, layer.key.bias, layer.value.bias]).astype(self.precision),
            self._lengths,
            *([bias] if bias else []),
            num_heads=self.encoder.heads,
        )
        flat = self.op("Reshape", mixed, ints(-1, self.encoder.width))
        return flat if last else self.op("Gather", flat, "cells")

    def _product(self, x: str, weight: Floats) -> str:
        return self.op("MatMul", x, weight.astype(self.precision))
