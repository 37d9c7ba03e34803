"""Learns how to weigh the signals, and when a second pass is worth its cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from scad.arrays import Bools, Floats, Ints
from scad.classifier.model import Classifier
from scad.detectors.fused.learned import Experts
from scad.detectors.fused.reading import Reader
from scad.detectors.fused.second_pass import ask_again
from scad.detectors.fused.signals import SIGNALS, Signals, first_signals, second_signals
from scad.fitting.fused.edits import CHARACTERS, SWAPS

_SHARE_ASKED_AGAIN = 0.18
# Each kind of honest drill's total weight. They outweigh the attacks, so that the loss attends to
# the honest tail.
_HONEST = {"honest": 1.5, "whole": 1.5, "typo": 1.0, "extra": 0.5}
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
        CHARACTERS,
        raising=("typo", "typo_threat"),
        lowering=("rank", "opinion", "foreign", "respelled_side", "repaired_margin"),
        weight=0.4,
    ),
    # A lucky edit leaves the classifier sure of the wrong label, so this one ignores its doubt.
    _Family(
        CHARACTERS,
        raising=("typo", "typo_threat"),
        lowering=("opinion", "foreign", "respelled_side"),
        weight=0.2,
    ),
    _Family(
        SWAPS,
        raising=("swap", "swap_pull"),
        lowering=("rank", "opinion", "foreign", "repaired_margin"),
        weight=0.4,
    ),
    # Swaps that were made against another model can leave it sure, too.
    _Family(
        SWAPS,
        raising=("swap", "swap_pull"),
        lowering=("opinion", "foreign", "repaired_margin"),
        weight=0.1,
    ),
    # Swaps that read naturally leave no trace but doubt.
    _Family(SWAPS, raising=(), lowering=("rank", "opinion", "foreign"), weight=0.25),
)


@dataclass(frozen=True)
class Evidence:
    """For n drills: `signals` (n, first + second), `kinds` and `folds`.

    The kind "whole" is an honest window at full length. Those also set the gate.
    """

    signals: Floats
    kinds: NDArray[np.str_]
    folds: Ints


def gather_signals(texts: Sequence[str], classifier: Classifier, reader: Reader) -> Floats:
    """Both passes' signals for every text, by the code that serves."""
    parts = []
    for start in range(0, len(texts), _CHUNK):
        windows = [windows[0] for windows in classifier.split(texts[start : start + _CHUNK])]
        encoding = classifier.run(windows, states=True)
        readings = reader.read(windows, encoding)
        leads, _ = ask_again(readings, encoding.logits, classifier)
        parts.append(np.hstack([list(map(first_signals, readings)), second_signals(leads)]))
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
    experts = [_disguise_expert(signals[kinds == "whole"], names)]
    honest = np.sum([weight * _evenly(kinds == kind) for kind, weight in _HONEST.items()], axis=0)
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
