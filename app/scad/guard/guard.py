"""`Guard.load(folder).score(texts)`: verdicts from a fitted artifact."""

import copy
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

from scad.artifact import canaries
from scad.artifact.store import Artifact, serving_graph
from scad.calibration import MEMORY_SHARE, texts_needed
from scad.classifier.device import cpu_limit
from scad.classifier.model import Classifier
from scad.classifier.session import choose_device
from scad.classifier.spec import Graph
from scad.errors import ArtifactError, InputError
from scad.guard.blas import one_blas_thread
from scad.guard.cache import VerdictCache
from scad.guard.inputs import as_texts
from scad.guard.verdicts import judge
from scad.scorer import Scorer
from scad.verdict import Verdict

_LEAST_TEXTS_A_LANE, _MOST_TEXTS_A_LANE = 32, 512
_CACHE_BYTES = 24 << 20


class Guard:
    """Threads may share one. With `cache`, an exact repeat gets its earlier verdict."""

    def __init__(self, artifact: Artifact, classifier: Classifier, cache: bool = True) -> None:
        self.artifact, self.classifier = artifact, classifier
        self.detector = artifact.detector
        self.calibration = artifact.calibration(classifier.graph)
        self.scorer = Scorer(classifier, artifact.subspaces, self.detector)
        self._cache = VerdictCache(_CACHE_BYTES) if cache else None

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str],
        device: str = "auto",
        threads: int | None = None,
        graph: Graph | None = None,
        cache: bool = True,
    ) -> Self:
        """Checks the files, warms up, and refuses hardware that does not reproduce the canaries."""
        chosen = choose_device(device)
        artifact = Artifact.load(Path(folder))
        manifest = artifact.manifest
        graph = graph or serving_graph(manifest.graphs, chosen)
        if graph not in manifest.graphs:
            raise ArtifactError(f"{folder} has no {graph} graph, only {', '.join(manifest.graphs)}")
        classifier = Classifier(
            artifact.folder, manifest.spec, graph, chosen, threads or cpu_limit()
        )
        classifier.warm_up()
        artifact.detector.warm_up()
        guard = cls(artifact, classifier, cache)
        if fault := guard.canary_fault():
            raise ArtifactError(
                f"the {graph} graph on this {chosen} does not reproduce the canary scores of "
                f"{folder} ({fault}), so its thresholds do not hold; run `scad calibrate` on this "
                "hardware"
            )
        return guard

    def canary_fault(self) -> str | None:
        graph = self.artifact.calibrated_as(self.classifier.graph)
        return canaries.fault(self.scorer, self.calibration, self.artifact.manifest.canaries[graph])

    def at_rate(self, rate: float) -> Self:
        """This guard with another false-alarm rate. It loads nothing."""
        texts = len(self.calibration.scores)
        if texts < texts_needed(rate):
            raise InputError(
                f"a false-alarm rate of {rate:g} needs {texts_needed(rate):,} calibration texts, "
                f"and the artifact has {texts:,}"
            )
        reserved = min(self.calibration.reserved, MEMORY_SHARE * rate)
        other = copy.copy(self)
        other.calibration = replace(self.calibration, rate=rate, reserved=reserved)
        other._cache = self._cache and VerdictCache(_CACHE_BYTES)
        return other

    def score(self, texts: Iterable[str]) -> list[Verdict]:
        """One verdict a text, in order. Raises `ScoringError` if any text cannot be checked."""
        listed = as_texts(texts)
        lanes = self.classifier.lanes
        with one_blas_thread():
            if len(listed) < lanes * _LEAST_TEXTS_A_LANE:
                return self._score(listed, parallel=True)
            # A lane takes its texts all the way, so that one tokenizes while another computes.
            size = min(-(-len(listed) // lanes), _MOST_TEXTS_A_LANE)
            chunks = [listed[start : start + size] for start in range(0, len(listed), size)]
            return list(chain.from_iterable(self.classifier.across_lanes(self.score_batch, chunks)))

    def score_batch(self, texts: Sequence[str]) -> list[Verdict]:
        """As `score`, on the calling thread alone. A server calls it from each of its lanes."""
        return self._score(texts, parallel=False)

    def _score(self, texts: Sequence[str], parallel: bool) -> list[Verdict]:
        if self._cache is None:
            return judge(self.scorer, self.calibration, texts, parallel)
        return self._cache.verdicts(
            texts, lambda new: judge(self.scorer, self.calibration, new, parallel)
        )

    def info(self) -> dict[str, Any]:
        manifest, classifier = self.artifact.manifest, self.classifier
        rates = manifest.rates[self.artifact.calibrated_as(classifier.graph)]
        return {
            "artifact": manifest.id,
            "model": manifest.model,
            "revision": manifest.revision,
            "labels": list(manifest.labels),
            "detector": manifest.detector,
            "subspaces": len(self.artifact.subspaces),
            "false_alarm_rate": self.calibration.rate,
            "calibration_texts": rates.texts,
            "measured_rates": rates.model_dump(mode="json"),
            "window_tokens": classifier.window_tokens,
            "device": classifier.device,
            "graph": classifier.graph,
            "threads": classifier.threads,
        }
