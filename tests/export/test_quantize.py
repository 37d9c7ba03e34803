import numpy as np
import onnxruntime
import pytest

from scad.export.builder import Builder, tensor
from scad.export.channels import Channels
from scad.export.encoder import Affine
from scad.export.quantize import quantize, smooth_frame
from tests.export.kernels import product_without_vnni


def quantized(weight, bias, inputs):
    mean = inputs.mean(axis=0)
    channels = Channels(mean, np.abs(inputs - mean).max(axis=0), np.cov(inputs.T))
    return quantize(Affine(weight, bias), channels, smooth_frame(channels, weight, 0.75))


def correlated(rng, width):
    shared = rng.normal(size=(2000, 12)) @ rng.normal(size=(12, width))
    return shared + rng.normal(3, 0.1, (2000, width))


def test_feedback_beats_plain_rounding_on_correlated_inputs():
    rng = np.random.default_rng(0)
    inputs, weight, bias = correlated(rng, 150), rng.normal(size=(150, 40)), rng.normal(size=40)
    dense = quantized(weight, bias, inputs)
    frame = dense.frame

    def error(rounded):
        found = (inputs - frame.shift) / frame.scale @ (rounded * dense.scale) + dense.bias
        return np.abs(found - inputs @ weight - bias).mean()

    assert error(dense.weight) < 0.5 * error(np.round(weight * frame.scale[:, None] / dense.scale))


@pytest.mark.parametrize("width", [64, 151])
@pytest.mark.parametrize("mean", [0, 20, -20])
def test_no_input_saturates_a_cpu_without_vnni(width, mean):
    """The largest sum of a pair comes from inputs of 0 or 255, so these rows cover every input."""
    rng = np.random.default_rng(width)
    weight = quantized(
        rng.normal(mean, 1, (width, 200)), np.zeros(200), correlated(rng, width)
    ).weight
    rows = np.array([np.resize(pair, width) for pair in ([255, 255], [255, 0], [0, 255])], np.uint8)
    exact = rows.astype(int) @ weight.astype(int)
    np.testing.assert_array_equal(product_without_vnni(rows, weight), exact)

    builder = Builder()
    product = builder.op("MatMulInteger", "x", weight)
    model = builder.model([tensor("x", np.uint8, None)], {"y": (product, np.int32)})
    (here,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": rows})
    np.testing.assert_array_equal(here, exact)

    full_range = np.round(weight * (127 / np.abs(weight).max(axis=0))).astype(int)
    assert (product_without_vnni(rows, full_range) != rows @ full_range).any()
