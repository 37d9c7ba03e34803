"""Learns how to weigh the signals, and when a second pass is worth its cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from scad.arrays import Bools, Floats, Ints
from scad.classifier.model import Classifier
from scad.classifier.windows import Window
from scad.detectors.fused.detector import answered, questions
from scad.detectors.fused.networks import Experts
from scad.detectors.fused.repairs import repair
from scad.detectors.fused.signals import FIRST_SIGNALS, SIGNALS, first_signals
from scad.detectors.fused.suspicion import Inspector
from scad.fitting.fused.tampering import DISGUISES, GARBLED, MISSPELLINGS, MIXED, SWAPS
from scad.fitting.fused.text_examples import FEW_SWAPS, LONG, PADDED

# The shares of honest windows that are asked again, for spellings and for swaps. At a high
# false-alarm rate they grow to `_ASKED_AN_ALARM` times the rate, to stay clear of its threshold.
_PAST_THE_GATES = np.array([0.3, 0.08])
_ASKED_AN_ALARM = 2.5
# Each kind of honest example's total weight. They outweigh the attacks, so that the loss attends to
# the honest tail.
_HONEST = {"honest": 1.5, "whole": 1.5, "typo": 1.0, "extra": 0.4, "style": 0.4, "foreign": 0.3}
_HONEST[LONG] = 0.3
_RIDGE = 0.01
_CHUNK = 64


@dataclass(frozen=True)
class _Family:
    """The attacks of one expert, and the signals that may raise or lower its odds.

    Fixed signs keep a few hundred attacks from teaching that more tampering is less suspicious.
    """

    kinds: tuple[str, ...]
    raising: tuple[str, ...]
    lowering: tuple[str, ...]
    weight: float


_FAMILIES = (
    _Family(
        MISSPELLINGS,
        raising=("typo", "typo_threat", "look_alikes"),
        lowering=("rank", "opinion", "foreign", "respelled_side", "repaired_margin"),
        weight=0.4,
    ),
    # A lucky edit leaves the classifier sure of the wrong label, so this one ignores its doubt.
    _Family(
        MISSPELLINGS,
        raising=("typo", "typo_threat", "look_alikes"),
        lowering=("opinion", "foreign", "respelled_side"),
        weight=0.2,
    ),
    # The next five count on signals that padding, foreign or not, cannot dilute.
    _Family(
        (*MISSPELLINGS, DISGUISES),
        raising=("typo_count", "respelled_shift", "typo_harm"),
        lowering=("respelled_side",),
        weight=0.4,
    ),
    _Family(
        (PADDED,),
        raising=(
            "typo_count",
            "typo_pull",
            "look_alikes",
            "passage_shift",
            "passage_turn",
            "typo_harm",
        ),
        lowering=(),
        weight=0.3,
    ),
    # For when the repair is wrong, and so shows no harm.
    _Family((*MISSPELLINGS, DISGUISES), raising=("typo_excess",), lowering=(), weight=0.2),
    _Family((GARBLED,), raising=("garbled",), lowering=("rank",), weight=0.3),
    _Family((DISGUISES,), raising=("disguise_harm", "disguise_shift"), lowering=(), weight=0.2),
    _Family(
        SWAPS,
        raising=("swap", "swap_evidence"),
        lowering=("rank", "opinion", "foreign", "repaired_margin"),
        weight=0.4,
    ),
    _Family(
        (FEW_SWAPS,),
        raising=("swap", "swap_pull"),
        lowering=("rank", "opinion", "foreign", "repaired_margin"),
        weight=0.4,
    ),
    _Family(
        (MIXED,),
        raising=("typo", "typo_threat", "swap", "swap_evidence", "tampered", "look_alikes"),
        lowering=("rank", "opinion", "foreign", "respelled_side", "repaired_margin"),
        weight=0.4,
    ),
    # Swaps that were made against another model can leave it sure, too.
    _Family(
        (*SWAPS, FEW_SWAPS),
        raising=("swap", "swap_evidence", "swap_pull"),
        lowering=("opinion", "foreign", "repaired_margin"),
        weight=0.1,
    ),
    # Swaps that read naturally leave no trace but doubt.
    _Family((*SWAPS, FEW_SWAPS), raising=(), lowering=("rank", "opinion", "foreign"), weight=0.35),
)


@dataclass(frozen=True)
class Evidence:
    """For n examples: `signals` (n, SIGNALS), `kinds` and `folds`.

    The kind "whole" is an honest window at full length. Those also set the gates.
    """

    signals: Floats
    kinds: NDArray[np.str_]
    folds: Ints


def gather_signals(texts: Sequence[str], classifier: Classifier, inspector: Inspector) -> Floats:
    """Both passes' signals for every text, by the code that serves."""

    def gather(windows: Sequence[Window]) -> Floats:
        encoding = classifier.run(windows, inspector.probe.projection, parallel=False)
        found, every = inspector.inspect(windows, encoding), np.arange(len(windows))
        repairs = [repair(found, row, inspector.lexicon) for row in range(len(windows))]
        logits = classifier.ask_again(questions(repairs), windows, encoding.logits)
        return np.column_stack([*first_signals(found), *answered(found, every, logits)])

    windows = [parts[0] for parts in classifier.split(texts)]
    chunks = [windows[start : start + _CHUNK] for start in range(0, len(windows), _CHUNK)]
    return np.concatenate(classifier.across_lanes(gather, chunks))


def fit_fusion(
    evidence: Evidence, kept: Bools, rate: float
) -> tuple[Experts, Experts, Floats, Floats]:
    """The screen, the fusion and the two gates, from the `kept` examples only."""
    signals, kinds = evidence.signals[kept], evidence.kinds[kept]
    first = signals[:, : len(FIRST_SIGNALS)]
    screen, fusion = _fit_experts(first, kinds), _fit_experts(signals, kinds)
    shares = _PAST_THE_GATES.clip(min(_ASKED_AN_ALARM * rate, 1))
    spelling_gate, swap_gate = np.quantile(screen(first[kinds == "whole"]), 1 - shares)
    return screen, fusion, spelling_gate, swap_gate


def _fit_experts(signals: Floats, kinds: NDArray[np.str_]) -> Experts:
    names, experts = SIGNALS[: signals.shape[1]], []
    honest = np.sum([weight * _evenly(kinds == kind) for kind, weight in _HONEST.items()], axis=0)
    for family in _FAMILIES:
        signs = np.array([(name in family.raising) - (name in family.lowering) for name in names])
        if signs.any() and (attacks := np.isin(kinds, family.kinds)).any():
            weights = honest + family.weight * _evenly(attacks)
            experts.append(_logistic(signals, attacks, weights, signs))
    coefficients = np.column_stack(experts)
    return Experts(coefficients[:-1], coefficients[-1])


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
