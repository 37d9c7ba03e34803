"""The fast gradient sign method on the input embeddings (Goodfellow et al. 2015).

It yields no text, so it tests only the detectors that read logits and features.
"""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch

from scad.attacks.targets import Target
from scad.classifier.batches import plan_batches
from scad.classifier.model import Classifier, Encoding
from scad.errors import InputError
from scad.evaluation.baselines.catalog import Baselines
from scad.evaluation.baselines.torch_classifier import TorchClassifier
from scad.evaluation.metrics import measure
from scad.export.pooled import tap_pooled
from scad.progress import bar

_BATCH_TOKENS = 1024
_COMPARED_TEXTS = 32
_MOST_PROBABILITY_ERROR = 0.05


def evaluate_fgsm(
    baselines: Baselines, targets: Sequence[Target], epsilons: Sequence[float], names: Sequence[str]
) -> list[dict[str, Any]]:
    """For each ε, the detectors' figures on the steps that flip a right answer.

    The honest texts go through PyTorch too, so that no detector can tell the two sets apart by
    the served graph's rounding.
    """
    checkpoint, classifier = baselines.checkpoint, baselines.guard.classifier
    detectors = {name: baselines.one_pass(name) for name in names}
    texts = [target.text for target in targets]
    lengths = [len(windows[0]) for windows in classifier.split(texts)]
    batches, parts = plan_batches(lengths, _BATCH_TOKENS, padded=True), []
    _require_same_model(checkpoint, classifier, texts[:_COMPARED_TEXTS])
    with bar(len(texts), "fgsm") as progress:
        for batch in batches:
            parts.append(perturb(checkpoint, [texts[row] for row in batch], epsilons))
            progress.update(len(batch))
    honest, *moved = map(Encoding.joined, zip(*parts, strict=True))
    labels = [targets[row].label for batch in batches for row in batch]
    right = np.array([a in (None, b) for a, b in zip(labels, honest.classes, strict=True)])
    usual = {name: score(honest) for name, score in detectors.items()}

    results = []
    for epsilon, encoding in zip(epsilons, moved, strict=True):
        flipped = right & (encoding.classes != honest.classes)
        figures = {
            name: asdict(measure(usual[name], score(encoding)[flipped], baselines.seed))
            for name, score in detectors.items()
            if flipped.any()
        }
        counts = {"tried": int(right.sum()), "count": int(flipped.sum())}
        results.append({"epsilon": epsilon, **counts, "detectors": figures})
    return results


def perturb(
    checkpoint: TorchClassifier, texts: Sequence[str], epsilons: Sequence[float]
) -> list[Encoding]:
    """The texts' own encoding, then for each ε that of x + ε·sign(∇ₓ loss)."""
    embeddings, mask = checkpoint.embed(texts)
    logits, honest = _forward(checkpoint.model, embeddings.requires_grad_(), mask)
    # The other classes' log odds rise with the cross-entropy, but have a gradient even where the
    # predicted probability rounds to 1.
    predicted = torch.nn.functional.one_hot(logits.argmax(dim=1), logits.shape[1]).bool()
    odds = logits.masked_fill(predicted, -torch.inf).logsumexp(dim=1) - logits[predicted]
    direction = torch.autograd.grad(odds.sum(), embeddings)[0].sign()
    with torch.no_grad():
        steps = (embeddings + epsilon * direction for epsilon in epsilons)
        return [honest, *(_forward(checkpoint.model, step, mask)[1] for step in steps)]


def _forward(
    model: Any, embeddings: torch.Tensor, mask: torch.Tensor
) -> tuple[torch.Tensor, Encoding]:
    with tap_pooled(model) as pooled:
        out = model(inputs_embeds=embeddings, attention_mask=mask, output_hidden_states=True)
    parts = out.logits, out.hidden_states[-1][:, 0], pooled[0]
    logits, features, z = (part.detach().cpu().numpy().copy() for part in parts)
    return out.logits, Encoding(logits, features, z)


def _require_same_model(
    checkpoint: TorchClassifier, classifier: Classifier, texts: Sequence[str]
) -> None:
    served = classifier.encode(texts)
    own = replace(served, logits=checkpoint.logits(texts).numpy())
    if (
        own.logits.shape != served.logits.shape
        or np.abs(own.probabilities - served.probabilities).mean() > _MOST_PROBABILITY_ERROR
    ):
        raise InputError(
            "the checkpoint is not the model that the artifact was fitted on; "
            "name that one with --checkpoint"
        )
