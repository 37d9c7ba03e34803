"""What a detector is given, what it answers, and how it is stored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from scad.arrays import Arrays, Floats, Ints
from scad.classifier.model import Encoding
from scad.classifier.windows import Window
from scad.detectors.subspaces import Placement
from scad.verdict import Suspect


@dataclass(frozen=True)
class Samples:
    """Honest `features` (n, D), their Z, and the `classes` (n,) that the classifier gave them."""

    features: Floats
    pooled: Floats
    classes: Ints


@dataclass(frozen=True)
class FirstPass:
    """What one forward pass tells of n windows."""

    windows: Sequence[Window]
    encoding: Encoding
    placement: Placement


@dataclass(frozen=True)
class Findings:
    """For each window a score, higher when more suspicious, and the words that look tampered."""

    scores: Floats
    suspects: Sequence[tuple[Suspect, ...]]


@dataclass(frozen=True)
class SecondPass:
    """`texts` to ask the classifier about, and what to make of their logits."""

    texts: Sequence[str]
    finish: Callable[[Floats], Findings]


@dataclass(frozen=True)
class Detector(ABC):
    """A window's findings must not depend on the other windows in its batch."""

    @property
    def state_projection(self) -> Floats | None:
        """With one (width, k), the first pass also gives each token's states times it."""
        return None

    def warm_up(self) -> None:
        """Does before the first request what would slow it."""
        return

    @abstractmethod
    def judge(self, first: FirstPass) -> Findings | SecondPass: ...

    def arrays(self) -> Arrays:
        """The detector's part of the artifact. By default each field is one array."""
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def restore(cls, arrays: Arrays, samples: Callable[[], Samples]) -> Self:
        """The inverse of `arrays`. `samples` reads the artifact's FAISS indexes."""
        return cls(**arrays)


@dataclass(frozen=True)
class FeatureDetector(Detector):
    """A detector that reads only the logits, the feature and Z."""

    @abstractmethod
    def score(self, encoding: Encoding) -> Floats: ...

    def judge(self, first: FirstPass) -> Findings:
        return Findings(self.score(first.encoding), [()] * len(first.windows))
