"""The two kinds of learned function in the detector."""

from dataclasses import dataclass

import numpy as np

from scad.arrays import Floats


@dataclass(frozen=True)
class Probe:
    """One hidden layer: a word's row -> the log odds of a misspelling and of a swap."""

    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def __call__(self, rows: Floats) -> Floats:
        inner = np.maximum(rows @ self.hidden + self.hidden_bias, 0)
        return np.asarray(inner @ self.output + self.output_bias)


@dataclass(frozen=True)
class Experts:
    """A linear log odds for each family of attacks against honest text; their odds add up."""

    weights: Floats
    bias: Floats

    def __call__(self, signals: Floats) -> Floats:
        with np.errstate(invalid="ignore"):  # NaN passes through, to be refused with its text
            return np.asarray(np.logaddexp.reduce(signals @ self.weights + self.bias, axis=1))
