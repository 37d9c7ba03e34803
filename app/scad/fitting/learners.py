"""Learns the detector that the user named."""

from collections.abc import Callable

from scad.classifier.model import Classifier
from scad.detectors.base import Detector, Samples
from scad.detectors.registry import DETECTORS
from scad.fitting.densities import fit_kde, fit_mle, fit_rde
from scad.fitting.fused.learn import study
from scad.fitting.honest import FOLDS, Honest, Learned

_FROM_SAMPLES: dict[str, Callable[[Samples, int], Detector]] = {
    "mle": fit_mle,
    "rde": fit_rde,
    "kde": fit_kde,
}


def learn(
    name: str, honest: Honest, classifier: Classifier, budget_tokens: int, seed: int
) -> Learned:
    if name == "fused":
        return study(honest, classifier, budget_tokens, seed).learned()
    if fit := _FROM_SAMPLES.get(name):
        by_fold = [fit(honest.samples(seed, without=fold), seed) for fold in range(FOLDS)]
        return Learned(fit(honest.samples(seed), seed), by_fold)
    stateless = DETECTORS[name]()
    return Learned(stateless, [stateless] * FOLDS)
