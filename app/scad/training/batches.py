"""Which examples each training step takes, and how they become tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from scad.arrays import Ints
from scad.classifier.batches import pad
from scad.training.examples import Example

_SORTED_BATCHES = 32  # enough to leave little padding, few enough that batches still vary
_CHUNK = 1024


@dataclass(frozen=True)
class Tokenized:
    ids: Sequence[Ints]
    classes: Ints
    padding_id: int

    @classmethod
    def of(cls, examples: Sequence[Example], tokenizer: Any, longest: int) -> Self:
        ids: list[Ints] = []
        for start in range(0, len(examples), _CHUNK):
            texts = [
                e.text.encode(errors="replace").decode() for e in examples[start : start + _CHUNK]
            ]
            encoded = tokenizer(texts, truncation=True, max_length=longest)
            ids += [np.array(row, np.int32) for row in encoded["input_ids"]]
        return cls(ids, np.array([e.label for e in examples]), tokenizer.pad_token_id or 0)

    def by_length(self, rows: Ints, size: int) -> list[Ints]:
        ordered = rows[np.argsort([len(self.ids[row]) for row in rows], kind="stable")]
        return np.split(ordered, range(size, len(ordered), size))

    def shuffled(self, size: int, epochs: int, seed: int) -> Iterator[Ints]:
        """Every example once an epoch, in batches of like length."""
        rng, pool = np.random.default_rng(seed), size * _SORTED_BATCHES
        for _ in range(epochs):
            pools = np.split(rng.permutation(len(self.ids)), range(pool, len(self.ids), pool))
            batches = [batch for rows in pools for batch in self.by_length(rows, size)]
            yield from (batches[index] for index in rng.permutation(len(batches)))

    def inputs(self, rows: Ints, device: str) -> dict[str, torch.Tensor]:
        grid, mask = pad([self.ids[row] for row in rows], self.padding_id)
        return {
            "input_ids": torch.as_tensor(grid, device=device),
            "attention_mask": torch.as_tensor(mask.astype(np.int64), device=device),
        }
