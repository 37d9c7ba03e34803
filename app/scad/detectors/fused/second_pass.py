"""Asks the classifier again, with the suspect words repaired."""

from collections.abc import Sequence

import numpy as np

from scad.arrays import Floats
from scad.classifier.model import Classifier
from scad.classifier.windows import Window
from scad.detectors.confidence import margins
from scad.detectors.fused.reading import Reading
from scad.verdict import Suspect


def ask_again(
    readings: Sequence[Reading], first_logits: Floats, classifier: Classifier
) -> tuple[Floats, list[list[Suspect]]]:
    """The first label's lead (n, 2) when respelled and when fully repaired; and the suspects."""
    repairs = [reading.repairs() for reading in readings]
    cells: dict[str, list[tuple[int, int]]] = {}
    for row, reading in enumerate(readings):
        for column, suspects in enumerate(repairs[row]):
            if suspects:
                cells.setdefault(_repaired(reading.window, suspects), []).append((row, column))
    logits = np.repeat(first_logits[:, None], 2, axis=1)
    for wanting, answer in zip(cells.values(), classifier.logits(list(cells)), strict=True):
        for cell in wanting:
            logits[cell] = answer
    classes = first_logits.argmax(axis=1)
    leads = np.column_stack([margins(logits[:, column], classes) for column in (0, 1)])
    return leads, [suspects for _, suspects in repairs]


def _repaired(window: Window, suspects: Sequence[Suspect]) -> str:
    parts: list[str] = []
    done = window.start
    for suspect in sorted(suspects, key=lambda suspect: suspect.start):
        parts += window.source[done : suspect.start], suspect.repair
        done = suspect.end
    return "".join([*parts, window.source[done : window.end]])
