"""Detection by universal adversarial perturbations (Gao et al. 2023)."""

from collections.abc import Sequence

import numpy as np
import torch

from scad.arrays import Floats
from scad.evaluation.baselines.torch_classifier import TorchClassifier

_STEPS = 20
_BATCH_TEXTS = 16
_NORM = 0.2
_STEP_SIZE = 0.05
_WEIGHTS = (0.25, 0.5, 1.0, 1.5, 2.0, 3.0)
_HONEST_FLIPS = 0.1
_WEIGHT_TEXTS = 100


class Uapad:
    """The other classes' probability once the predicted class's universal perturbation is added.

    The published rule, that the label changes, is this score's threshold at one half.
    """

    def __init__(self, checkpoint: TorchClassifier, honest: Sequence[str], seed: int) -> None:
        self._checkpoint = checkpoint
        self._rng = np.random.default_rng(seed)
        probabilities = self._probabilities(honest)
        classes = probabilities.argmax(dim=1)
        learned = torch.stack(
            [
                self._learn([t for t, c in zip(honest, classes, strict=True) if c == label], label)
                for label in range(probabilities.shape[1])
            ]
        )
        # As strong as it can be while few honest texts change their label.
        texts, classes = honest[:_WEIGHT_TEXTS], classes[:_WEIGHT_TEXTS]
        self.shifts = _WEIGHTS[0] * learned
        for weight in _WEIGHTS[1:]:
            moved = self._probabilities(texts, weight * learned[classes]).argmax(dim=1)
            if (moved != classes).float().mean() > _HONEST_FLIPS:
                break
            self.shifts = weight * learned

    def __call__(self, texts: Sequence[str]) -> Floats:
        classes = self._probabilities(texts).argmax(dim=1)
        after = self._probabilities(texts, self.shifts[classes])
        return (1 - after[torch.arange(len(texts)), classes]).numpy()

    def _learn(self, texts: Sequence[str], label: int) -> torch.Tensor:
        """Projected gradient ascent on the loss of one class's texts."""
        shift = torch.zeros(self._checkpoint.model.get_input_embeddings().embedding_dim)
        for step in range(_STEPS if texts else 0):
            batch = [texts[row] for row in self._rng.integers(len(texts), size=_BATCH_TEXTS)]
            shift.requires_grad_()
            logits = self._checkpoint.logits(batch, shift.expand(len(batch), -1))
            (gradient,) = torch.autograd.grad(-logits.log_softmax(dim=1)[:, label].mean(), shift)
            size = _STEP_SIZE * (1 - step / _STEPS)
            shift = shift.detach() + size * gradient / gradient.norm().clamp(min=1e-12)
            shift = shift * (_NORM / shift.norm()).clamp(max=1)
        return shift

    @torch.no_grad()
    def _probabilities(
        self, texts: Sequence[str], shifts: torch.Tensor | None = None
    ) -> torch.Tensor:
        order = torch.tensor([len(text) for text in texts]).argsort()
        logits = [
            self._checkpoint.logits(
                [texts[row] for row in rows.tolist()], None if shifts is None else shifts[rows]
            )
            for rows in torch.split(order, _BATCH_TEXTS)
        ]
        return torch.cat(logits)[order.argsort()].double().softmax(dim=1)
