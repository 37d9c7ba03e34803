import numpy as np

from scad.export.quantize import quantize, smooth_frame
from scad.export.weights import Channels


def test_feedback_beats_plain_rounding_on_correlated_inputs():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, 12)) @ rng.normal(size=(12, 150)) + rng.normal(
        3, 0.1, (2000, 150)
    )
    weight, bias = rng.normal(size=(150, 40)), rng.normal(size=40)
    mean = inputs.mean(axis=0)
    channels = Channels(mean, np.abs(inputs - mean).max(axis=0), np.cov(inputs.T))
    frame = smooth_frame(channels, weight)
    dense = quantize(weight, bias, channels, frame)

    def error(rounded):
        found = (inputs - frame.shift) / frame.scale @ (rounded * dense.scale) + dense.bias
        return np.abs(found - inputs @ weight - bias).mean()

    assert error(dense.weight) < 0.5 * error(np.round(weight * frame.scale[:, None] / dense.scale))
