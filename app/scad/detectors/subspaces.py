"""SCAD's model of honest features: a union of Gaussian subspaces."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from scad.arrays import Arrays, Floats, Ints


@dataclass(frozen=True)
class Subspace:
    """The paper's (P, m, Σ): `basis` (D, d), `mean` (D,), and Σ's diagonal in that basis (d,)."""

    basis: Floats
    mean: Floats
    variances: Floats


@dataclass(frozen=True)
class Placement:
    """Where each of n points lies, relative to its nearest subspace. All have shape (n,)."""

    subspace: Ints
    residual: Floats
    radius: Floats
    log_likelihood: Floats


@dataclass(frozen=True)
class Subspaces:
    members: tuple[Subspace, ...]

    def __len__(self) -> int:
        return len(self.members)

    def place(self, features: Floats) -> Placement:
        """`features` is (n, D). With z = Λ^(−½) Pᵀ(x − m) in the subspace of least residual:

        residual = ‖(I − PPᵀ)(x − m)‖, radius = ‖z‖, log-likelihood = −½(‖z‖² + Σ log λ + d log 2π)
        """
        squared_residuals = np.empty((len(self), len(features)))
        squared_radii = np.empty_like(squared_residuals)
        for index, member in enumerate(self.members):
            centred = features - member.mean
            along = np.square(centred @ member.basis, dtype=np.float64)
            squared_residuals[index] = np.square(centred, dtype=np.float64).sum(1) - along.sum(1)
            squared_radii[index] = along @ (1 / member.variances)
        nearest = squared_residuals.argmin(axis=0)
        chosen = nearest, np.arange(len(features))
        return Placement(
            subspace=nearest,
            residual=np.sqrt(np.maximum(squared_residuals[chosen], 0)),
            radius=np.sqrt(squared_radii[chosen]),
            log_likelihood=-0.5 * (squared_radii[chosen] + self._log_normalisers[nearest]),
        )

    @cached_property
    def _log_normalisers(self) -> Floats:
        return np.array(
            [np.log(2 * np.pi * m.variances, dtype=np.float64).sum() for m in self.members]
        )

    def arrays(self) -> Arrays:
        return {
            f"{name}_{index}": array
            for index, member in enumerate(self.members)
            for name, array in (
                ("P", member.basis),
                ("m", member.mean),
                ("Sigma", member.variances),
            )
        }

    @classmethod
    def restore(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(
            tuple(
                Subspace(arrays[f"P_{index}"], arrays[f"m_{index}"], arrays[f"Sigma_{index}"])
                for index in range(len(arrays) // 3)
            )
        )
