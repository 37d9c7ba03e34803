"""Weights to int8, losing as little as the user's texts allow."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from scad.arrays import Floats
from scad.export.weights import Channels

_SMOOTHING = 0.75
_DAMPING = 0.05
_BLOCK = 64


@dataclass(frozen=True)
class Frame:
    """A dense layer reads (x - shift) / scale, so that no channel dwarfs a token's others."""

    shift: Floats
    scale: Floats


@dataclass(frozen=True)
class Quantized:
    """y = x @ (weight * scale) + bias, with x in the layer's frame."""

    weight: NDArray[np.int8]
    scale: Floats
    bias: Floats


def plain_frame(width: int) -> Frame:
    return Frame(np.zeros(width, np.float32), np.ones(width, np.float32))


def smooth_frame(channels: Channels, weight: Floats) -> Frame:
    """Moves most of each channel's range from the activations into the weights."""
    size = np.sqrt(np.mean(weight**2, axis=1)) + 1e-8
    scale = channels.reach**_SMOOTHING / size ** (1 - _SMOOTHING)
    return Frame(channels.mean, (scale / np.median(scale)).astype(np.float32))


def quantize(weight: Floats, bias: Floats, channels: Channels, frame: Frame) -> Quantized:
    """`weight` is (inputs, outputs); each output gets a scale of its own."""
    framed = weight * frame.scale[:, None]
    scale = np.maximum(np.abs(framed).max(axis=0), 1e-12) / 127
    covariance = channels.covariance / np.outer(frame.scale, frame.scale)
    rounded = _round_with_feedback(framed / scale, covariance)
    framed_mean = (channels.mean - frame.shift) / frame.scale
    exact_at_mean = bias + channels.mean @ weight - framed_mean @ (rounded * scale)
    return Quantized(rounded, scale.astype(np.float32), exact_at_mean.astype(np.float32))


def _round_with_feedback(weight: Floats, covariance: Floats) -> NDArray[np.int8]:
    """Rounds row by row, passing each error on to the rows whose inputs correlate (GPTQ)."""
    order = np.argsort(-np.diag(covariance))
    damped = torch.tensor(covariance[np.ix_(order, order)], dtype=torch.float32)
    damped.diagonal().add_(_DAMPING * float(damped.diagonal().mean()) + 1e-8)
    # With damped = U @ U.T, U upper triangular, row i takes U[j, i] / U[i, i] of row j's error.
    upper = torch.linalg.cholesky(damped.flip(0, 1)).flip(0, 1)
    feedback = (upper / upper.diagonal()).T.contiguous()
    exact = torch.tensor(weight[order], dtype=torch.float32)
    error = torch.zeros_like(exact)
    for start in range(0, len(exact), _BLOCK):
        block = slice(start, start + _BLOCK)
        wanted = exact[block] + feedback[block, :start] @ error[:start]
        for row, target in enumerate(wanted, start):
            target = target + feedback[row, start:row] @ error[start:row]
            error[row] = exact[row] - target.round().clamp(-127, 127)
    rounded = np.empty(weight.shape, np.int8)
    rounded[order] = (exact - error).round().numpy()
    return rounded
