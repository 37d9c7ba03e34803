"""Weights to int8, losing as little as the user's texts allow.

Without VNNI, a CPU adds the products of rows 2i and 2i + 1 in 16 bits (`vpmaddubsw`), and
saturates. So no such pair of weights sums past ±128: 255 * 128 still fits.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray

from scad.arrays import Floats
from scad.export.channels import Channels
from scad.export.encoder import Affine, Layer

# The share of a channel's range that moves into the weights. Each loses least on DistilBERT and
# DistilRoBERTa: the feed-forward part has weights that matter more than its inputs.
_ATTENTION_SMOOTHING, _FEED_FORWARD_SMOOTHING = 0.8, 0.45
_EXACT_NEURONS = 16
_DAMPING = 0.05
_BLOCK = 64
_MOST, _MOST_FOR_A_PAIR = 127, 128


@dataclass(frozen=True)
class Frame:
    """A dense layer reads (x - shift) / scale, so that no channel dwarfs a token's others."""

    shift: Floats
    scale: Floats

    def after(self, layer: Affine) -> Affine:
        """`layer`, changed to give its output in this frame."""
        return Affine(layer.weight / self.scale, (layer.bias - self.shift) / self.scale)


@dataclass(frozen=True)
class Quantized:
    """y = x @ (weight * scale) + bias, with x in the layer's frame."""

    weight: NDArray[np.int8]
    scale: Floats
    bias: Floats
    frame: Frame


@dataclass(frozen=True)
class QuantizedLayer:
    """The few neurons that fire the highest stay in float32, or they would set a token's scale."""

    query: Quantized
    key: Quantized
    value: Quantized
    output: Quantized
    up: Quantized
    down: Quantized
    exact_up: Affine  # in the frame of `up`
    exact_down: Floats


def quantize_layer(layer: Layer, inputs: Mapping[str, Channels]) -> QuantizedLayer:
    frame = smooth_frame(inputs["output"], layer.output.weight, _ATTENTION_SMOOTHING)
    output = quantize(layer.output, inputs["output"], frame)
    # Attention averages the values, so the output layer's frame folds into their weights.
    parts = layer.query, layer.key, output.frame.after(layer.value)
    joined = Affine(np.hstack([p.weight for p in parts]), np.hstack([p.bias for p in parts]))
    unframed = np.hstack([layer.query.weight, layer.key.weight, layer.value.weight])
    frame = smooth_frame(inputs["query"], unframed, _ATTENTION_SMOOTHING)
    qkv = quantize(joined, inputs["query"], frame)
    query, key, value = (
        replace(qkv, weight=qkv.weight[:, own], scale=qkv.scale[own], bias=qkv.bias[own])
        for own in np.split(np.arange(len(qkv.bias)), 3)
    )
    return QuantizedLayer(query, key, value, output, *_feed_forward(layer, inputs))


def _feed_forward(
    layer: Layer, inputs: Mapping[str, Channels]
) -> tuple[Quantized, Quantized, Affine, Floats]:
    up, down, hidden = layer.up, layer.down, inputs["down"]
    exact, rest = np.split(np.argsort(-hidden.reach), [min(_EXACT_NEURONS, len(up.bias) // 8)])
    frame = smooth_frame(inputs["up"], up.weight, _FEED_FORWARD_SMOOTHING)
    others = Channels(hidden.mean[rest], hidden.reach[rest], hidden.covariance[rest].take(rest, 1))
    weight = up.weight[:, exact]
    return (
        quantize(Affine(up.weight[:, rest], up.bias[rest]), inputs["up"], frame),
        quantize(Affine(down.weight[rest], down.bias), others, plain_frame(len(rest))),
        Affine(weight * frame.scale[:, None], up.bias[exact] + frame.shift @ weight),
        down.weight[exact],
    )


def plain_frame(width: int) -> Frame:
    return Frame(np.zeros(width, np.float32), np.ones(width, np.float32))


def smooth_frame(channels: Channels, weight: Floats, share: float) -> Frame:
    """Moves a `share` of each channel's range from the activations into the weights."""
    size = np.sqrt(np.mean(weight**2, axis=1)) + 1e-8
    scale = channels.reach**share / size ** (1 - share)
    return Frame(channels.mean, (scale / np.median(scale)).astype(np.float32))


def quantize(dense: Affine, channels: Channels, frame: Frame) -> Quantized:
    """The weight is (inputs, outputs); each output gets a scale of its own."""
    framed = np.multiply(dense.weight, frame.scale[:, None], order="C")
    pairs = framed[:-1:2] + framed[1::2]
    scale = np.maximum(
        np.abs(framed).max(axis=0, initial=1e-12) / _MOST,
        np.abs(pairs).max(axis=0) / _MOST_FOR_A_PAIR,
    )
    covariance = channels.covariance / np.outer(frame.scale, frame.scale)
    rounded = _round_with_feedback(framed / scale, covariance)
    framed_mean = (channels.mean - frame.shift) / frame.scale
    exact_at_mean = dense.bias + channels.mean @ dense.weight - framed_mean @ (rounded * scale)
    return Quantized(rounded, scale.astype(np.float32), exact_at_mean.astype(np.float32), frame)


def _round_with_feedback(weight: Floats, covariance: Floats) -> NDArray[np.int8]:
    """Rounds row by row, passing each error on to the rows whose inputs correlate (GPTQ)."""
    rising = np.argsort(np.diag(covariance))
    damped = torch.from_numpy(covariance[rising].take(rising, axis=1))
    damped.diagonal().add_(_DAMPING * float(damped.diagonal().mean()) + 1e-8)
    # With damped = U @ U.T, U upper triangular, row i takes U[j, i] / U[i, i] of row j's error.
    lower = torch.linalg.cholesky(damped)
    feedback = (lower / lower.diagonal()).T.flip(0, 1).numpy()
    order = rising[::-1]
    exact = weight[order]
    error = np.zeros_like(exact)
    rounded = np.zeros((len(exact) + 1, exact.shape[1]), exact.dtype)  # an odd row's pair is 0
    for start in range(0, len(exact), _BLOCK):
        block = slice(start, start + _BLOCK)
        wanted = exact[block] + feedback[block, :start] @ error[:start]
        for row, target in enumerate(wanted, start):
            target += feedback[row, start:row] @ error[start:row]
            other = rounded[order[row] ^ 1]
            low = np.maximum(-_MOST_FOR_A_PAIR - other, -_MOST)
            high = np.minimum(_MOST_FOR_A_PAIR - other, _MOST)
            rounded[order[row]] = np.minimum(np.maximum(np.rint(target), low), high)
            error[row] = exact[row] - rounded[order[row]]
    return rounded[:-1].astype(np.int8)
