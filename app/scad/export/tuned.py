"""The int8 CPU graph of a BERT-like classifier.

A batch is its texts' tokens end to end, so nothing is computed on padding. Dense layers scale each
token by its own largest value and attention runs text by text, so a text's outputs do not depend
on its batch. The last layer computes only the first token's query, output and feed-forward part.

Inputs: `tokens` and `positions` (T,), `lengths` (n,).
Outputs: `logits`, `features`, `pooled`, `states`.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper

from scad.arrays import Floats
from scad.export.builder import Builder, ints, tensor
from scad.export.quantize import Frame, Quantized, plain_frame, quantize, smooth_frame
from scad.export.weights import Affine, Encoder, Layer

_GELU_MINIMUM = 0.17
_GELU_ZERO = 16


@dataclass(frozen=True)
class _Sum:
    """The input of a layer norm: two tensors and a constant."""

    update: str
    residual: str
    bias: Floats
    norm: Affine


@dataclass(frozen=True)
class _Bytes:
    """Activations as (values - zero) * scale, with one scale a token."""

    values: str
    scale: str
    zero: int


def build_tuned(encoder: Encoder, state_layers: Collection[int]) -> onnx.ModelProto:
    return _TunedGraph(encoder).build(state_layers)


class _TunedGraph(Builder):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.width = encoder.words.shape[1]
        self.firsts = self.op("CumSum", "lengths", np.int64(0), exclusive=1)

    def build(self, state_layers: Collection[int]) -> onnx.ModelProto:
        encoder = self.encoder
        words = self.op("Gather", encoder.words.astype(np.float16), "tokens")
        pending = _Sum(
            self.op("Cast", words, to=onnx.TensorProto.FLOAT),
            self.op("Gather", encoder.positions, "positions"),
            np.zeros(self.width, np.float32),
            encoder.embedding_norm,
        )
        states = []
        for depth, layer in enumerate(encoder.layers):
            qkv = np.hstack([layer.query.weight, layer.key.weight, layer.value.weight])
            frame = smooth_frame(layer.inputs["query"], qkv)
            framed, unscaled = self._norm(pending, frame)
            if depth in state_layers:
                states.append(self.op("Add", unscaled, frame.shift))
            last = depth == len(encoder.layers) - 1
            update, bias = self._attention(layer, framed, frame, last)
            residual = self.op("Gather", unscaled, self.firsts) if last else unscaled
            attended = _Sum(update, residual, bias + frame.shift, layer.attention_norm)
            pending = self._feed_forward(layer, attended)
        features, _ = self._norm(pending, plain_frame(self.width))
        pooled = self.op("Gemm", features, encoder.pooler.weight, encoder.pooler.bias)
        pooled = self.op(encoder.pooler_activation, pooled)
        logits = self.op("Gemm", pooled, encoder.classifier.weight, encoder.classifier.bias)
        return self.model(
            [tensor(name, np.int64, [None]) for name in ("tokens", "positions", "lengths")],
            {
                "logits": logits,
                "features": features,
                "pooled": pooled,
                "states": self.op("Concat", *states, axis=1),
            },
        )

    def _norm(self, parts: _Sum, frame: Frame) -> tuple[str, str]:
        """The normalised x as (x - shift) / scale, and as x - shift."""
        # SkipLayerNormalization would be one node, but its CPU kernel is four times slower.
        total = self.op("Add", self.op("Add", parts.update, parts.residual), parts.bias)
        framed = self.op(
            "LayerNormalization",
            total,
            parts.norm.weight / frame.scale,
            (parts.norm.bias - frame.shift) / frame.scale,
            epsilon=self.encoder.epsilon,
        )
        return framed, self.op("Mul", framed, frame.scale)

    def _attention(self, layer: Layer, x: str, frame: Frame, last: bool) -> tuple[str, Floats]:
        # Attention averages the values, so the output layer's frame folds into their weights.
        context = smooth_frame(layer.inputs["output"], layer.output.weight)
        qkv = quantize(
            np.hstack([layer.query.weight, layer.key.weight, layer.value.weight / context.scale]),
            np.hstack(
                [
                    layer.query.bias,
                    layer.key.bias,
                    (layer.value.bias - context.shift) / context.scale,
                ]
            ),
            layer.inputs["query"],
            frame,
        )
        packed = self._signed_bytes(x)
        if last:
            first = self._signed_bytes(self.op("Gather", x, self.firsts))
            queries = self._product(first, qkv, slice(self.width))
            mixed = self._attend(self._product(packed, qkv, slice(self.width, None)), qkv, queries)
        else:
            mixed = self._attend(self._product(packed, qkv), qkv, None)
        output = quantize(layer.output.weight, layer.output.bias, layer.inputs["output"], context)
        return self._product(self._signed_bytes(mixed), output), output.bias

    def _attend(self, projected: str, qkv: Quantized, queries: str | None) -> str:
        """Fused attention over each text of `projected`: Q|K|V, or K|V beside one query a text."""
        texts = self.op(
            "SplitToSequence", self.op("Unsqueeze", projected, ints(0)), "lengths", axis=1
        )
        body = self.branch()
        index, going, before = body.name(), body.name(), body.name()
        count = 3 if queries is None else 2
        parts = body.ops(
            count, "Split", body.op("SequenceAt", texts, index), axis=2, num_outputs=count
        )
        if queries is not None:
            parts.insert(0, body.op("Unsqueeze", body.op("Gather", queries, index), ints(0, 1)))
        mixed = body.op("ms.MultiHeadAttention", *parts, qkv.bias, num_heads=self.encoder.heads)
        after, still_going = body.op("SequenceInsert", before, mixed), body.op("Identity", going)
        graph = body.graph(
            [tensor(index, np.int64, []), tensor(going, np.bool_, []), _sequence(before)],
            [tensor(still_going, np.bool_, []), _sequence(after)],
        )
        start = self.op("SequenceEmpty")
        each = self.op("Loop", self.op("Size", "lengths"), np.bool_(True), start, body=graph)
        return self.op("Squeeze", self.op("ConcatFromSequence", each, axis=1), ints(0))

    def _feed_forward(self, layer: Layer, attended: _Sum) -> _Sum:
        frame = smooth_frame(layer.inputs["up"], layer.up.weight)
        framed, unscaled = self._norm(attended, frame)
        up = quantize(layer.up.weight, layer.up.bias, layer.inputs["up"], frame)
        hidden = self.op("Add", self._product(self._signed_bytes(framed), up), up.bias)
        plain = plain_frame(len(layer.down.weight))
        down = quantize(layer.down.weight, layer.down.bias, layer.inputs["down"], plain)
        update = self._product(self._gelu_bytes(self.op("ms.Gelu", hidden)), down)
        return _Sum(update, unscaled, down.bias + frame.shift, layer.output_norm)

    def _signed_bytes(self, x: str) -> _Bytes:
        largest = self.op("ReduceMax", self.op("Abs", x), ints(1))
        return self._bytes(x, self.op("Mul", largest, np.float32(1 / 127)), 1e-12, 128)

    def _gelu_bytes(self, x: str) -> _Bytes:
        """GELU is barely ever negative, so nearly all the levels go to the positive side."""
        step = self.op("Mul", self.op("ReduceMax", x, ints(1)), np.float32(1 / (255 - _GELU_ZERO)))
        return self._bytes(x, step, _GELU_MINIMUM / _GELU_ZERO, _GELU_ZERO)

    def _bytes(self, x: str, step: str, least_step: float, zero: int) -> _Bytes:
        scale = self.op("Max", step, np.float32(least_step))
        flat = self.op("Squeeze", scale, ints(1))
        zeros = self.op("Expand", np.uint8(zero), self.op("Shape", flat))
        return _Bytes(self.op("QuantizeLinear", x, flat, zeros, axis=0), scale, zero)

    def _product(self, x: _Bytes, dense: Quantized, columns: slice = slice(None)) -> str:
        """x @ weight. The bias is left to the next node."""
        weight, scale = dense.weight[:, columns], dense.scale[columns]
        product = self.op(
            "ms.MatMulIntegerToFloat", x.values, weight, np.float32(1), scale, np.uint8(x.zero)
        )
        return self.op("Mul", product, x.scale)


def _sequence(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_sequence_value_info(name, onnx.TensorProto.FLOAT, None)
