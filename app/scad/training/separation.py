"""How far apart the classes lie in Z."""

import numpy as np
import torch

from scad.arrays import Floats, Ints


def separation_loss(pooled: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
    """−min ‖μᵢ − μⱼ‖² over the classes that the batch holds, from −4 to 0.

    The means are those of Z at unit length: on Z itself, scaling would lower the loss for ever.
    """
    present, members = torch.unique(classes, return_inverse=True)
    if len(present) < 2:
        return pooled.new_zeros((), dtype=torch.float32)
    directions = torch.nn.functional.normalize(pooled.float(), dim=1)
    shares = torch.nn.functional.one_hot(members).T.float()
    means = shares / shares.sum(dim=1, keepdim=True) @ directions
    return -torch.pdist(means).square().min()


def fisher_ratio(pooled: Floats, classes: Ints) -> float:
    """The variance of Z between the class means over its variance within the classes."""
    means = np.zeros(pooled.shape)
    for label in np.unique(classes):
        means[classes == label] = pooled[classes == label].mean(axis=0)
    return float(means.var(axis=0).sum() / max((pooled - means).var(axis=0).sum(), 1e-12))
