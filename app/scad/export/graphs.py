"""Writes a checkpoint's tokenizer and graphs, and checks each on the user's own texts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch

from scad.arrays import Floats
from scad.artifact.manifest import Fidelity
from scad.classifier.model import Classifier, Encoding
from scad.classifier.spec import TOKENIZER_FILE, Graph, graph_file
from scad.classifier.windows import Splitter, Window
from scad.errors import InputError
from scad.export.checkpoint import Checkpoint
from scad.export.stock import export_fp16, export_fp32
from scad.export.tuned import build_tuned
from scad.export.weights import is_supported, read_encoder
from scad.progress import note

_MEASURED_TOKENS = 6_000
_COMPARED_TOKENS = 20_000
_LEAST_AGREEMENT = 0.995
_MOST_PROBABILITY_ERROR = 0.01
_MOST_FEATURE_ERROR = 0.1


def export_graphs(
    checkpoint: Checkpoint, texts: Sequence[str], folder: Path, threads: int
) -> tuple[tuple[Graph, ...], Fidelity | None]:
    """`texts` are in random order. Returns the graphs kept, and the int8 graph's fidelity."""
    model, spec = checkpoint.model, checkpoint.spec
    torch.set_num_threads(threads)
    checkpoint.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER_FILE))
    splitter = Splitter(folder / TOKENIZER_FILE, spec.window_tokens)
    windows = [parts[0] for parts in splitter.split(texts[:2_000])]
    layers = state_layers(model.config.num_hidden_layers)

    note("Exporting the classifier to ONNX")
    export_fp32(model, layers, folder / graph_file("fp32"))
    stock = Classifier(folder, spec, "fp32", "cpu", threads)
    _check_against_model(checkpoint, stock, _take(windows[:8], 1_000))
    export_fp16(folder / graph_file("fp32"), folder / graph_file("fp16"))
    if not is_supported(model.config):
        return ("fp32", "fp16"), None

    note("Building the int8 graph")
    measured = _take(windows[::2], _MEASURED_TOKENS)
    encoder = read_encoder(model, [window.ids for window in measured])
    torch.set_num_threads(1)  # rounding goes row by row, in steps too small to share
    onnx.save(build_tuned(encoder, layers), folder / graph_file("int8"))
    compared = _take(windows[1::2], _COMPARED_TOKENS)
    tuned = Classifier(folder, spec, "int8", "cpu", threads)
    fidelity = compare(stock.run(compared), tuned.run(compared))
    if is_faithful(fidelity):
        return ("int8", "fp32", "fp16"), fidelity
    (folder / graph_file("int8")).unlink()
    return ("fp32", "fp16"), fidelity


def state_layers(depth: int) -> list[int]:
    """An early, a middle and a late layer's output; never the last, which is not computed whole."""
    return sorted({min(max(depth * sixths // 6, 1), depth - 1) for sixths in (1, 3, 5)})


def compare(exact: Encoding, tuned: Encoding) -> Fidelity:
    error = np.mean((tuned.features - exact.features) ** 2) / exact.features.var(axis=0).mean()
    return Fidelity(
        texts=len(exact.logits),
        label_agreement=float(np.mean(exact.classes == tuned.classes)),
        probability_error=float(np.abs(exact.probabilities - tuned.probabilities).max(1).mean()),
        feature_error=float(np.sqrt(error)),
    )


def is_faithful(fidelity: Fidelity) -> bool:
    # A small sample must not fail on the two or three texts that sit on the boundary.
    expected = (1 - _LEAST_AGREEMENT) * fidelity.texts
    return (
        (1 - fidelity.label_agreement) * fidelity.texts <= expected + 1 + expected**0.5
        and fidelity.probability_error <= _MOST_PROBABILITY_ERROR
        and fidelity.feature_error <= _MOST_FEATURE_ERROR
    )


def _take(windows: list[Window], tokens: int) -> list[Window]:
    within = np.cumsum([len(window) for window in windows]) <= tokens
    return windows[: max(int(within.sum()), 4)]


def _check_against_model(checkpoint: Checkpoint, stock: Classifier, windows: list[Window]) -> None:
    exported = stock.run(windows)
    expected = np.array([_own_logits(checkpoint, window.source) for window in windows])
    kind = checkpoint.model.config.model_type
    if not np.allclose(exported.logits, expected, rtol=1e-3, atol=1e-2):
        raise InputError(f"the ONNX export of this {kind} model does not reproduce its logits")
    probes = stock.encode(["a good day", "a bad day"]).features
    if np.allclose(probes[0], probes[1], atol=1e-6):
        raise InputError(f"this {kind} model's first token ignores the text; it is not an encoder")


def _own_logits(checkpoint: Checkpoint, text: str) -> Floats:
    limit = checkpoint.spec.window_tokens
    inputs = checkpoint.tokenizer(text, truncation=True, max_length=limit, return_tensors="pt")
    with torch.no_grad():
        return np.asarray(checkpoint.model(**inputs).logits[0])
