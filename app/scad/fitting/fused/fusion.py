"""Learns how to weigh the signals, and when a second pass is worth its cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from scad.arrays import Bools, Floats, Ints
from scad.classifier.model import Classifier
from scad.detectors.base import FirstPass
from scad.detectors.fused.learned import Experts, Probe
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.signals import SIGNALS, Signals, ask_again, read_windows
from scad.detectors.subspaces import Subspaces
from scad.fitting.fused.edits import SWAPS

_SHARE_ASKED_AGAIN = 0.18
# Each kind of honest drill's total weight. They outweigh the attacks, whose total is 1, so that
# the loss attends to the honest tail.
_HONEST = {"honest": 3.0, "typo": 1.0, "extra": 0.5}
_RIDGE = 0.02
_DISGUISE_ODDS, _NEVER = 10.0, 30.0
_CHUNK = 256


@dataclass(frozen=True)
class _Family:
    """The drills of one expert, and the signals that may raise or lower its odds.

    Fixed signs keep a few hundred drills from teaching that more tampering is less suspicious.
    """

    kinds: tuple[str, ...]
    raising: tuple[str, ...]
    lowering: tuple[str, ...]
    weight: float


_FAMILIES = (
    _Family(
        ("deepwordbug", "textbugger"),
        raising=("typo", "second_typo", "typo_threat", "residual"),
        lowering=("margin", "opinion", "foreign", "respelled_flip", "repaired_margin"),
        weight=0.4,
    ),
    _Family(
        SWAPS,
        raising=("swap", "swaps", "residual"),
        lowering=("margin", "opinion", "foreign", "repaired_margin"),
        weight=0.4,
    ),
    # Swaps that read naturally leave no trace but the classifier's doubt.
    _Family(SWAPS, raising=(), lowering=("margin", "foreign"), weight=0.2),
)


@dataclass(frozen=True)
class Evidence:
    """For n drills: `signals` (n, first + second), `kinds` and `folds`.

    The kind "whole" is an honest window at full length. Those set the gate and nothing else.
    """

    signals: Floats
    kinds: NDArray[np.str_]
    folds: Ints


def gather_signals(
    texts: Sequence[str],
    classifier: Classifier,
    subspaces: Subspaces,
    lexicon: Lexicon,
    probe: Probe,
) -> Floats:
    """Both passes' signals for every text, by the code that serves."""
    parts = []
    for start in range(0, len(texts), _CHUNK):
        windows = [windows[0] for windows in classifier.split(texts[start : start + _CHUNK])]
        encoding = classifier.run(windows, states=True)
        first = FirstPass(windows, encoding, subspaces.place(encoding.features))
        readings = read_windows(first, lexicon, probe)
        second = ask_again(first, readings, np.arange(len(windows)), classifier)
        parts.append(np.hstack([[reading.signals for reading in readings], second]))
    return np.concatenate(parts)


def fit_fusion(evidence: Evidence, kept: Bools) -> tuple[Experts, Experts, Floats]:
    """The screen, the fusion and the gate, from the `kept` drills only."""
    signals, kinds = evidence.signals[kept], evidence.kinds[kept]
    first = signals[:, : len(Signals._fields)]
    screen, fusion = _fit_experts(first, kinds), _fit_experts(signals, kinds)
    return (
        screen,
        fusion,
        np.asarray(np.quantile(screen(first[kinds == "whole"]), 1 - _SHARE_ASKED_AGAIN)),
    )


def _fit_experts(signals: Floats, kinds: NDArray[np.str_]) -> Experts:
    names = SIGNALS[: signals.shape[1]]
    honest = np.sum([weight * _evenly(kinds == kind) for kind, weight in _HONEST.items()], axis=0)
    experts = [_disguise_expert(signals[kinds == "whole"], names)]
    for family in _FAMILIES:
        if (attacks := np.isin(kinds, family.kinds)).any():
            signs = [(name in family.raising) - (name in family.lowering) for name in names]
            experts.append(
                _logistic(
                    signals, attacks, honest + family.weight * _evenly(attacks), np.array(signs)
                )
            )
    coefficients = np.column_stack(experts)
    return Experts(coefficients[:-1], coefficients[-1])


def _disguise_expert(honest: Floats, names: Sequence[str]) -> Floats:
    """A disguised word is near proof, unless honest traffic is seen to hold them."""
    column = names.index("disguised")
    coefficients = np.zeros(len(names) + 1)
    coefficients[-1] = -_NEVER
    coefficients[column] = _NEVER + _DISGUISE_ODDS - 3 * np.log1p(1_000 * honest[:, column].mean())
    return coefficients


def _logistic(signals: Floats, attacks: Bools, weights: Floats, signs: Ints) -> Floats:
    """Ridge logistic regression with coefficients of the given signs. The bias comes last."""
    mean, spread = signals.mean(axis=0), np.maximum(signals.std(axis=0), 0.02)
    rows = np.column_stack([(signals - mean) / spread * signs, np.ones(len(signals))])
    ridge = np.append(np.full(len(signs), _RIDGE), 0)

    def loss(beta: Floats) -> tuple[float, Floats]:
        odds = rows @ beta
        value = weights @ (np.logaddexp(0, odds) - attacks * odds) + ridge @ beta**2 / 2
        return value, rows.T @ (weights * (expit(odds) - attacks)) + ridge * beta

    bounds = [(0, None)] * len(signs) + [(None, None)]
    beta = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    slopes = beta[:-1] * signs / spread
    return np.append(slopes, beta[-1] - slopes @ mean)


def _evenly(members: Bools) -> Floats:
    return np.asarray(members / max(members.sum(), 1))
