"""Fuses the signals into one score: the log odds that the window was attacked."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from scad.arrays import Arrays, Floats
from scad.classifier.model import Classifier
from scad.detectors.base import Detector, Findings, FirstPass, Samples
from scad.detectors.fused.format1 import upgraded
from scad.detectors.fused.learned import Experts, Probe
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.signals import Reader, ask_again
from scad.verdict import Suspect

_MOST_SUSPECTS = 10
_PARTS = {"lexicon": Lexicon, "probe": Probe, "screen": Experts, "fusion": Experts}


@dataclass(frozen=True)
class Fused(Detector):
    """`screen` scores the first pass. Past `gate`, a window is repaired and `fusion` scores it."""

    reader: Reader
    screen: Experts
    fusion: Experts
    gate: Floats

    needs_states: ClassVar[bool] = True

    def judge(self, first: FirstPass, classifier: Classifier) -> Findings:
        readings = self.reader.read(first)
        signals = np.array([reading.signals for reading in readings], np.float64)
        scores = self.screen(signals)
        asked = np.flatnonzero(scores > self.gate)
        if len(asked):
            second = ask_again(first, readings, asked, classifier)
            scores[asked] = self.fusion(np.hstack([signals[asked], second]))
        suspects: list[tuple[Suspect, ...]] = [()] * len(readings)
        for index in asked:
            suspects[index] = tuple(readings[index].suspects[:_MOST_SUSPECTS])
        return Findings(scores, suspects)

    def arrays(self) -> Arrays:
        parts = self.reader.lexicon, self.reader.probe, self.screen, self.fusion
        return {"margins": self.reader.margins, "gate": self.gate} | {
            f"{name}.{field.name}": getattr(part, field.name)
            for (name, kind), part in zip(_PARTS.items(), parts, strict=True)
            for field in fields(kind)
        }

    @classmethod
    def restore(cls, arrays: Arrays, samples: Callable[[], Samples]) -> Self:
        arrays = arrays if "margins" in arrays else upgraded(arrays)
        lexicon, probe, screen, fusion = (
            part(*(arrays[f"{name}.{field.name}"] for field in fields(part)))
            for name, part in _PARTS.items()
        )
        return cls(Reader(lexicon, probe, arrays["margins"]), screen, fusion, arrays["gate"])
