"""Chart geometry in a unit square scaled to SIZE, with y downwards. The template draws it."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from scad.arrays import Floats
from scad.evaluation.metrics import recall_curve
from scad.evaluation.run import Evaluation

SIZE = np.array([300, 170])
MAP_SIZE = np.array([900, 460])
COLOURS = (
    *("#111111", "#d55e00", "#e69f00", "#0072b2", "#56b4e9", "#009e73"),
    *("#cc79a7", "#8c6d31", "#7b4fd0", "#a6b81e", "#888888"),
)
_LOWEST_RATE_LOG = -3
_BINS = 40
_MAP_POINTS = 1200


@dataclass(frozen=True)
class Histogram:
    honest: str
    attacks: str
    ticks: list[tuple[float, str]]
    threshold: float | None


@dataclass(frozen=True)
class SubspaceMap:
    honest: list[tuple[float, float, str]]
    attacks: list[tuple[float, float, bool]]
    legend: list[tuple[int, int, str]]
    variance: float


def roc(evaluation: Evaluation, attack: str) -> dict[str, str]:
    """A polyline for each detector. The rate axis is logarithmic: production lives at its left."""
    x = np.linspace(0, 0.9999, 120)
    rates = 10 ** (_LOWEST_RATE_LOG * (1 - x))
    honest, rows = len(evaluation.cases.honest), evaluation.cases.rows[attack]
    return {
        name: _polyline(x, recall_curve(scores[:honest], scores[rows], rates))
        for name, scores in evaluation.scores.items()
    }


def histogram(evaluation: Evaluation, attack: str) -> Histogram:
    """The guard's scores, on one axis for all attacks. The outer bins hold the tails."""
    scores = np.array([verdict.score for verdict in evaluation.verdicts])
    low, high = np.quantile(scores, [0.002, 0.998])
    span = (high - low) or 1.0
    places = np.clip((scores - low) / span, 0, 1)
    shares = [
        np.histogram(group, _BINS, (0, 1))[0] / len(group)
        for group in (places[: len(evaluation.cases.honest)], places[evaluation.cases.rows[attack]])
    ]
    x = np.repeat(np.linspace(0, 1, _BINS + 1), 2)
    honest, attacks = (
        _polyline(x, np.pad(np.repeat(share, 2), 1) * 0.95 / np.max(shares)) for share in shares
    )
    rejected = places[[verdict.reject for verdict in evaluation.verdicts]]
    ticks = [(float(at * SIZE[0]), f"{low + at * span:.2f}") for at in np.linspace(0, 1, 5)]
    return Histogram(honest, attacks, ticks, rejected.min() * SIZE[0] if len(rejected) else None)


def subspace_map(evaluation: Evaluation) -> SubspaceMap:
    """The features on their first two principal axes."""
    centred = evaluation.features.astype(np.float64) - evaluation.features.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    plane = centred @ axes[:, :-3:-1]
    unit = (plane - plane.min(axis=0)) / np.maximum(np.ptp(plane, axis=0), 1e-12)
    points = ((0.02 + 0.96 * unit) * MAP_SIZE).round(1).tolist()

    honest, verdicts = len(evaluation.cases.honest), evaluation.verdicts
    subspaces, counts = np.unique([v.subspace for v in verdicts[:honest]], return_counts=True)
    colour = dict(zip(subspaces.tolist(), cycle(COLOURS[2:]), strict=False))
    rng = np.random.default_rng(0)
    return SubspaceMap(
        honest=[
            (points[row][0], points[row][1], colour[verdicts[row].subspace])
            for row in rng.permutation(honest)[:_MAP_POINTS]
        ],
        attacks=[
            (points[row][0], points[row][1], verdicts[row].reject)
            for row in rng.permutation(np.arange(honest, len(points)))[: _MAP_POINTS // 2]
        ],
        legend=[(s, int(n), colour[s]) for s, n in zip(subspaces.tolist(), counts, strict=True)],
        variance=float(variances[-2:].sum() / max(variances.sum(), 1e-12)),
    )


def _polyline(x: Floats, y: Floats) -> str:
    return " ".join(f"{a:.1f},{b:.1f}" for a, b in np.column_stack([x, 1 - y]) * SIZE)
