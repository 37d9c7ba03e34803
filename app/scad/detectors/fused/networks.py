"""The two kinds of learned function in the detector."""

from dataclasses import dataclass

import numpy as np

from scad.arrays import Floats


@dataclass(frozen=True)
class Probe:
    """One hidden layer: a unit's token states and features -> three log odds.

    They are of a misspelling, of a swap, and of a misspelling by the features alone, which holds
    for disguises whose states are like none that the fit saw. The graph applies `projection`
    (width, k) to each token, for the first k hidden units, so that only k numbers leave it.
    """

    projection: Floats
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def __call__(self, projected: Floats, features: Floats) -> Floats:
        inner = features @ self.hidden + self.hidden_bias
        inner[:, : projected.shape[1]] += projected
        return np.asarray(np.maximum(inner, 0) @ self.output + self.output_bias)


@dataclass(frozen=True)
class Experts:
    """A linear log odds for each family of attacks against honest text; their odds add up."""

    weights: Floats
    bias: Floats

    def __call__(self, signals: Floats) -> Floats:
        with np.errstate(invalid="ignore"):  # NaN passes through, to be refused with its text
            return np.asarray(np.logaddexp.reduce(signals @ self.weights + self.bias, axis=1))
