"""One ONNX graph on one device: token ids in, arrays out."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime as ort
from onnxruntime.datasets import get_example

from scad.arrays import Floats, Ints
from scad.classifier.batches import pad
from scad.classifier.device import has_vnni
from scad.classifier.spec import Device, Graph, ModelSpec, graph_file
from scad.errors import DeviceError

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
# TF32 would move fp32 scores; an arena that doubles would hoard memory.
_CUDA_OPTIONS = {"use_tf32": "0", "arena_extend_strategy": "kSameAsRequested"}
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
        self, folder: Path, spec: ModelSpec, graph: Graph, device: Device, threads: int, alone: bool
    ) -> None:
        """`alone` says that it runs only while the other cores are idle."""
        self.padded = graph != "int8"
        self._spec, self._device = spec, device
        options = ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it keeps a plan for every shape it has seen
        # Spinning threads start sooner, but take the cores and the CPU quota from other work.
        options.add_session_config_entry("session.intra_op.allow_spinning", str(int(alone)))
        options.add_session_config_entry("session.force_spinning_stop", "1")
        if graph == "int8" and not has_vnni():
            # u8·s8 products would saturate; this takes u8·u8, at half the speed.
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = _open(str(folder / graph_file(graph)), options, device)
        # The graphs of format 1 have no Z; their kernel density was fitted on the feature.
        self._has_pooled = any(output.name == "pooled" for output in self._session.get_outputs())

    def run(
        self, batch: Sequence[Ints], projection: Floats | None = None, states: bool = False
    ) -> list[Floats]:
        """Logits (n, C), features (n, D) and Z.

        Then, unpadded, the tokens' states @ `projection` (width, k) if that is given, or the
        whole `states` (tokens, width) if they are asked for.
        """
        states = states or projection is not None
        grid, mask = pad(batch, self._spec.padding_id)
        feeds: dict[str, Ints]
        if self.padded:
            feeds = {"input_ids": grid, "attention_mask": mask.astype(np.int64)}
        else:
            feeds = {
                "tokens": grid[mask],
                "positions": self._positions(grid)[mask],
                "lengths": mask.sum(axis=1, dtype=np.int64),
            }
        names = ["logits", "features", *["pooled"] * self._has_pooled, *["states"] * states]
        outputs: list[Floats] = (
            self.run_bound(names, feeds)
            if self._device == "cuda"
            else self._session.run(names, feeds)
        )
        if not self._has_pooled:
            outputs.insert(2, outputs[1])
        if states and self.padded:
            outputs[3] = outputs[3][mask]
        if projection is not None:
            outputs[3] = outputs[3] @ projection
        return outputs

    def run_bound(self, names: list[str], feeds: dict[str, Ints]) -> list[Floats]:
        """Outputs stay on the device until the run ends, and only those named are copied back."""
        binding = self._session.io_binding()
        for name, array in feeds.items():
            binding.bind_cpu_input(name, array)
        for name in names:
            binding.bind_output(name, self._device)
        self._session.run_with_iobinding(binding)
        outputs: list[Floats] = binding.copy_outputs_to_cpu()
        return outputs

    def _positions(self, grid: Ints) -> Ints:
        offset = self._spec.padding_position
        if offset is None:
            return np.broadcast_to(np.arange(grid.shape[1], dtype=np.int64), grid.shape)
        counted = grid != offset
        return np.asarray(counted.cumsum(axis=1) * counted + offset, np.int64)
