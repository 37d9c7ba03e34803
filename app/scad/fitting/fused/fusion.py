"""Learns how to weigh the signals, and when a second pass is worth its cost."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from scad.arrays import Bools, Floats, Ints
from scad.classifier.model import Classifier
from scad.detectors.base import FirstPass
from scad.detectors.fused.learned import Experts
from scad.detectors.fused.signals import SECOND_SIGNALS, SIGNALS, Reader, Signals, ask_again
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


_CHARACTERS = ("deepwordbug", "textbugger")
_FAMILIES = (
    _Family(
        _CHARACTERS,
        raising=("typo", "typo_threat"),
        lowering=("rank", "opinion", "foreign", "respelled_side", "repaired_margin"),
        weight=0.4,
    ),
    # A lucky edit leaves the classifier sure of the wrong label, so this one ignores its doubt.
    _Family(
        _CHARACTERS,
        raising=("typo", "typo_threat"),
        lowering=("opinion", "foreign", "respelled_side"),
        weight=0.2,
    ),
    _Family(
        SWAPS,
        raising=("swap", "swaps"),
        lowering=("rank", "opinion", "foreign", "repaired_margin"),
        weight=0.4,
    ),
    # Swaps that read naturally leave no trace but the classifier's doubt.
    _Family(SWAPS, raising=(), lowering=("rank", "foreign"), weight=0.2),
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
    reader: Reader,
    first_only: Container[str] = (),
) -> Floats:
    """Both passes' signals for every text, by the code that serves; NaN for a pass not made."""
    parts = []
    for start in range(0, len(texts), _CHUNK):
        windows = [windows[0] for windows in classifier.split(texts[start : start + _CHUNK])]
        encoding = classifier.run(windows, states=True)
        first = FirstPass(windows, encoding, subspaces.place(encoding.features))
        readings = reader.read(first)
        asked = np.flatnonzero([text not in first_only for text in texts[start : start + _CHUNK]])
        second = np.full((len(windows), len(SECOND_SIGNALS)), np.nan)
        second[asked] = ask_again(first, readings, asked, classifier)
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
    experts = [_disguise_expert(signals[kinds == "whole"], names)]
    signals, kinds = signals[kinds != "whole"], kinds[kinds != "whole"]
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
