"""Decisions from SCAD's subspaces alone."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from scad.detectors.base import Detector, Findings, FirstPass


@dataclass(frozen=True)
class Residual(Detector):
    """The distance to the nearest subspace."""

    def judge(self, first: FirstPass) -> Findings:
        return Findings(first.placement.residual, [()] * len(first.windows))


@dataclass(frozen=True)
class Likelihood(Detector):
    """The paper's rule: a low likelihood within the nearest subspace."""

    def judge(self, first: FirstPass) -> Findings:
        return Findings(-first.placement.log_likelihood, [()] * len(first.windows))


def paper_threshold(dimension: int, subspaces: int, probability: float) -> tuple[float, float]:
    """The paper's equation 8 with its sign corrected: the likelihood γ and the matching radius.

    No verdict uses it: it rejects nearly all honest texts at the dimensions of real subspaces.
    """
    t = NormalDist().inv_cdf(1 - ((1 - probability) / subspaces) ** (1 / dimension) / 2)
    return float(np.exp(-dimension * (t**2 + np.log(2 * np.pi)) / 2)), float(np.sqrt(dimension) * t)
