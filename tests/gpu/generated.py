"""A classifier with random weights, made with neither torch nor a download."""

from dataclasses import dataclass

import numpy as np
import onnx

from scad.classifier.spec import ModelSpec, graph_file
from scad.export.encoder import Affine, Encoder, Layer
from scad.export.fp16 import Fp16Graph

SPEC = ModelSpec(("NEGATIVE", "POSITIVE"), window_tokens=512, padding_id=0, padding_position=None)


@dataclass(frozen=True)
class Size:
    words: int
    width: int
    heads: int
    layers: int


DISTILBERT, SMALL = Size(30_522, 768, 12, 6), Size(500, 64, 2, 3)


def write_graphs(folder, size):
    """fp32 is the same graph in full precision. The export's tests compare it with PyTorch."""
    rng, width = np.random.default_rng(0), size.width

    def normal(spread, *shape):
        return spread * rng.standard_normal(shape, np.float32)

    def dense(inputs, outputs, gain=0.7):
        return Affine(normal(gain / inputs**0.5, inputs, outputs), normal(0.02, outputs))

    def norm():
        return Affine(1 + normal(0.1, width), normal(0.05, width))

    def layer():
        # Sharp attention, so that the first token's state depends on the text.
        attention = [dense(width, width, gain) for gain in (1.5, 1.5, 0.7, 0.7)]
        return Layer(*attention, norm(), dense(width, 4 * width), dense(4 * width, width), norm())

    encoder = Encoder(
        words=normal(0.05, size.words, width),
        positions=normal(0.02, SPEC.window_tokens, width),
        embedding_norm=norm(),
        layers=tuple(layer() for _ in range(size.layers)),
        heads=size.heads,
        epsilon=1e-12,
        pooler=dense(width, width),
        pooler_activation="Relu",
        classifier=dense(width, 2, gain=3),
    )
    for graph, precision in (("fp16", np.float16), ("fp32", np.float32)):
        model = Fp16Graph(encoder, range(1, size.layers, 2), precision).build()
        onnx.save(model, folder / graph_file(graph))
    return normal(0.02, width * (size.layers // 2), 48)


def sentences(size, count, seed=0):
    """Token ids, 25 a text on average."""
    rng = np.random.default_rng(seed)
    return [rng.integers(1, size.words, length) for length in rng.integers(4, 47, count)]
