"""Teaches the probe to tell misspelled and swapped words from honest ones."""

import math

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, dropout, pad

from scad.arrays import Bools
from scad.detectors.fused.features import FEATURES
from scad.detectors.fused.networks import Probe
from scad.fitting.fused.probe_examples import UnitExamples

_FEATURE_WEIGHT = 8  # or the lexicon's few columns would learn far more slowly than the states
_HIDDEN, _FEATURE_HIDDEN, _BATCH = 48, 32, 256
_EPOCHS, _STEPS = 1.8, (600, 1800)
_STATE_DECAY, _OTHER_DECAY = 1.4e-3, 1e-4
_EDITED_WEIGHT = 3  # edited units are few, so they are drawn more often; the bias undoes it


def train_probe(examples: UnitExamples, kept: Bools, seed: int) -> Probe:
    """From the `kept` rows only. The scaling of the inputs is folded into the first layer."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # on a busy machine, threads that meet at each small step crawl
    rows, targets = torch.as_tensor(examples.rows), torch.as_tensor(examples.targets)
    weights = kept * np.where(examples.targets.any(axis=1), _EDITED_WEIGHT, 1)
    steps = int(np.clip(_EPOCHS * kept.sum() / _BATCH, *_STEPS))
    drawn = np.random.default_rng(seed).choice(
        len(kept), (steps, _BATCH), p=weights / weights.sum()
    )
    chosen, width = torch.as_tensor(drawn), rows.shape[1] - len(FEATURES)
    some = rows[chosen[:20].ravel()].float()
    mean, spread = some.mean(0), some.std(0).clamp(min=0.1)
    spread[width:] /= _FEATURE_WEIGHT

    states = torch.nn.Linear(width, _HIDDEN, bias=False)
    features = torch.nn.Linear(len(FEATURES), _HIDDEN + _FEATURE_HIDDEN)
    output, by_features = torch.nn.Linear(_HIDDEN, 2), torch.nn.Linear(_FEATURE_HIDDEN, 1)
    features.weight.data /= _FEATURE_WEIGHT
    others = [*features.parameters(), *output.parameters(), *by_features.parameters()]
    groups = [
        {"params": [states.weight], "weight_decay": _STATE_DECAY},
        {"params": others, "weight_decay": _OTHER_DECAY},
    ]
    optimizer = torch.optim.Adam(groups, 2e-3, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, steps)
    for picked in chosen:
        scaled = rows[picked].float().sub_(mean).div_(spread)
        inner = features(scaled[:, width:])
        both = dropout((states(scaled[:, :width]) + inner[:, :_HIDDEN]).relu(), 0.2)
        odds = torch.cat([output(both), by_features(inner[:, _HIDDEN:].relu())], dim=1)
        optimizer.zero_grad()
        loss = binary_cross_entropy_with_logits(odds, targets[picked][:, [0, 1, 0]])
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()

    projection = states.weight.T / spread[:width, None]
    hidden = features.weight.T / spread[width:, None]
    shift = mean[width:] @ hidden + pad(mean[:width] @ projection, (0, _FEATURE_HIDDEN))
    parts = (
        *(projection, hidden, features.bias - shift),
        torch.cat([pad(output.weight.T, (0, 1)), pad(by_features.weight.T, (2, 0))]),
        torch.cat([output.bias, by_features.bias]) - math.log(_EDITED_WEIGHT),
    )
    return Probe(*(part.detach().contiguous().numpy() for part in parts))
