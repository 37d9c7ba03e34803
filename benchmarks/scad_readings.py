"""SCAD under each reading that its paper leaves open. `benchmarks.little_data` prints them."""

from itertools import product

import numpy as np

from benchmarks.script import read
from benchmarks.victims import Victim
from scad.attacks.names import PUBLISHED
from scad.classifier.model import Classifier
from scad.evaluation.metrics import auc
from scad.fitting.clustering import cluster
from scad.fitting.subspaces import fit_subspaces
from scad.training.job import TRAINED_ON_FILE

_CHUNK = 512
SCALINGS = {
    "raw": lambda points, _: points,
    "unit length": lambda points, _: points / np.linalg.norm(points, axis=1, keepdims=True),
    "standardised": lambda points, fitted: (points - fitted.mean(0)) / (fitted.std(0) + 1e-6),
}


def measure_readings(victim: Victim) -> list[list[object]]:
    """A row a reading, the best first: its name, the AUC on each attack, and their mean.

    As in the paper, the subspaces are those of the training texts alone.
    """
    classifier, cases = victim.guard.classifier, victim.cases
    training = _layers(classifier, [row["text"] for row in read(victim.model / TRAINED_ON_FILE)])
    tested, rows = _layers(classifier, cases.texts), []
    for layer, scaling, count in product(training, SCALINGS, (None, 6)):
        fitted, points = (SCALINGS[scaling](x[layer], training[layer]) for x in (training, tested))
        subspaces = fit_subspaces(fitted, cluster(fitted, count, 0))
        placed = subspaces.place(points)
        for rule, scores in (("likelihood", -placed.log_likelihood), ("residual", placed.residual)):
            areas = [auc(scores[: len(cases.honest)], scores[cases.rows[a]]) for a in PUBLISHED]
            how = f"{len(subspaces)} {'given' if count else 'by eigen-gap'}"
            rows.append([f"{layer}, {scaling}, {how}, {rule}", *areas, float(np.mean(areas))])
    return sorted(rows, key=lambda row: -row[-1])


def _layers(classifier: Classifier, texts: list[str]) -> dict[str, np.ndarray]:
    parts = []
    for start in range(0, len(texts), _CHUNK):
        windows = [own[0] for own in classifier.split(texts[start : start + _CHUNK])]
        encoding = classifier.run(windows, states=True)
        firsts = np.cumsum([0, *map(len, windows[:-1])])
        late = encoding.states[firsts, -encoding.features.shape[1] :]
        parts.append((encoding.features, encoding.pooled, late))
    names = ("last layer", "Z", "late layer")
    return dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))
