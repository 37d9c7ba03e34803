"""The files of an artifact besides its graphs, written and read."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from scad.arrays import Arrays, Bools, Floats, Ints
from scad.artifact import format_3, fused_format_3
from scad.artifact.manifest import Manifest, read_manifest
from scad.calibration import Calibration, Frequent, Normalisation, RawScores, digests
from scad.classifier.spec import Device, Graph
from scad.detectors.base import Detector, Samples
from scad.detectors.registry import DETECTORS
from scad.detectors.subspaces import Subspaces
from scad.errors import ArtifactError

_SUBSPACES, _DETECTOR, _FITTED = "subspaces.npz", "detector.npz", "fitted.npz"
_FEATURES, _POOLED, _ATTACKS = "features.faiss", "pooled.faiss", "attacks.npz"


@dataclass(frozen=True)
class Attacks:
    """The fit's own attacks on held-out texts, in the order of the manifest's `recall`.

    `trusted` are their p-values when the traffic was last vouched for: at the fit, or by the user.
    """

    held_out: RawScores
    trusted: Floats


def calibration_file(graph: Graph) -> str:
    return f"calibration-{graph}.npz"


def serving_graph(graphs: Sequence[Graph], device: Device) -> Graph:
    fastest: Graph = "fp16" if device == "cuda" else "int8"
    return fastest if fastest in graphs else "fp32"


@dataclass(frozen=True)
class Artifact:
    """Each part is read when it is first asked for."""

    folder: Path
    manifest: Manifest

    @classmethod
    def load(cls, folder: Path) -> Self:
        folder = folder.resolve()  # a symlink may be moved to the next version while we read
        return cls(folder, read_manifest(folder))

    @cached_property
    def subspaces(self) -> Subspaces:
        return Subspaces.restore(_read(self.folder / _SUBSPACES))

    @cached_property
    def detector(self) -> Detector:
        name = self.manifest.detector
        if name not in DETECTORS:
            raise ArtifactError(f"{self.folder} needs the detector {name!r}; upgrade scad-guard")
        arrays = _read(self.folder / _DETECTOR)
        if name == "fused" and self.manifest.format_version == 3:
            arrays = fused_format_3.migrate(arrays)
        try:
            return DETECTORS[name].restore(arrays, self.samples)
        except KeyError as missing:
            path = self.folder / _DETECTOR
            raise ArtifactError(f"{path} has no array {missing}; run `scad fit` again") from None

    @cached_property
    def fitted_digests(self) -> Ints:
        return _read(self.folder / _FITTED)["digests"]

    def calibrated_as(self, graph: Graph) -> Graph:
        """fp16 takes fp32's scores unless it was calibrated on a GPU."""
        return graph if graph in self.manifest.rates else "fp32"

    def calibration(self, graph: Graph) -> Calibration:
        manifest = self.manifest
        rate, replay = manifest.false_alarm_rate, manifest.memory_replay
        arrays = _read(self.folder / calibration_file(self.calibrated_as(graph)))
        if manifest.format_version == 3:
            arrays = format_3.migrate_calibration(arrays, manifest.calibrated_on.rows, rate)
        return Calibration(
            Normalisation(**_part(arrays, "normalise")),
            arrays["digests"],
            RawScores(**_part(arrays, "held_out")),
            arrays["scores"],
            Frequent(**_part(arrays, "frequent")),
            rate,
            replay.refused if replay else 0.0,
        )

    def attacks(self) -> Attacks | None:
        if _ATTACKS not in self.manifest.checksums:
            return None
        arrays = _read(self.folder / _ATTACKS)
        return Attacks(RawScores(**_part(arrays, "held_out")), arrays["trusted"])

    def samples(self) -> Samples:
        features, pooled = (_read_index(self.folder / name) for name in (_FEATURES, _POOLED))
        return Samples(features, pooled, _read(self.folder / _FITTED)["classes"])

    def copy_fitted(self, folder: Path) -> None:
        """All that a recalibration leaves as it is, in today's format."""
        rewritten = {_DETECTOR, _ATTACKS, *map(calibration_file, self.manifest.rates)}
        for name in self.manifest.checksums.keys() - rewritten:
            shutil.copyfile(self.folder / name, folder / name)
        _write(folder / _DETECTOR, self.detector.arrays())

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
    arrays = _flat(calibration)
    del arrays["rate"], arrays["reserved"]  # the manifest has them
    _write(folder / calibration_file(graph), arrays)


def write_attacks(folder: Path, attacks: Attacks) -> None:
    _write(folder / _ATTACKS, _flat(attacks))


def _flat(record: Calibration | Attacks) -> dict[str, Any]:
    """A nested field is named "part.field"."""
    arrays: dict[str, Any] = {}
    for name, value in asdict(record).items():
        if isinstance(value, dict):
            arrays |= {f"{name}.{inner}": array for inner, array in value.items()}
        else:
            arrays[name] = value
    return arrays


def _part(arrays: Arrays, part: str) -> Arrays:
    prefix = f"{part}."
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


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
