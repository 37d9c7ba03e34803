"""Optimum's export of any encoder classifier, and its fp16 copy for CUDA.

Inputs: `input_ids` and `attention_mask` (n, L). Outputs: `logits`, `features`, `pooled`, `states`.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel
from optimum.exporters.onnx import export
from optimum.exporters.tasks import TasksManager

from scad.errors import InputError
from scad.export.pooled import tap_pooled

_TEXTS, _TOKENS = {0: "batch_size"}, {0: "batch_size", 1: "sequence_length"}


def export_fp32(model: Any, state_layers: Sequence[int], path: Path) -> None:
    try:
        configure = TasksManager.get_exporter_config_constructor(
            "onnx", model, task="text-classification", library_name="transformers"
        )
    except (KeyError, ValueError) as error:
        raise InputError(f"Optimum cannot export a {model.config.model_type} classifier") from error
    signature = {
        "inputs": {"input_ids": _TOKENS, "attention_mask": _TOKENS},
        "outputs": {"logits": _TEXTS, "features": _TEXTS, "pooled": _TEXTS, "states": _TOKENS},
    }
    config = type("Config", (configure.func,), signature)(model.config, **configure.keywords)
    classify = model.forward

    def forward(input_ids: torch.Tensor, attention_mask: torch.Tensor) -> dict[str, torch.Tensor]:
        with tap_pooled(model) as pooled:
            out = classify(
                input_ids=input_ids, attention_mask=attention_mask, output_hidden_states=True
            )
        return {
            "logits": out.logits,
            "features": out.hidden_states[-1][:, 0],
            "pooled": pooled[0],
            "states": torch.cat([out.hidden_states[depth] for depth in state_layers], dim=-1),
        }

    model.forward = forward
    try:
        # The tracer warns of every shape check; the exported graph is checked against the model.
        with warnings.catch_warnings(action="ignore"):
            export(model, config, path, opset=18, disable_dynamic_axes_fix=True)
    finally:
        del model.forward


def export_fp16(fp32: Path, path: Path) -> None:
    """Inputs and outputs keep their types, so both graphs are fed and read alike."""
    with warnings.catch_warnings(action="ignore"):  # one for each value clipped to fp16's range
        half = convert_float_to_float16(onnx.load(fp32), keep_io_types=True)
    OnnxModel.graph_topological_sort(half.graph)
    onnx.save(half, path)
