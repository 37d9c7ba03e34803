"""Adversary detection with data and model uncertainty (Yin et al. 2022)."""

import random
from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import softmax

from scad.arrays import Floats
from scad.attacks.goals import Logits, Remembered
from scad.evaluation.baselines.torch_classifier import TorchClassifier

_MASKED_COPIES = 100
_MASKED_SHARE = 0.1
_DROPOUT_COPIES = 10
_DROPOUT_PASSES = 10
_DROPOUT_RATE = 0.2


class Addmu:
    """Minus the summed logs of two uncertainties' p-values among honest texts."""

    def __init__(
        self, logits: Logits, checkpoint: TorchClassifier, honest: Sequence[str], seed: int
    ) -> None:
        self._logits, self._checkpoint, self._seed = logits, checkpoint, seed
        self._honest = np.array([self.uncertainties(text) for text in honest])

    def __call__(self, texts: Sequence[str]) -> Floats:
        own = np.array([self.uncertainties(text) for text in texts])
        as_high = (self._honest[None] >= own[:, None]).sum(axis=1)
        return np.asarray(-np.log((as_high + 1) / (len(self._honest) + 1)).sum(axis=1))

    def uncertainties(self, text: str) -> tuple[float, float]:
        """Of the predicted class's probability: its loss under masking, variance under dropout."""
        rng = random.Random(f"{self._seed} {text}".encode(errors="replace"))
        copies = [self._masked(text, rng) for _ in range(_MASKED_COPIES)]
        logits = Remembered(self._logits)([text, *copies]).astype(np.float64)
        predicted = int(logits[0].argmax())
        data = 1 - softmax(logits[1:], axis=1)[:, predicted].mean()

        torch.manual_seed(rng.getrandbits(32))
        with torch.no_grad(), self._checkpoint.dropout(_DROPOUT_RATE):
            passes = [
                self._checkpoint.logits(copies[:_DROPOUT_COPIES]) for _ in range(_DROPOUT_PASSES)
            ]
        model = torch.stack(passes).double().softmax(dim=2)[:, :, predicted].var(dim=0).mean()
        return float(data), float(model)

    def _masked(self, text: str, rng: random.Random) -> str:
        words, tokenizer = text.split(), self._checkpoint.tokenizer
        count = min(len(words), max(1, round(_MASKED_SHARE * len(words))))
        for place in rng.sample(range(len(words)), count):
            words[place] = tokenizer.mask_token or tokenizer.unk_token
        return " ".join(words)
