"""The honest texts of a fit, encoded and split into folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from scad.arrays import Ints
from scad.classifier.model import Classifier, Encoding
from scad.classifier.spec import Device
from scad.detectors.base import Detector, Samples
from scad.detectors.subspaces import Subspaces
from scad.errors import ScoringError
from scad.fitting.clustering import cluster
from scad.fitting.subspaces import fit_subspaces
from scad.progress import bar, note

FOLDS = 5
REFERENCE = -1  # the fold of texts that are never held out
_MOST_SAMPLES = 8_000
_CHUNK = 512


@dataclass(frozen=True)
class Honest:
    """`texts` with their `folds`, and for each of their windows its text's index and encoding."""

    texts: Sequence[str]
    folds: Ints
    owners: Ints
    encoding: Encoding

    def samples(self, seed: int, without: int | None = None) -> Samples:
        """A capped random part of the windows, leaving out the fold `without`."""
        order = np.random.default_rng(seed).permutation(len(self.owners))
        kept = order[self.folds[self.owners[order]] != without][:_MOST_SAMPLES]
        encoding = self.encoding
        return Samples(encoding.features[kept], encoding.pooled[kept], encoding.classes[kept])


@dataclass(frozen=True)
class Geometry:
    """The subspaces of all honest windows, and for each fold those of the other windows."""

    final: Subspaces
    by_fold: Sequence[Subspaces]
    sizes: tuple[int, ...]


@dataclass(frozen=True)
class Learned:
    """The detector to serve, and for each fold one that has seen nothing of that fold.

    `attacks` holds, by name, attacked texts with the folds of their originals.
    """

    final: Detector
    by_fold: Sequence[Detector]
    attacks: Mapping[str, tuple[Sequence[str], Ints]] = field(default_factory=dict)


def encode_honest(
    classifier: Classifier, traffic: Sequence[str], reference: Sequence[str]
) -> Honest:
    """`traffic` is distinct texts in random order, and comes first."""
    texts = [*traffic, *reference]
    folds = np.concatenate([np.arange(len(traffic)) % FOLDS, np.full(len(reference), REFERENCE)])
    counts: list[int] = []
    encodings: list[Encoding] = []
    with bar(len(texts), "Encoding") as progress:
        for start in range(0, len(texts), _CHUNK):
            split = classifier.split(texts[start : start + _CHUNK])
            encoding = classifier.run([window for windows in split for window in windows])
            if not np.isfinite(encoding.features).all():
                raise ScoringError("the model gives values that are not finite for these texts")
            counts += map(len, split)
            encodings.append(encoding)
            progress.update(len(split))
    owners = np.repeat(np.arange(len(texts)), counts)
    return Honest(texts, folds, owners, Encoding.joined(encodings))


def fit_geometry(honest: Honest, count: int | None, seed: int, device: Device) -> Geometry:
    note("Finding subspaces")
    features, folds = honest.encoding.features, honest.folds[honest.owners]
    labels = cluster(features, count, seed, device)
    final = fit_subspaces(features, labels)
    by_fold = [fit_subspaces(features[folds != f], labels[folds != f], final) for f in range(FOLDS)]
    return Geometry(final, by_fold, tuple(np.bincount(labels).tolist()))
