"""`Guard.load(folder).score(texts)`: verdicts from a fitted artifact."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

from scad.artifact import canaries
from scad.artifact.store import Artifact, serving_graph
from scad.calibration import digest
from scad.classifier.device import cpu_limit
from scad.classifier.model import Classifier
from scad.classifier.session import choose_device
from scad.classifier.spec import Graph
from scad.classifier.windows import Window
from scad.errors import ArtifactError
from scad.scorer import Scorer, TextScore, WindowScore, merge
from scad.verdict import Repaired, Verdict

_TEXTS_AT_ONCE = 1024


class Guard:
    """Threads may share one.

    `score` is `split`, `score_windows` and `combine` in turn; a server schedules them itself.
    """

    def __init__(self, artifact: Artifact, classifier: Classifier) -> None:
        self.artifact, self.classifier = artifact, classifier
        self.detector = artifact.detector()
        self.calibration = artifact.calibration(classifier.graph)
        self.scorer = Scorer(classifier, artifact.subspaces, self.detector)

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str],
        device: str = "auto",
        threads: int | None = None,
        graph: Graph | None = None,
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
        guard = cls(artifact, classifier)
        if not guard.reproduces_canaries():
            raise ArtifactError(
                f"the {graph} graph on this {chosen} does not reproduce the canary scores of "
                f"{folder}, so its thresholds do not hold; run `scad calibrate` on this hardware"
            )
        return guard

    def reproduces_canaries(self) -> bool:
        expected = self.artifact.manifest.canaries[
            self.artifact.calibrated_as(self.classifier.graph)
        ]
        return canaries.reproduces(self.scorer, self.calibration, expected)

    def score(self, texts: Iterable[str]) -> list[Verdict]:
        """One verdict a text, in order. Raises `ScoringError` if any text cannot be checked."""
        if isinstance(texts, str):
            raise TypeError("score takes a list of texts, not one string")
        verdicts: list[Verdict] = []
        remaining = iter(texts)
        while chunk := list(islice(remaining, _TEXTS_AT_ONCE)):
            verdicts += self._judge(chunk, parallel=True)
        return verdicts

    def score_batch(self, texts: Sequence[str]) -> list[Verdict]:
        """As `score`, on the calling thread alone. A server calls it from each of its lanes."""
        return self._judge(texts, parallel=False)

    def _judge(self, texts: Sequence[str], parallel: bool) -> list[Verdict]:
        verdicts = list(map(self._verdict, self.scorer.score_texts(texts)))
        rejected = [row for row, verdict in enumerate(verdicts) if verdict.reject]
        respelled = self.scorer.score([texts[row] for row in rejected], parallel).respelled
        for row, text in zip(rejected, respelled, strict=True):
            if text and not (again := self._verdict(self.scorer.score_texts([text])[0])).reject:
                repaired = Repaired(text, again.label, again.confidence, again.probabilities)
                verdicts[row] = replace(verdicts[row], repaired=repaired)
        return verdicts

    def split(self, texts: Sequence[str]) -> list[list[Window]]:
        return self.classifier.split(texts)

    def score_windows(self, windows: Sequence[Window]) -> list[WindowScore]:
        return self.scorer.score_windows(windows)

    def combine(self, scores: Sequence[WindowScore]) -> Verdict:
        """`scores` are those of one text's windows, in order."""
        return self._verdict(merge(scores))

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
            "false_alarm_rate": manifest.false_alarm_rate,
            "calibration_texts": rates.texts,
            "measured_rates": rates.model_dump(mode="json"),
            "window_tokens": classifier.window_tokens,
            "device": classifier.device,
            "graph": classifier.graph,
            "threads": classifier.threads,
        }

    def _verdict(self, scored: TextScore) -> Verdict:
        worst, manifest = scored.worst, self.artifact.manifest
        score = self.calibration.score(worst.raw, scored.predicted, scored.tokens)
        p_value = self.calibration.p_value(score, digest(worst.window.source))
        return Verdict(
            reject=p_value <= manifest.false_alarm_rate,
            reason="tampered" if p_value <= manifest.false_alarm_rate else None,
            score=score,
            p_value=p_value,
            label=manifest.labels[scored.predicted],
            confidence=scored.probabilities[scored.predicted],
            subspace=worst.subspace,
            log_likelihood=worst.log_likelihood,
            radius=worst.radius,
            residual=worst.residual,
            suspects=worst.suspects,
            probabilities=scored.probabilities,
        )
