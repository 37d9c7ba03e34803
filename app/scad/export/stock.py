"""Optimum's export of any encoder classifier, and a copy for CUDA.

Inputs: `input_ids` and `attention_mask` (n, L), `projection` (width of the states, k).
Outputs: `logits`, `features`, `pooled`, `states` (n, L, ·), and `projected`: states @ projection.
"""

import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from optimum.exporters.onnx import export
from optimum.exporters.tasks import TasksManager
from torch.nn.functional import layer_norm

from scad.errors import InputError
from scad.export.modernbert import attention_in_blocks
from scad.export.pooled import tap_pooled
from scad.export.settings import OTHER_MODEL

_TEXTS, _TOKENS = {0: "batch_size"}, {0: "batch_size", 1: "sequence_length"}


def exporter_for(config: Any) -> Any:
    """What makes Optimum's description of this architecture."""
    if config.model_type == "longformer":  # its trace holds only for the example's length
        raise cannot_export(config)
    try:
        return TasksManager.get_exporter_config_constructor(
            "onnx",
            model_type=config.model_type,
            task="text-classification",
            library_name="transformers",
        )
    except (KeyError, ValueError) as error:
        raise cannot_export(config) from error


def export_fp32(model: Any, state_layers: Sequence[int], path: Path) -> None:
    configure = exporter_for(model.config)
    modern = model.config.model_type == "modernbert"

    def example(self: Any, **options: Any) -> dict[str, torch.Tensor]:
        width = len(state_layers) * model.config.hidden_size
        tokens = configure.func.generate_dummy_inputs(self, **options)
        return {**tokens, "projection": torch.ones(width, 2)}

    def ordered(self: Any, _: Any) -> dict[str, dict[int, str]]:
        return {**self.inputs, "projection": {1: "k"}}

    members = {
        "inputs": {"input_ids": _TOKENS, "attention_mask": _TOKENS},
        "outputs": dict.fromkeys(["logits", "features", "pooled"], _TEXTS)
        | {"states": _TOKENS, "projected": _TOKENS | {2: "k"}},
        "generate_dummy_inputs": example,
        "ordered_inputs": ordered,
    }
    config = type("Config", (configure.func,), members)(model.config, **configure.keywords)
    classify = model.forward

    def forward(
        input_ids: torch.Tensor, attention_mask: torch.Tensor, projection: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        with tap_pooled(model) as pooled:
            out = classify(
                input_ids=input_ids, attention_mask=attention_mask, output_hidden_states=True
            )
        hidden = list(out.hidden_states)
        if modern:  # it normalises before each layer, and its sums grow to thousands
            hidden = [layer_norm(each, [model.config.hidden_size]) for each in hidden]
        states = torch.cat([hidden[depth] for depth in state_layers], dim=-1)
        return {
            "logits": out.logits,
            "features": hidden[-1][:, 0],
            "pooled": pooled[0],
            "states": states,
            "projected": states @ projection,
        }

    model.forward = forward
    try:
        # The tracer warns of every shape check; the exported graph is checked against the model.
        with (
            warnings.catch_warnings(action="ignore"),
            attention_in_blocks(model) if modern else nullcontext(),
        ):
            export(model, config, path, opset=18, disable_dynamic_axes_fix=True)
    except (RuntimeError, ValueError, TypeError, IndexError) as error:
        raise cannot_export(model.config) from error
    finally:
        del model.forward


def halve_dense_layers(fp32: Path, path: Path) -> None:
    """Only products with weights go to fp16. Rotary tables and masks would not survive it."""
    model = onnx.load(fp32)
    graph = model.graph
    readers = Counter(name for node in graph.node for name in node.input)
    weights = {tensor.name: tensor for tensor in graph.initializer if readers[tensor.name] == 1}
    nodes = []
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in weights:
            nodes.append(node)
            continue
        (x, name), (y,) = node.input, node.output
        half = numpy_helper.to_array(weights[name]).astype(np.float16)
        weights[name].CopyFrom(numpy_helper.from_array(half, name))
        nodes += [
            helper.make_node("Cast", [x], [f"{y}/x"], to=onnx.TensorProto.FLOAT16),
            helper.make_node("MatMul", [f"{y}/x", name], [f"{y}/half"]),
            helper.make_node("Cast", [f"{y}/half"], [y], to=onnx.TensorProto.FLOAT),
        ]
    graph.ClearField("node")
    graph.node.extend(nodes)
    onnx.save(model, path)


def cannot_export(config: Any) -> InputError:
    return InputError(f"Optimum cannot export {config.model_type} classifiers; {OTHER_MODEL}")
