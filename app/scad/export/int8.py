"""The graph for CPUs.

Dense layers scale each token by its own largest value and attention runs text by text, so a text's
outputs do not depend on its batch. The embeddings are the input `words`, so that two sessions can
share them.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper

from scad.export.builder import ints, tensor
from scad.export.encoder import Affine, Encoder
from scad.export.packed import PackedGraph, Sum
from scad.export.quantize import Frame, Quantized, QuantizedLayer, plain_frame

_GELU_MINIMUM = 0.17
_GELU_ZERO = 16


@dataclass(frozen=True)
class _Bytes:
    """Activations as (values - zero) * scale, with one scale a token."""

    values: str
    scale: str
    zero: int


class Int8Graph(PackedGraph):
    def __init__(
        self, encoder: Encoder, state_layers: Collection[int], layers: Sequence[QuantizedLayer]
    ) -> None:
        super().__init__(encoder, state_layers, np.float32)
        self.inputs.append(tensor("words", np.float16, list(encoder.words.shape)))
        self._layers = layers
        self._starts = self.op("Unsqueeze", self.firsts, ints(1))
        self._stops = self.op("Add", self._starts, self.op("Unsqueeze", "lengths", ints(1)))
        self._bias = self.attention_bias()

    def words(self) -> str:
        return "words"

    def layer(self, depth: int, pending: Sum, last: bool) -> Sum:
        exact, layer = self.encoder.layers[depth], self._layers[depth]
        frame = layer.query.frame
        framed = self._framed_norm(pending, frame)
        centred = self.op("Mul", framed, frame.scale)
        if depth in self.state_layers:
            self.states.append(self.op("Add", centred, frame.shift))
        update = self._attention(layer, framed, last)
        residual = self.op("Gather", centred, self.firsts) if last else centred
        attended = Sum(update, residual, layer.output.bias + frame.shift, exact.attention_norm)
        return self._feed_forward(layer, attended, exact.output_norm)

    def norm(self, parts: Sum) -> str:
        return self._framed_norm(parts, plain_frame(self.encoder.width))

    def _framed_norm(self, parts: Sum, frame: Frame) -> str:
        """The normalised x as (x - shift) / scale."""
        # SkipLayerNormalization would be one node, but its CPU kernel is four times slower.
        total = self.op("Add", self.op("Add", parts.update, parts.residual), parts.bias)
        norm = parts.norm if parts.then else frame.after(parts.norm)
        x = self.op(
            "LayerNormalization", total, norm.weight, norm.bias, epsilon=self.encoder.epsilon
        )
        if parts.then is None:
            return x
        dense = frame.after(parts.then)
        return self.op("Gemm", x, dense.weight, dense.bias)

    def _attention(self, layer: QuantizedLayer, x: str, last: bool) -> str:
        every = self._signed_bytes(x)
        asking = self._signed_bytes(self.op("Gather", x, self.firsts)) if last else every
        queries, values = self._dense(asking, layer.query), self._dense(every, layer.value)
        keys = self._product(every, layer.key)  # their bias would cancel in the softmax
        mixed = self._attend(queries, keys, values, last)
        return self._product(self._signed_bytes(mixed), layer.output)

    def _attend(self, queries: str, keys: str, values: str, last: bool) -> str:
        """Text by text. In the `last` layer each has one query."""
        heads, width = self.encoder.heads, self.encoder.width
        queries, keys, values = (
            self.op("Reshape", x, ints(-1, heads, width // heads)) for x in (queries, keys, values)
        )
        body = self.branch()
        index, going, before = body.name(), body.name(), body.name()
        start, stop = body.op("Gather", self._starts, index), body.op("Gather", self._stops, index)
        # These products read (tokens, heads, ·) in place; MultiHeadAttention would copy each twice.
        scores = body.op(
            "ms.FusedMatMul",
            body.op("Gather", queries, body.op("Unsqueeze", index, ints(0)))
            if last
            else body.op("Slice", queries, start, stop),
            body.op("Slice", keys, start, stop),
            alpha=(width // heads) ** -0.5,
            transB=1,
            transBatchA=1,
            transBatchB=1,
        )
        if self._bias:
            bias = body.op("Slice", self._bias, ints(0, 0, 0), body.op("Shape", scores))
            scores = body.op("Add", scores, bias)
        own = body.op("Slice", values, start, stop)
        mixed = body.op("ms.FusedMatMul", body.op("Softmax", scores), own, transBatchB=1)
        after, still_going = body.op("SequenceInsert", before, mixed), body.op("Identity", going)
        graph = body.graph(
            [tensor(index, np.int64, []), tensor(going, np.bool_, []), _sequence(before)],
            [tensor(still_going, np.bool_, []), _sequence(after)],
        )
        empty = self.op("SequenceEmpty")
        each = self.op("Loop", self.op("Size", "lengths"), np.bool_(True), empty, body=graph)
        by_token = self.op("Transpose", self.op("ConcatFromSequence", each, axis=1), perm=[1, 0, 2])
        return self.op("Reshape", by_token, ints(-1, width))

    def _feed_forward(self, layer: QuantizedLayer, attended: Sum, norm: Affine) -> Sum:
        frame, activation = layer.up.frame, f"ms.{self.encoder.activation}"
        framed = self._framed_norm(attended, frame)
        hidden = self._dense(self._signed_bytes(framed), layer.up)
        active = self._gelu_bytes(self.op(activation, hidden))
        exact = self.op("Gemm", framed, layer.exact_up.weight, layer.exact_up.bias)
        bias = layer.down.bias + frame.shift
        exact = self.op("Gemm", self.op(activation, exact), layer.exact_down, bias)
        centred = self.op("Mul", framed, frame.scale)
        return Sum(self._product(active, layer.down), centred, exact, norm)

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

    def _dense(self, x: _Bytes, dense: Quantized) -> str:
        return self.op("Add", self._product(x, dense), dense.bias)

    def _product(self, x: _Bytes, dense: Quantized) -> str:
        """x @ weight. The bias is left to the next node."""
        product = self.op(
            "ms.MatMulIntegerToFloat",
            x.values,
            dense.weight,
            np.float32(1),
            dense.scale,
            np.uint8(x.zero),
        )
        return self.op("Mul", product, x.scale)


def _sequence(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_sequence_value_info(name, onnx.TensorProto.FLOAT, None)
