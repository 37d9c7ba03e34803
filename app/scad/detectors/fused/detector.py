"""Fuses the signals into one score: the log odds that the window was attacked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from scad.arrays import Arrays, Floats, Ints
from scad.detectors.base import Detector, Findings, FirstPass, Samples, SecondPass
from scad.detectors.confidence import margins
from scad.detectors.fused.lexicon import Lexicon
from scad.detectors.fused.networks import Experts, Probe
from scad.detectors.fused.repairs import Repairs, repair
from scad.detectors.fused.signals import SecondSignals, first_signals, second_signals
from scad.detectors.fused.suspicion import Inspector, Suspicion
from scad.verdict import Suspect

_PARTS = {"lexicon": Lexicon, "probe": Probe, "screen": Experts, "fusion": Experts}


@dataclass(frozen=True)
class Fused(Detector):
    """`screen` scores the first pass, and `fusion` the windows that are repaired and asked again.

    Past `swap_gate` all repairs are tried. Likely misspellings are rarer, and are tried past the
    lower `spelling_gate`; disguises, which only the second pass can judge, in any case.
    """

    inspector: Inspector
    screen: Experts
    fusion: Experts
    spelling_gate: Floats
    swap_gate: Floats

    @property
    def state_projection(self) -> Floats:
        return self.inspector.probe.projection

    def warm_up(self) -> None:
        self.inspector.warm_up()

    def judge(self, first: FirstPass) -> SecondPass:
        found = self.inspector.inspect(first.windows, first.encoding)
        signals = np.column_stack(first_signals(found))
        scores = self.screen(signals)
        swaps_too, lexicon = scores > self.swap_gate, self.inspector.lexicon
        likely = found.respelled & (np.maximum(found.typos, found.threats) > 0)
        misspelled = found.units.any_in_window(likely) & (scores > self.spelling_gate)
        disguised = found.units.any_in_window(found.units.records["disguise"] > 0)
        disguised |= found.junk.evidence > 0
        respelled = (misspelled | disguised) & ~found.settled
        asked = np.flatnonzero(swaps_too | respelled | found.hollow)
        repairs = [repair(found, row, lexicon, swaps_too[row]) for row in asked.tolist()]

        def finish(logits: Floats) -> Findings:
            suspects: list[tuple[Suspect, ...]] = [()] * len(scores)
            if repairs:
                later = answered(found, asked, logits)
                scores[asked] = self.fusion(np.column_stack([signals[asked], *later]))
            for row, own in zip(asked.tolist(), repairs, strict=True):
                suspects[row] = own.suspects
            return Findings(scores, suspects)

        return SecondPass(questions(repairs), finish)

    def arrays(self) -> Arrays:
        parts = self.inspector.lexicon, self.inspector.probe, self.screen, self.fusion
        gates = np.array([self.spelling_gate, self.swap_gate])
        return {"margins": self.inspector.margins, "gates": gates} | {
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
        return cls(Inspector(lexicon, probe, arrays["margins"]), screen, fusion, *arrays["gates"])


def questions(repairs: Sequence[Repairs]) -> list[str]:
    return [question for own in repairs for question in own.questions]


def answered(found: Suspicion, asked: Ints, logits: Floats) -> SecondSignals:
    """The second pass's signals, from the logits of the `asked` windows' questions."""
    classes = np.repeat(found.classes[asked], len(logits) // len(asked))
    return second_signals(found, asked, margins(logits, classes).reshape(len(asked), -1))
