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

_SMOOTHING = 0.75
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
    query: Quantized
    key: Quantized
    value: Quantized
    output: Quantized
    up: Quantized
    down: Quantized


def quantize_layer(layer: Layer, inputs: Mapping[str, Channels]) -> QuantizedLayer:
    output, up = (_smoothed(getattr(layer, name), inputs[name]) for name in ("output", "up"))
    # Attention averages the values, so the output layer's frame folds into their weights.
    parts = layer.query, layer.key, output.frame.after(layer.value)
    joined = Affine(np.hstack([p.weight for p in parts]), np.hstack([p.bias for p in parts]))
    unframed = np.hstack([layer.query.weight, layer.key.weight, layer.value.weight])
    qkv = quantize(joined, inputs["query"], smooth_frame(inputs["query"], unframed))
    query, key, value = (
        replace(qkv, weight=qkv.weight[:, own], scale=qkv.scale[own], bias=qkv.bias[own])
        for own in np.split(np.arange(len(qkv.bias)), 3)
    )
    down = quantize(layer.down, inputs["down"], plain_frame(len(layer.down.weight)))
    return QuantizedLayer(query, key, value, output, up, down)


def plain_frame(width: int) -> Frame:
    return Frame(np.zeros(width, np.float32), np.ones(width, np.float32))


def smooth_frame(channels: Channels, weight: Floats) -> Frame:
    """Moves most of each channel's range from the activations into the weights."""
    size = np.sqrt(np.mean(weight**2, axis=1)) + 1e-8
    scale = channels.reach**_SMOOTHING / size ** (1 - _SMOOTHING)
    return Frame(channels.mean, (scale / np.median(scale)).astype(np.float32))


def _smoothed(dense: Affine, channels: Channels) -> Quantized:
    return quantize(dense, channels, smooth_frame(channels, dense.weight))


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
