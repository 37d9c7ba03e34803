"""How fast these cores multiply int8 matrices, and what a token costs in such products."""

import json
import time
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

SHAPES = ((2048, 768, 3072), (2048, 3072, 768), (2048, 2048, 2048))
SECONDS_A_SHAPE = 1.0


def int8_operations_a_second(threads: int) -> float:
    """The best rate of ONNX Runtime's u8·s8 product over a few large shapes."""
    return max(_rate(*shape, threads) for shape in SHAPES)


def operations_a_token(export: Path) -> int:
    """The weight products of the whole encoder, as the stock graph runs them."""
    config = json.loads((export / "config.json").read_text())
    width = config.get("hidden_size") or config["dim"]
    inner = config.get("intermediate_size") or config["hidden_dim"]
    layers = config.get("num_hidden_layers") or config["n_layers"]
    return 2 * layers * (4 * width * width + 2 * width * inner)


def _rate(rows: int, depth: int, columns: int, threads: int) -> float:
    rng = np.random.default_rng(0)
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["a", "b"], ["c"])],
        "product",
        [helper.make_tensor_value_info("a", TensorProto.UINT8, (rows, depth))],
        [helper.make_tensor_value_info("c", TensorProto.INT32, (rows, columns))],
        [numpy_helper.from_array(rng.integers(-127, 128, (depth, columns), np.int8), "b")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    feed = {"a": rng.integers(0, 256, (rows, depth), np.uint8)}
    times: list[float] = []
    while sum(times) < SECONDS_A_SHAPE:
        began = time.perf_counter()
        session.run(None, feed)
        times.append(time.perf_counter() - began)
    return 2 * rows * depth * columns / float(np.median(times))
