"""The detectors that can be served, by their `--detector` names."""

from scad.detectors.base import Detector
from scad.detectors.confidence import Confidence
from scad.detectors.fused.detector import Fused
from scad.detectors.kde import Kde
from scad.detectors.mle import Mle
from scad.detectors.rde import Rde
from scad.detectors.scad import Likelihood, Residual

DETECTORS: dict[str, type[Detector]] = {
    "fused": Fused,
    "scad": Residual,
    "scad-likelihood": Likelihood,
    "confidence": Confidence,
    "mle": Mle,
    "rde": Rde,
    "kde": Kde,
}
