"""Writes a checkpoint's tokenizer and graphs, and checks each on the user's own texts."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.capi import onnxruntime_pybind11_state as ort

from scad.artifact.manifest import Fidelity
from scad.classifier.model import Classifier
from scad.classifier.spec import EMBEDDINGS_FILE, TOKENIZER_FILE, Graph, graph_file
from scad.classifier.windows import Window
from scad.export.checkpoint import Checkpoint
from scad.export.fidelity import Reference, count_within, is_faithful
from scad.export.fp16 import Fp16Graph
from scad.export.int8 import Int8Graph
from scad.export.owner import check_outputs, check_tokens
from scad.export.quantize import quantize_layer
from scad.export.stock import cannot_export, export_fp32, halve_dense_layers
from scad.export.weights import difference_from_bert, read_channels, read_encoder
from scad.progress import note

_SAMPLED_TEXTS = 2_000
_MEASURED_TOKENS = 6_000
_SAMPLED_CHARACTERS = 4_000
# The texts that settle a clear case, and the most tokens compared. fp16 is slow on a CPU.
_COMPARED: dict[Graph, tuple[int, int]] = {"int8": (200, 20_000), "fp16": (32, 2_000)}


@dataclass(frozen=True)
class Export:
    """`fidelity` has the dropped graphs too. `missing` says why a graph is not in `graphs`."""

    graphs: tuple[Graph, ...]
    fidelity: dict[Graph, Fidelity]
    missing: dict[Graph, str]


def export_classifier(
    checkpoint: Checkpoint, texts: Sequence[str], folder: Path, threads: int
) -> Export:
    """`texts` are in random order."""
    model, spec, texts = checkpoint.model, checkpoint.spec, texts[:_SAMPLED_TEXTS]
    torch.set_num_threads(threads)
    checkpoint.serving_tokenizer.save(str(folder / TOKENIZER_FILE))
    layers = state_layers(model.config.num_hidden_layers)

    note("Exporting the classifier to ONNX")
    export_fp32(model, layers, folder / graph_file("fp32"))
    try:
        exact = Classifier(folder, spec, "fp32", "cpu", threads)
        check_tokens(checkpoint, exact, texts)
        check_outputs(checkpoint, exact, texts)
    except (ort.Fail, ort.InvalidArgument, ort.InvalidGraph, ort.RuntimeException) as error:
        raise cannot_export(model.config) from error
    windows = [parts[0] for parts in exact.split([text[:_SAMPLED_CHARACTERS] for text in texts])]

    missing: dict[Graph, str] = {}
    if difference := difference_from_bert(model.config):
        missing["int8"] = difference
        halve_dense_layers(folder / graph_file("fp32"), folder / graph_file("fp16"))
    else:
        note("Building the int8 and fp16 graphs")
        _build_packed(model, layers, windows[::2], folder, threads)

    reference = Reference(exact, windows[1::2])
    fidelity = {
        graph: reference.measure(Classifier(folder, spec, graph, "cpu", threads), *amounts)
        for graph, amounts in _COMPARED.items()
        if graph not in missing
    }
    for graph, measured in fidelity.items():
        if not is_faithful(measured):
            missing[graph] = "it was dropped as unfaithful to fp32 on your texts"
            (folder / graph_file(graph)).unlink()
    if "int8" in missing:
        (folder / EMBEDDINGS_FILE).unlink(missing_ok=True)
    every: tuple[Graph, ...] = ("int8", "fp32", "fp16")
    return Export(tuple(graph for graph in every if graph not in missing), fidelity, missing)


def state_layers(depth: int) -> list[int]:
    """An early, a middle and a late layer's output; never the last, which is not computed whole."""
    return sorted({min(max(depth * sixths // 6, 1), depth - 1) for sixths in (1, 3, 5)})


def _build_packed(
    model: Any, layers: list[int], windows: list[Window], folder: Path, threads: int
) -> None:
    encoder = read_encoder(model)
    sample = [window.ids for window in windows[: count_within(windows, _MEASURED_TOKENS)]]
    channels = read_channels(model, sample)
    torch.set_num_threads(1)
    with ThreadPoolExecutor(threads) as pool:
        quantized = list(pool.map(quantize_layer, encoder.layers, channels))
    onnx.save(Int8Graph(encoder, layers, quantized).build(), folder / graph_file("int8"))
    np.save(folder / EMBEDDINGS_FILE, encoder.words.astype(np.float16))
    onnx.save(Fp16Graph(encoder, layers).build(), folder / graph_file("fp16"))
