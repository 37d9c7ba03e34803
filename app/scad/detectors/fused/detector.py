"""Fuses the signals into one score: the log odds that the window was attacked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import ClassVar, Self

import numpy as np

from scad.arrays import Arrays, Floats
from scad.classifier.model import Classifier
from scad.detectors.base import Detector, Findings, FirstPass, Samples
from scad.detectors.fused.learned import Experts, Probe
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.reading import Reader, Reading
from scad.detectors.fused.second_pass import ask_again
from scad.detectors.fused.signals import first_signals, second_signals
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
        readings = self.reader.read(first.windows, first.encoding)
        signals = self.first_signals(first, readings)
        scores = self.screen(signals)
        suspects: list[tuple[Suspect, ...]] = [()] * len(readings)
        if asked := np.flatnonzero(scores > self.gate).tolist():
            again = [readings[index] for index in asked]
            leads, found = ask_again(again, first.encoding.logits[asked], classifier)
            scores[asked] = self.fusion(np.hstack([signals[asked], self.second_signals(leads)]))
            for index, own in zip(asked, found, strict=True):
                suspects[index] = tuple(own[:_MOST_SUSPECTS])
        return Findings(scores, suspects)

    @staticmethod
    def first_signals(first: FirstPass, readings: Sequence[Reading]) -> Floats:
        return np.array(list(map(first_signals, readings)), np.float64)

    second_signals = staticmethod(second_signals)

    def arrays(self) -> Arrays:
        parts = self.reader.lexicon, self.reader.probe, self.screen, self.fusion
        return {"margins": self.reader.margins, "gate": self.gate} | {
            f"{name}.{field.name}": getattr(part, field.name)
            for (name, kind), part in zip(_PARTS.items(), parts, strict=True)
            for field in fields(kind)
        }

    @classmethod
    def restore(cls, arrays: Arrays, samples: Callable[[], Samples]) -> Self:
        lexicon, probe, screen, fusion = (
            part(*(arrays[f"{name}.{field.name}"] for field in fields(part)))
            for name, part in _PARTS.items()
        )
        return cls(Reader(lexicon, probe, arrays["margins"]), screen, fusion, arrays["gate"])
