"""What each dense layer reads on the user's texts."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from scad.arrays import Floats, Ints
from scad.classifier.batches import pad, plan_batches
from scad.classifier.device import has_bf16

_BATCH_TOKENS = 1024


@dataclass(frozen=True)
class Channels:
    mean: Floats
    reach: Floats  # each channel's largest distance from its mean
    covariance: Floats


def measure_channels(
    model: Any, modules: Sequence[Any], sample: Sequence[Ints]
) -> dict[Any, Channels]:
    """`sample` holds texts' token ids. Statistics need few digits, so bfloat16 will do."""
    moments = {module: _Moments(module.in_features) for module in modules}

    def observe(module: Any, arguments: tuple[torch.Tensor]) -> None:
        moments[module].add(arguments[0][mask].float().numpy())

    with ExitStack() as hooks, torch.no_grad(), torch.autocast("cpu", enabled=has_bf16()):
        for module in modules:
            hooks.enter_context(module.register_forward_pre_hook(observe))
        for batch in plan_batches([len(ids) for ids in sample], _BATCH_TOKENS, padded=True):
            padded = pad([sample[index] for index in batch], model.config.pad_token_id or 0)
            grid, mask = map(torch.from_numpy, padded)
            model(input_ids=grid, attention_mask=mask.long())
    return {module: moments.pop(module).channels() for module in modules}


class _Moments:
    """Sums are taken about the first batch's mean, so that a large mean cancels no digits."""

    def __init__(self, width: int) -> None:
        self._count = 0
        self._origin, self._total, self._low, self._high = np.zeros((4, width), np.float32)
        self._products = torch.zeros(width, width)

    def add(self, rows: Floats) -> None:
        if not self._count:
            self._origin = rows.mean(axis=0)
        rows = rows - self._origin
        self._count += len(rows)
        self._total += rows.sum(axis=0)
        self._low = np.minimum(self._low, rows.min(axis=0))
        self._high = np.maximum(self._high, rows.max(axis=0))
        self._products.addmm_(torch.from_numpy(rows).T, torch.from_numpy(rows))

    def channels(self) -> Channels:
        mean = self._total / self._count
        reach = np.maximum(self._high - mean, mean - self._low) + 1e-3
        products = self._products.numpy()
        return Channels(mean + self._origin, reach, products / self._count - np.outer(mean, mean))
