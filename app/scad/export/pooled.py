"""Z: what a classifier's last dense layer reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from scad.errors import InputError


@contextmanager
def tap_pooled(model: Any) -> Iterator[list[torch.Tensor]]:
    """Yields a list to which each forward pass appends its Z, (n, width).

    In BERT, RoBERTa and DistilBERT that is the output of the dense layer after the first token.
    """
    heads = [
        module
        for module in model.modules()
        if isinstance(module, torch.nn.Linear) and module.out_features == model.config.num_labels
    ]
    if not heads:
        raise InputError(f"this {model.config.model_type} model has no linear classification head")
    seen: list[torch.Tensor] = []
    with heads[-1].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        yield seen
