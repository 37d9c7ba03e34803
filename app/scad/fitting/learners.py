"""Learns the detector that the user named."""

from scad.classifier.model import Classifier
from scad.detectors.registry import DETECTORS
from scad.fitting.densities import DENSITIES
from scad.fitting.fused.learn import train
from scad.fitting.honest import FOLDS, Honest, Learned


def learn(
    name: str, honest: Honest, classifier: Classifier, budget_tokens: int, seed: int, rate: float
) -> Learned:
    if name == "fused":
        return train(honest, classifier, budget_tokens, seed).learned(rate)
    if fit := DENSITIES.get(name):
        by_fold = [fit(honest.samples(seed, without=fold), seed) for fold in range(FOLDS)]
        return Learned(fit(honest.samples(seed), seed), by_fold)
    stateless = DETECTORS[name]()
    return Learned(stateless, [stateless] * FOLDS)
