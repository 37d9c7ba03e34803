"""What a fit and a recalibration share: a calibration, rates and canaries for each graph."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scad.artifact import canaries
from scad.artifact.manifest import Canary, Manifest, Rates
from scad.artifact.store import serving_graph, write_calibration
from scad.calibration import Calibration, Frequent, RawScores, digests, exact_digest, is_frequent
from scad.classifier.model import Classifier
from scad.classifier.spec import Device, Graph, ModelSpec
from scad.fitting.held_out import HeldOut, rescore_tail
from scad.fitting.rates import measure_rates
from scad.fitting.replay import set_memory
from scad.fitting.report import Report
from scad.fitting.texts import Texts, TrafficJob, first_rows
from scad.fitting.thresholds import calibrate
from scad.scorer import Scorer

_ROWS_FOR_REVIEW = 5
_REPLAY_SHARE = 0.5  # of the token budget


def classifiers_to_calibrate(
    folder: Path, spec: ModelSpec, graphs: Sequence[Graph], device: Device, threads: int
) -> Iterator[Classifier]:
    """Every graph that can run here, the one that serves on `device` first."""
    places: dict[Graph, Device] = {serving_graph(graphs, device): device, "fp32": device}
    if "int8" in graphs:
        places["int8"] = "cpu"
    for graph, place in places.items():
        yield Classifier(folder, spec, graph, place, threads)


class Calibrations:
    """Calibrates the serving graph, and then others by it. A `scorer` is one that will serve."""

    def __init__(
        self, job: TrafficJob, traffic: Texts, rate: float, scorer: Scorer, held_out: HeldOut
    ) -> None:
        self._traffic, self._rate = traffic, rate
        self._by_graph: dict[Graph, Calibration] = {}
        self._rates: dict[Graph, Rates] = {}
        self._canaries: dict[Graph, tuple[Canary, ...]] = {}
        rows = len(traffic.sample)
        frequent = [pair for pair in traffic.repeats() if is_frequent(pair[1], rows, rate)]
        self._frequent = [row for row, _ in frequent]
        self._shares = np.array([count / rows for _, count in frequent])

        alone = self._calibrate(scorer, held_out(np.arange(len(traffic))))
        whole = (
            traffic.sample if rows < job.max_texts else first_rows(job.traffic, job.layout, rows)
        )
        self.memory = set_memory(whole, scorer, alone, _REPLAY_SHARE * job.max_tokens)
        self.serving = self._add(scorer, alone)

    def add(self, scorer: Scorer, held_out: HeldOut) -> None:
        self._add(scorer, self._calibrate(scorer, rescore_tail(self.serving, held_out)))

    def write(self, folder: Path) -> dict[str, Any]:
        """Returns the manifest's fields that describe the files."""
        for graph, calibration in self._by_graph.items():
            write_calibration(folder, graph, calibration)
        return {
            "false_alarm_rate": self._rate,
            "calibrated_on": self._traffic.source(),
            "rates": self._rates,
            "canaries": self._canaries,
            "memory_leniency": self.memory.leniency,
            "memory_replay": self.memory.replay,
        }

    def report(self, manifest: Manifest) -> Report:
        serving = self.serving
        too_high = serving.too_high(serving.frequent.scores)
        spared = [
            (row, share)
            for row, share, high in zip(
                self._frequent, self._shares.tolist(), too_high, strict=True
            )
            if high and serving.spares(row.text)
        ]
        suspicious = [
            (self._traffic.row(place), float(serving.scores[place]))
            for place in np.argsort(-serving.scores)[:_ROWS_FOR_REVIEW]
        ]
        return Report(manifest, suspicious, spared, self.memory.refused)

    def _calibrate(self, scorer: Scorer, scores: RawScores) -> Calibration:
        class_count = len(scorer.classifier.labels)
        calibration = calibrate(scores, self._traffic.digests, class_count, self._rate)
        if not (texts := [row.text for row in self._frequent]):
            return calibration
        names = np.array([exact_digest(text) for text in texts], np.int64)
        served = calibration.normalise(scorer.score(texts))
        return replace(calibration, frequent=Frequent(names, self._shares, served))

    def _add(self, scorer: Scorer, alone: Calibration) -> Calibration:
        calibration = replace(alone, reserved=self.memory.replay.refused)
        texts, traffic = [row.text for row in self._frequent], self._traffic
        spared = np.array([calibration.spares(text) for text in texts], bool)
        rejected = self._shares[calibration.too_high(calibration.frequent.scores) & ~spared].sum()
        counts = traffic.counts * ~np.isin(traffic.digests, digests(texts))
        weights = counts / max(counts.sum(), 1) * (1 - self._shares.sum())
        graph, labels = scorer.classifier.graph, scorer.classifier.labels
        self._by_graph[graph] = calibration
        self._rates[graph] = measure_rates(calibration, labels, weights, rejected)
        self._canaries[graph] = canaries.record(scorer, calibration)
        return calibration
