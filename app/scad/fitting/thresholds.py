"""Out-of-sample traffic scores -> a calibration, and the false-alarm rates that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import beta

from scad.arrays import Bools, Floats, Ints
from scad.artifact.manifest import Rates
from scad.calibration import Calibration, covariates
from scad.fitting.texts import Texts
from scad.progress import bar
from scad.scorer import Scorer

_TAIL_TEXTS = 50  # fewer cannot tell a class's or a length's tail from noise
_SHRINKAGE = 4.0
_CHUNK = 256


@dataclass(frozen=True)
class Scores:
    """A raw score, predicted class and token count for each of some texts."""

    raw: Floats
    classes: Ints
    tokens: Ints


def score_apart(scorers: Sequence[Scorer], folds: Ints, texts: Sequence[str], what: str) -> Scores:
    """Text i is scored by scorers[folds[i]], which has not seen it; a fold of -1 is skipped."""
    scores = Scores(np.zeros(len(texts)), np.zeros(len(texts), int), np.ones(len(texts), int))
    with bar(int(np.sum(folds >= 0)), what) as progress:
        for fold, scorer in enumerate(scorers):
            members = np.flatnonzero(folds == fold)
            for start in range(0, len(members), _CHUNK):
                chunk = members[start : start + _CHUNK]
                scored = scorer.score_texts([texts[index] for index in chunk])
                scores.raw[chunk] = [text.worst.raw for text in scored]
                scores.classes[chunk] = [text.predicted for text in scored]
                scores.tokens[chunk] = [text.tokens for text in scored]
                progress.update(len(chunk))
    return scores


def calibrate(scores: Scores, traffic: Texts, class_count: int, rate: float) -> Calibration:
    """Fits the median and a high quantile of the raw score, each by class and length."""
    token_range = np.quantile(scores.tokens, [0.01, 0.99])
    rows = covariates(scores.classes, scores.tokens, class_count, token_range)
    centre = _quantile_regression(rows, scores.raw, 0.5)
    excess = scores.raw - rows @ centre
    above = excess > 1e-9
    tail = min(max(rate, _TAIL_TEXTS / len(rows)), 0.25)
    log_spread = (
        _quantile_regression(rows[above], np.log(excess[above]), 1 - 2 * tail)
        if above.sum() > 1
        else np.zeros_like(centre)
    )
    order = np.argsort(traffic.digests)
    return Calibration(
        centre,
        log_spread,
        token_range,
        digests=traffic.digests[order],
        counts=traffic.counts[order],
        raw=scores.raw[order],
        classes=scores.classes[order],
        tokens=scores.tokens[order],
    )


def _quantile_regression(rows: Floats, values: Floats, level: float) -> Floats:
    """Pinball loss by reweighted least squares. Effects that few texts support shrink to zero."""
    scale = max(float(np.std(values)), 1e-9)
    penalty = np.diag([0.0] + [_SHRINKAGE] * (rows.shape[1] - 1))
    effects: Floats = np.zeros(rows.shape[1])
    effects[0] = np.quantile(values, level) / scale
    for _ in range(200):
        weights = 0.5 / np.maximum(np.abs(values / scale - rows @ effects), 1e-3)
        effects = np.linalg.solve(
            (rows.T * weights) @ rows + penalty, rows.T @ (weights * values / scale + level - 0.5)
        )
    return effects * scale


def p_values(calibration: Calibration, scores: Scores, names: Ints) -> Floats:
    normal = calibration.normalise(scores.raw, scores.classes, scores.tokens)
    return np.array(list(map(calibration.p_value, normal.tolist(), names.tolist())))


def measure_rates(calibration: Calibration, labels: Sequence[str], rate: float) -> Rates:
    held_out = Scores(calibration.raw, calibration.classes, calibration.tokens)
    rejected = p_values(calibration, held_out, calibration.digests) <= rate
    texts = len(rejected)
    rank = int(rate * (texts + 1))  # the threshold is this order statistic from the top
    low, high = beta.ppf([0.05, 0.95], rank, texts + 1 - rank)
    quarters = np.array_split(np.argsort(calibration.tokens, kind="stable"), 4)
    return Rates(
        texts=texts,
        per_text=_share(rejected),
        per_request=float(np.average(rejected, weights=calibration.counts)),
        interval=(low, high),
        by_label={
            labels[c]: _share(rejected[calibration.classes == c])
            for c in np.unique(calibration.classes)
        },
        by_length_quarter=tuple(_share(rejected[quarter]) for quarter in quarters),
    )


def _share(flags: Bools) -> float:
    return float(np.mean(flags))
