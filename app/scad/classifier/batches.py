"""Groups windows of like length under a token budget."""

from collections.abc import Sequence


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
