"""The one scoring path up to calibration, shared by fitting, evaluation and serving."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scad.arrays import Floats, Ints
from scad.classifier.model import Classifier
from scad.classifier.windows import Window
from scad.detectors.base import Detector, FirstPass
from scad.detectors.subspaces import Placement, Subspaces
from scad.errors import ScoringError
from scad.verdict import Suspect


@dataclass(frozen=True, slots=True)
class WindowScore:
    window: Window
    raw: float
    probabilities: tuple[float, ...]
    subspace: int
    log_likelihood: float
    radius: float
    residual: float
    suspects: tuple[Suspect, ...]


@dataclass(frozen=True, slots=True)
class TextScore:
    """The most suspicious window speaks for the text; the label is the first window's."""

    worst: WindowScore
    probabilities: tuple[float, ...]
    predicted: int
    tokens: int


@dataclass(frozen=True)
class Scores:
    """A row a text. Its most suspicious window speaks for it; the label is the classifier's own.

    `respelled` is the text with its spellings and disguises undone, or None if it shows none.
    """

    raw: Floats
    classes: Ints
    tokens: Ints
    probabilities: Floats
    placement: Placement
    suspects: Sequence[tuple[Suspect, ...]]
    respelled: Sequence[str | None]


@dataclass(frozen=True)
class Scorer:
    classifier: Classifier
    subspaces: Subspaces
    detector: Detector

    def score(self, texts: Sequence[str], parallel: bool = True) -> Scores:
        """Without `parallel` it all runs on the calling thread. NaN raises `ScoringError`."""
        scored = self.score_texts(texts)
        worst = [text.worst for text in scored]
        fields = ("subspace", "residual", "radius", "log_likelihood")
        return Scores(
            raw=np.array([window.raw for window in worst]),
            classes=np.array([text.predicted for text in scored], int),
            tokens=np.array([text.tokens for text in scored], int),
            probabilities=np.reshape(
                [text.probabilities for text in scored], (-1, len(self.classifier.labels))
            ),
            placement=Placement(*(np.array([getattr(w, name) for w in worst]) for name in fields)),
            suspects=[window.suspects for window in worst],
            respelled=[_respelled(t, w.suspects) for t, w in zip(texts, worst, strict=True)],
        )

    def score_windows(self, windows: Sequence[Window]) -> list[WindowScore]:
        batches = self.classifier.batches(windows)
        parts = self.classifier.across_lanes(
            lambda batch: self._score_batch([windows[index] for index in batch]), batches
        )
        by_index = {
            index: score
            for batch, part in zip(batches, parts, strict=True)
            for index, score in zip(batch, part, strict=True)
        }
        return [by_index[index] for index in range(len(windows))]

    def score_texts(self, texts: Sequence[str]) -> list[TextScore]:
        split = self.classifier.split(texts)
        scores = iter(self.score_windows([window for windows in split for window in windows]))
        return [merge([next(scores) for _ in windows]) for windows in split]

    def _score_batch(self, windows: Sequence[Window]) -> list[WindowScore]:
        encoding = self.classifier.run(windows, self.detector.needs_states)
        placement = self.subspaces.place(encoding.features)
        findings = self.detector.judge(FirstPass(windows, encoding, placement), self.classifier)
        columns = (
            windows,
            findings.scores.tolist(),
            map(tuple, encoding.probabilities.tolist()),
            placement.subspace.tolist(),
            placement.log_likelihood.tolist(),
            placement.radius.tolist(),
            placement.residual.tolist(),
            findings.suspects,
        )
        return [WindowScore(*row) for row in zip(*columns, strict=True)]


def merge(scores: Sequence[WindowScore]) -> TextScore:
    """`scores` are one text's, in order. NaN passes no threshold, so it is an error."""
    for score in scores:
        numbers = (score.raw, score.log_likelihood, score.residual, *score.probabilities)
        if not all(map(math.isfinite, numbers)):
            raise ScoringError(
                "the model gave a value that is not finite; the text was not checked"
            )
    probabilities = scores[0].probabilities
    return TextScore(
        worst=max(scores, key=lambda score: score.raw),
        probabilities=probabilities,
        predicted=probabilities.index(max(probabilities)),
        tokens=sum(len(score.window) for score in scores),
    )


def _respelled(text: str, suspects: Sequence[Suspect]) -> str | None:
    respelled = text
    for suspect in sorted(suspects, key=lambda suspect: -suspect.start):
        if suspect.kind != "swap":
            respelled = respelled[: suspect.start] + suspect.repair + respelled[suspect.end :]
    return None if respelled == text else respelled
