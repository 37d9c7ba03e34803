"""One ONNX graph on one device: token ids in, arrays out."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime as ort
from onnxruntime.datasets import get_example

from scad.arrays import Bools, Floats, Ints
from scad.classifier.batches import pad
from scad.classifier.device import has_vnni
from scad.classifier.spec import EMBEDDINGS_FILE, Device, Graph, ModelSpec, graph_file
from scad.errors import DeviceError

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_CUDA_OPTIONS = {
    "use_tf32": "0",  # it would move fp32 scores
    "arena_extend_strategy": "kSameAsRequested",  # an arena that doubles hoards memory
    "enable_skip_layer_norm_strict_mode": "1",  # or squares are summed in fp16
}
# These fused kernels are slower than the nodes that they replace.
_SLOW_ON_CPU = ["SkipLayerNormFusion", "BiasGeluFusion"]


def choose_device(wanted: str) -> Device:
    if wanted not in ("auto", "cpu", "cuda"):
        raise DeviceError(f"unknown device {wanted!r}: choose auto, cpu or cuda")
    if wanted == "cpu":
        return "cpu"
    fault = cuda_fault()
    if fault and wanted == "cuda":
        raise DeviceError(f"CUDA does not work here: {fault}")
    return "cpu" if fault else "cuda"


@functools.cache
def cuda_fault() -> str | None:
    """Why CUDA cannot be used, or None if it can."""
    if _CUDA not in ort.get_available_providers():
        return "this ONNX Runtime has no CUDA support; install the `gpu` extra in place of `cpu`"
    try:
        ort.preload_dlls()
        probe = _open(get_example("sigmoid.onnx"), ort.SessionOptions(), "cuda")
        probe.run(None, {"x": np.ones((3, 4, 5), np.float32)})
    except Exception as error:  # ONNX Runtime's errors share no base class
        return str(error)
    return None


def _open(model: str, options: ort.SessionOptions, device: Device) -> ort.InferenceSession:
    providers = [(_CUDA, _CUDA_OPTIONS), _CPU] if device == "cuda" else [_CPU]
    unwanted = [] if device == "cuda" else _SLOW_ON_CPU
    session = ort.InferenceSession(
        model, options, providers=providers, enable_fallback=False, disabled_optimizers=unwanted
    )
    if device == "cuda" and _CUDA not in session.get_providers():  # it only logs a missing library
        raise DeviceError("ONNX Runtime could not load CUDA; check the driver, CUDA and cuDNN")
    return session


class Session:
    def __init__(
        self,
        folder: Path,
        spec: ModelSpec,
        graph: Graph,
        device: Device,
        threads: int,
        beside: Self | None = None,
    ) -> None:
        """One that stands `beside` another shares its embeddings."""
        self.padded = graph != "int8"
        self._spec = spec
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it keeps a plan for every shape it has seen
        # Spinning threads start sooner, but take the cores and the CPU quota from other work.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        path = str(folder / graph_file(graph))
        self._session = _open(path, options, device)
        self._shapes = {each.name: each.shape for each in self._session.get_inputs()}
        self._tables: dict[str, Floats] = beside._tables if beside else {}
        if "words" in self._shapes and not beside:
            self._tables["words"] = np.load(folder / EMBEDDINGS_FILE)
        # The graphs of format 3 take no projection, and their weights let u8·s8 products saturate.
        if graph == "int8" and "projection" not in self._shapes and not has_vnni():
            del self._session
            options.add_session_config_entry("session.x64quantprecision", "1")  # u8·u8, slower
            self._session = _open(path, options, device)

    def run(
        self, batch: Sequence[Ints], projection: Floats | None = None, states: bool = False
    ) -> list[Floats]:
        """Logits (n, C), features (n, D) and Z.

        Then, unpadded, the tokens' states @ `projection` (width, k) if that is given, or the
        whole `states` (tokens, width) if they are asked for.
        """
        grid, mask = pad(batch, self._spec.padding_id)
        feeds: dict[str, Ints | Floats] = {**self._token_feeds(grid, mask), **self._tables}
        if inside := "projection" in self._shapes:
            unused = np.zeros((self._shapes["projection"][0], 1))
            feeds["projection"] = np.ascontiguousarray(
                unused if projection is None else projection, np.float32
            )
        names = ["logits", "features", "pooled"]
        if projection is None and not states:
            return list(self._session.run(names, feeds))
        names.append("projected" if inside and projection is not None else "states")
        *outputs, by_token = self._session.run(names, feeds)
        by_token = np.asarray(by_token[mask] if by_token.ndim == 3 else by_token, np.float32)
        return [*outputs, by_token if inside or projection is None else by_token @ projection]

    def _token_feeds(self, grid: Ints, mask: Bools) -> dict[str, Ints]:
        if "input_ids" in self._shapes:
            return {"input_ids": grid, "attention_mask": mask.astype(np.int64)}
        feeds = {
            "tokens": grid[mask],
            "positions": self._positions(grid)[mask],
            "lengths": mask.sum(axis=1, dtype=np.int64),
        }
        if "rows" in self._shapes:  # padding repeats a text's last token, which attention masks
            feeds["rows"] = mask.cumsum(dtype=np.int64).reshape(mask.shape) - 1
            feeds["cells"] = np.flatnonzero(mask)
        return feeds

    def _positions(self, grid: Ints) -> Ints:
        offset = self._spec.padding_position
        if offset is None:
            return np.broadcast_to(np.arange(grid.shape[1], dtype=np.int64), grid.shape)
        counted = grid != offset
        return np.asarray(counted.cumsum(axis=1) * counted + offset, np.int64)
