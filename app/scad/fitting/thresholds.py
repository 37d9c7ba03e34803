"""Held-out traffic scores -> a calibration."""

import numpy as np

from scad.arrays import Floats, Ints
from scad.calibration import Calibration, Frequent, Normalisation, RawScores, covariates

FOLDS = 10
_TAIL_TEXTS = 50  # fewer cannot tell a class's or a length's tail from noise
_SHRINKAGE = 4.0
_MOST_STEPS, _LAST_STEP = 200, 3e-4
_NONE_FREQUENT = Frequent(np.empty(0, np.int64), np.empty(0), np.empty(0))


def calibrate(held_out: RawScores, digests: Ints, class_count: int, rate: float) -> Calibration:
    """`held_out` is in random order.

    A normalisation pulls in the tail of the texts that it was fitted on, which would set the
    threshold too low. So each text's score comes from one fitted without its fold.
    """
    tail = min(max(rate, _TAIL_TEXTS / len(held_out)), 0.25)
    folds = np.arange(len(held_out)) % FOLDS
    scores = np.empty(len(held_out))
    for fold in range(FOLDS):
        normalise = _fit_normalisation(held_out[folds != fold], class_count, tail)
        scores[folds == fold] = normalise(held_out[folds == fold])
    normalise = _fit_normalisation(held_out, class_count, tail)
    return Calibration(normalise, digests, held_out, scores, _NONE_FREQUENT, rate)


def _fit_normalisation(scores: RawScores, class_count: int, tail: float) -> Normalisation:
    """The raw score's median and its quantile 1 − `tail`, each by class and length."""
    token_range = np.quantile(scores.tokens, [0.01, 0.99])
    rows = covariates(scores, class_count, token_range)
    centre = _quantile_regression(rows, scores.raw, 0.5)
    excess = scores.raw - rows @ centre
    above = excess > 1e-9
    log_spread = (
        _quantile_regression(rows[above], np.log(excess[above]), 1 - 2 * tail)
        if above.sum() > 1
        else np.zeros_like(centre)
    )
    return Normalisation(centre, log_spread, token_range)


def _quantile_regression(rows: Floats, values: Floats, level: float) -> Floats:
    """Pinball loss by reweighted least squares. Effects that few texts support shrink to zero."""
    start, scale = np.quantile(values, level), max(float(np.std(values)), 1e-9)
    scaled = (values - start) / scale
    penalty = np.diag([0.0] + [_SHRINKAGE] * (rows.shape[1] - 1))
    effects: Floats = np.zeros(rows.shape[1])
    for _ in range(_MOST_STEPS):
        weights = 0.5 / np.maximum(np.abs(scaled - rows @ effects), 1e-3)
        before, effects = (
            effects,
            np.linalg.solve(
                (rows.T * weights) @ rows + penalty, rows.T @ (weights * scaled + level - 0.5)
            ),
        )
        if np.abs(effects - before).max() < _LAST_STEP:
            break
    effects[0] += start / scale
    return effects * scale
