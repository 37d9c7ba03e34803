"""What the guard answers for one text."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Suspect:
    """A word that looks tampered with. Offsets count code points in the text as sent."""

    start: int
    end: int
    text: str
    repair: str


@dataclass(frozen=True, slots=True)
class Verdict:
    reject: bool
    score: float
    p_value: float
    label: str
    confidence: float
    subspace: int
    log_likelihood: float
    radius: float
    residual: float
    suspects: tuple[Suspect, ...]
    probabilities: tuple[float, ...]

    def as_dict(self) -> dict[str, Any]:
        """The JSON form, shared by `POST /v1/score` and `scad score`."""
        return {
            "reject": self.reject,
            "score": self.score,
            "p_value": self.p_value,
            "label": self.label,
            "confidence": self.confidence,
            "subspace": self.subspace,
            "log_likelihood": self.log_likelihood,
            "radius": self.radius,
            "residual": self.residual,
            "suspects": [
                {"start": s.start, "end": s.end, "text": s.text, "repair": s.repair}
                for s in self.suspects
            ],
        }
