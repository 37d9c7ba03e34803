"""What a fit and a recalibration share: a calibration, rates and canaries for each graph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from scad.artifact import canaries
from scad.artifact.manifest import Canary, Rates
from scad.artifact.store import write_calibration
from scad.calibration import Calibration
from scad.classifier.model import Classifier
from scad.classifier.spec import Device, Graph, ModelSpec
from scad.fitting.texts import Texts
from scad.fitting.thresholds import Scores, calibrate, measure_rates
from scad.scorer import Scorer

_ROWS_FOR_REVIEW = 5


@dataclass(frozen=True)
class SuspiciousRow:
    line: int
    score: float
    text: str


def classifiers_to_calibrate(
    folder: Path, spec: ModelSpec, graphs: Sequence[Graph], device: Device, threads: int
) -> Iterator[Classifier]:
    """Every graph that can run here, the one that serves on `device` first."""
    pairs: list[tuple[Graph, Device]] = [("fp16", "cuda")] if device == "cuda" else []
    if "int8" in graphs:
        pairs.append(("int8", "cpu"))
    for graph, place in (*pairs, ("fp32", device)):
        yield Classifier(folder, spec, graph, place, threads)


class Calibrations:
    """Writes each graph's calibration to `folder`, and keeps what the manifest says of it.

    `known` is the traffic that was left out because the detector was fitted on it.
    """

    def __init__(self, folder: Path, traffic: Texts, known: Texts, rate: float) -> None:
        self._folder, self._traffic, self._rate = folder, traffic, rate
        self._known = known.where(known.frequent)
        self.rates: dict[Graph, Rates] = {}
        self.canaries: dict[Graph, tuple[Canary, ...]] = {}
        self.suspicious: list[SuspiciousRow] = []

    def add(self, scorer: Scorer, scores: Scores) -> Calibration:
        """`scorer` is the one that will serve; `scores` are the traffic's, out of sample."""
        graph, labels = scorer.classifier.graph, scorer.classifier.labels
        calibration = calibrate(scores, self._traffic, len(labels), self._rate)
        known = scorer.score_texts(self._known.texts)
        calibration = replace(
            calibration,
            known_digests=self._known.digests,
            known_counts=self._known.counts,
            known_scores=np.array(
                [calibration.score(t.worst.raw, t.predicted, t.tokens) for t in known]
            ),
        )
        write_calibration(self._folder, graph, calibration)
        if not self.rates:
            normal = calibration.normalise(scores.raw, scores.classes, scores.tokens)
            self.suspicious = [
                SuspiciousRow(int(self._traffic.lines[i]), float(normal[i]), self._traffic.texts[i])
                for i in np.argsort(-normal)[:_ROWS_FOR_REVIEW]
            ]
        self.rates[graph] = measure_rates(calibration, labels, self._rate)
        self.canaries[graph] = canaries.sing(scorer, calibration)
        return calibration
