"""How far apart the classes lie in Z."""

import numpy as np
import torch

from scad.arrays import Floats, Ints


def separation_loss(pooled: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
    """−min d² / (d² + vᵢ + vⱼ), from −1 to 0, over the classes with two texts in the batch.

    d is the distance between two class means of Z, and v the variance within a class. The bare d²
    would fall for ever as Z is scaled, and on a batch it also rewards scatter within the classes.
    """
    points = pooled.float()
    groups = [own for label in torch.unique(classes) if len(own := points[classes == label]) > 1]
    if len(groups) < 2:
        return points.new_zeros(())
    means = torch.stack([own.mean(dim=0) for own in groups])
    variances = torch.stack([own.var(dim=0).sum() for own in groups])
    i, j = torch.triu_indices(len(groups), len(groups), 1, device=points.device)
    between = (means[i] - means[j]).square().sum(dim=1)
    return -(between / (between + variances[i] + variances[j]).clamp(min=1e-12)).min()


def fisher_ratio(pooled: Floats, classes: Ints) -> float:
    """The variance of Z between the class means over its variance within the classes."""
    means = np.zeros(pooled.shape)
    for label in np.unique(classes):
        means[classes == label] = pooled[classes == label].mean(axis=0)
    return float(means.var(axis=0).sum() / max((pooled - means).var(axis=0).sum(), 1e-12))
