"""The files of an artifact besides its graphs, written and read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from scad.arrays import Arrays, Bools, Floats, Ints
from scad.artifact.manifest import Manifest, read_manifest
from scad.calibration import Calibration, digests
from scad.classifier.spec import Device, Graph
from scad.detectors.base import Detector, Samples
from scad.detectors.fused.older import OlderFused
from scad.detectors.registry import DETECTORS
from scad.detectors.subspaces import Subspaces
from scad.errors import ArtifactError

_SUBSPACES, _DETECTOR, _FITTED = "subspaces.npz", "detector.npz", "fitted.npz"
_FEATURES, _POOLED = "features.faiss", "pooled.faiss"


def calibration_file(graph: Graph) -> str:
    return f"calibration-{graph}.npz"


def serving_graph(graphs: Sequence[Graph], device: Device) -> Graph:
    if device == "cuda":
        return "fp16"
    return "int8" if "int8" in graphs else "fp32"


@dataclass(frozen=True)
class Artifact:
    folder: Path
    manifest: Manifest
    subspaces: Subspaces
    fitted_digests: Ints

    @classmethod
    def load(cls, folder: Path) -> Self:
        folder = folder.resolve()  # a symlink may be moved to the next version while we read
        manifest = read_manifest(folder)
        subspaces = Subspaces.restore(_read(folder / _SUBSPACES))
        return cls(folder, manifest, subspaces, _read(folder / _FITTED)["digests"])

    def detector(self) -> Detector:
        name = self.manifest.detector
        if name not in DETECTORS:
            raise ArtifactError(f"{self.folder} needs the detector {name!r}; upgrade scad-guard")
        older = name == "fused" and self.manifest.format_version < 3
        kind = OlderFused if older else DETECTORS[name]
        return kind.restore(_read(self.folder / _DETECTOR), self.samples)

    def calibrated_as(self, graph: Graph) -> Graph:
        """fp16 takes fp32's scores unless it was calibrated on a GPU."""
        return graph if graph in self.manifest.rates else "fp32"

    def calibration(self, graph: Graph) -> Calibration:
        return Calibration(**_read(self.folder / calibration_file(self.calibrated_as(graph))))

    def samples(self) -> Samples:
        features = _read_index(self.folder / _FEATURES)
        pooled = (
            features if self.manifest.format_version == 1 else _read_index(self.folder / _POOLED)
        )
        return Samples(features, pooled, _read(self.folder / _FITTED)["classes"])

    def fitted_on(self, texts: Sequence[str]) -> Bools:
        """Which texts shaped the detector or its thresholds."""
        calibrated = self.calibration(next(iter(self.manifest.rates))).digests
        known = np.concatenate([self.fitted_digests, calibrated])
        return np.isin(digests(texts), known)


def write_fitted(
    folder: Path, subspaces: Subspaces, detector: Detector, samples: Samples, fitted_digests: Ints
) -> None:
    _write_index(folder / _FEATURES, samples.features)
    _write_index(folder / _POOLED, samples.pooled)
    _write(folder / _SUBSPACES, subspaces.arrays())
    _write(folder / _DETECTOR, detector.arrays())
    _write(folder / _FITTED, {"digests": np.sort(fitted_digests), "classes": samples.classes})


def write_calibration(folder: Path, graph: Graph, calibration: Calibration) -> None:
    _write(folder / calibration_file(graph), calibration.arrays())


def _write_index(path: Path, points: Floats) -> None:
    import faiss

    index = faiss.IndexFlatL2(points.shape[1])
    index.add(points)
    faiss.write_index(index, str(path))


def _read_index(path: Path) -> Floats:
    import faiss  # only kernel density needs it to serve, and it is slow to load

    index = faiss.read_index(str(path))
    return np.asarray(index.reconstruct_n(0, index.ntotal))


def _write(path: Path, arrays: Arrays) -> None:
    np.savez(path, allow_pickle=False, **arrays)


def _read(path: Path) -> Arrays:
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)
