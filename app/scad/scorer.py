"""Texts -> raw scores: the one path that fitting, evaluation and serving share.

It runs the first pass, lets the detector judge it, and runs the second pass that it plans.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from scad.arrays import Floats, Ints
from scad.classifier.model import Classifier
from scad.classifier.windows import Window
from scad.detectors.base import Detector, FirstPass, SecondPass
from scad.detectors.subspaces import Placement, Subspaces
from scad.errors import ScoringError
from scad.text.edits import Edit, apply_edits
from scad.verdict import Suspect

_MOST_SUSPECTS = 10
_MOST_RESPELLED_CHARACTERS = 2_000  # past this it is no slip, and scoring it again is dear
# The detector's cost for each call is shared by this many of the model's batches.
_BATCHES_JUDGED_TOGETHER = 8


@dataclass(frozen=True)
class Scores:
    """A row a text. Its most suspicious window speaks for it; the label is the classifier's own.

    `respelled` is the text with its spellings and disguises undone, or None if it shows none or
    too many.
    """

    raw: Floats
    classes: Ints
    tokens: Ints
    probabilities: Floats
    placement: Placement
    suspects: Sequence[tuple[Suspect, ...]]
    respelled: Sequence[str | None]


@dataclass(frozen=True)
class _Judged:
    """A row a window. `numbers` are the raw score, the placement and the probabilities."""

    numbers: Floats
    suspects: Sequence[tuple[Suspect, ...]]


@dataclass(frozen=True)
class Scorer:
    classifier: Classifier
    subspaces: Subspaces
    detector: Detector

    def score(self, texts: Sequence[str], parallel: bool = True) -> Scores:
        """Without `parallel` it all runs on the calling thread. NaN raises `ScoringError`."""
        split = self.classifier.split(texts)
        windows = list(chain.from_iterable(split))
        lengths = np.fromiter(map(len, windows), np.int64, len(windows))
        groups = self.classifier.shares(lengths, _BATCHES_JUDGED_TOGETHER, parallel)
        parts = self.classifier.across_lanes(
            lambda group: self._judge(windows[group]), groups, parallel
        )
        nothing = np.empty((0, 5 + len(self.classifier.labels)))
        numbers = np.concatenate([nothing, *(part.numbers for part in parts)])
        if not np.isfinite(numbers).all():  # NaN passes no threshold
            raise ScoringError("the model gave a value that is not finite; a text was not checked")
        suspects = list(chain.from_iterable(part.suspects for part in parts))

        counts = np.fromiter(map(len, split), np.int64, len(split))
        firsts, owners = counts.cumsum() - counts, np.repeat(np.arange(len(texts)), counts)
        worst = np.lexsort((-numbers[:, 0], owners))[firsts]
        raw, subspace, *measures = numbers[worst, :5].T
        probabilities = numbers[firsts, 5:]
        return Scores(
            raw=raw,
            classes=probabilities.argmax(axis=1),
            tokens=np.bincount(owners, lengths, len(texts)).astype(np.int64),
            probabilities=probabilities,
            placement=Placement(subspace.astype(np.int64), *measures),
            suspects=[suspects[window][:_MOST_SUSPECTS] for window in worst.tolist()],
            respelled=[
                _respelled(own[0].source, suspects[first : first + len(own)])
                for own, first in zip(split, firsts.tolist(), strict=True)
            ],
        )

    def _judge(self, windows: Sequence[Window]) -> _Judged:
        encoding = self.classifier.run(windows, self.detector.state_projection, parallel=False)
        placed = self.subspaces.place(encoding.features)
        findings = self.detector.judge(FirstPass(windows, encoding, placed))
        if isinstance(findings, SecondPass):
            logits = self.classifier.ask_again(findings.texts, windows, encoding.logits)
            findings = findings.finish(logits)
        measures = placed.subspace, placed.residual, placed.radius, placed.log_likelihood
        numbers = np.column_stack([findings.scores, *measures, encoding.probabilities])
        return _Judged(numbers, findings.suspects)


def _respelled(text: str, by_window: Sequence[tuple[Suspect, ...]]) -> str | None:
    if not any(by_window):
        return None
    edits: list[Edit] = []
    found = (suspect for own in by_window for suspect in own if suspect.kind != "swap")
    for edit in sorted(Edit(suspect.start, suspect.end, suspect.repair) for suspect in found):
        if not edits or edit.start >= edits[-1].end:  # windows overlap
            edits.append(edit)
    edited = sum(edit.end - edit.start for edit in edits)
    return apply_edits(text, edits) if 0 < edited <= _MOST_RESPELLED_CHARACTERS else None
