"""AdamW with warm-up and linear decay, resumable at any saved step."""

import math
import time
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from transformers import get_linear_schedule_with_warmup

from scad.arrays import Floats
from scad.classifier.device import has_bf16
from scad.errors import InputError
from scad.export.pooled import tap_pooled
from scad.progress import bar, note
from scad.training.batches import Tokenized
from scad.training.separation import separation_loss
from scad.training.workspace import Workspace

_WARM_UP_SHARE = 0.1
_WEIGHT_DECAY = 0.01
_GRADIENT_NORM = 1.0


@dataclass(frozen=True, kw_only=True)
class Regimen:
    epochs: int = 3
    batch_size: int = 32
    learning_rate: float = 5e-5
    separation_weight: float = 0.0
    seed: int = 0


def train(
    model: Any, examples: Tokenized, regimen: Regimen, work: Workspace, save_seconds: float
) -> None:
    device = model.device.type
    steps = regimen.epochs * math.ceil(len(examples.ids) / regimen.batch_size)
    optimizer = _optimizer(model, regimen.learning_rate)
    schedule = get_linear_schedule_with_warmup(optimizer, int(_WARM_UP_SHARE * steps), steps)
    parts = {"model": model, "optimizer": optimizer, "schedule": schedule}
    done = _resume(parts, work)
    batches = examples.shuffled(regimen.batch_size, regimen.epochs, regimen.seed)
    saved_at = time.monotonic()
    model.train()
    with bar(steps, "Training", "step", done) as progress, tap_pooled(model) as pooled:
        for step, rows in enumerate(islice(batches, done, None), done + 1):
            # Dropout depends on the step alone, so a resumed run ends as an unbroken one.
            torch.manual_seed(np.random.default_rng([regimen.seed, step]).integers(2**63))
            classes = torch.as_tensor(examples.classes[rows], device=device)
            with torch.autocast(device, torch.bfloat16, enabled=_fast_bf16(device)):
                logits = model(**examples.inputs(rows, device)).logits
            loss, z = torch.nn.functional.cross_entropy(logits.float(), classes), pooled.pop()
            if regimen.separation_weight:
                loss = loss + regimen.separation_weight * separation_loss(z, classes)
            torch.autograd.backward(loss)
            if not torch.nn.utils.clip_grad_norm_(model.parameters(), _GRADIENT_NORM).isfinite():
                raise InputError(f"training diverged at step {step}; lower --learning-rate")
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            if time.monotonic() - saved_at >= save_seconds:
                work.save({name: part.state_dict() for name, part in parts.items()})
                saved_at = time.monotonic()
            progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
            progress.update()


def predict(model: Any, examples: Tokenized, batch_size: int) -> tuple[Floats, Floats]:
    """The logits and Z of each example."""
    batches = examples.by_length(np.arange(len(examples.ids)), batch_size)
    logits = []
    model.eval()
    with bar(len(examples.ids), "Validating") as progress, tap_pooled(model) as pooled:
        for rows in batches:
            with torch.inference_mode():
                logits.append(model(**examples.inputs(rows, model.device.type)).logits)
            progress.update(len(rows))
    places = np.argsort(np.concatenate(batches))
    return torch.cat(logits).cpu().numpy()[places], torch.cat(pooled).cpu().numpy()[places]


def _optimizer(model: Any, learning_rate: float) -> torch.optim.Optimizer:
    """Biases and layer norms do not decay."""
    groups = [
        {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": _WEIGHT_DECAY},
        {"params": [p for p in model.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, learning_rate, fused=True)


def _resume(parts: dict[str, Any], work: Workspace) -> int:
    """Returns the number of steps that are done."""
    if state := work.saved():
        for name, part in parts.items():
            part.load_state_dict(state[name])
        note(f"Resuming after step {parts['schedule'].last_epoch}")
    return int(parts["schedule"].last_epoch)


def _fast_bf16(device: str) -> bool:
    if device == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return has_bf16()
