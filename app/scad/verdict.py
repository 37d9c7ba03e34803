"""What the guard answers for one text."""

from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["spelling", "disguise", "swap"]
Reason = Literal["tampered", "search"]


@dataclass(frozen=True, slots=True)
class Suspect:
    """A word that looks tampered with. Offsets count code points in the text as sent."""

    start: int
    end: int
    text: str
    repair: str
    kind: Kind


@dataclass(frozen=True, slots=True)
class Repaired:
    """A rejected text with its spellings and disguises undone, which itself passes."""

    text: str
    label: str
    confidence: float
    probabilities: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Verdict:
    """`family` is the memory's opaque name for the search that the text belongs to.

    `tokens` counts those of all its windows.
    """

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
    reason: Reason | None = None
    repaired: Repaired | None = None
    family: str | None = None
    tokens: int = 0

    def as_dict(self) -> dict[str, Any]:
        """The JSON form, shared by `POST /v1/score` and `scad score`."""
        repaired = self.repaired
        return {
            "reject": self.reject,
            "reason": self.reason,
            "score": self.score,
            "p_value": self.p_value,
            "label": self.label,
            "confidence": self.confidence,
            "subspace": self.subspace,
            "log_likelihood": self.log_likelihood,
            "radius": self.radius,
            "residual": self.residual,
            "suspects": [
                {"start": s.start, "end": s.end, "text": s.text, "repair": s.repair, "kind": s.kind}
                for s in self.suspects
            ],
            "repaired": repaired
            and {"text": repaired.text, "label": repaired.label, "confidence": repaired.confidence},
        }
