"""Groups windows of like length under a token budget, and pads them."""

from collections.abc import Sequence

import numpy as np

from scad.arrays import Bools, Ints


def plan_batches(lengths: Sequence[int], budget: int, padded: bool) -> list[list[int]]:
    """Indices into `lengths`. A padded batch costs its size times its longest window.

    A window longer than the budget gets a batch to itself.
    """
    batches: list[list[int]] = []
    tokens = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        tokens += lengths[index]
        if batches and ((len(batches[-1]) + 1) * lengths[index] if padded else tokens) <= budget:
            batches[-1].append(index)
        else:
            batches.append([index])
            tokens = lengths[index]
    return batches


def pad(batch: Sequence[Ints], padding_id: int) -> tuple[Ints, Bools]:
    """The token ids as a grid (n, longest), and which of its cells hold a token."""
    lengths = np.array([len(ids) for ids in batch])
    mask = np.arange(lengths.max()) < lengths[:, None]
    grid = np.full(mask.shape, padding_id, np.int64)
    grid[mask] = np.concatenate(batch)
    return grid, mask
