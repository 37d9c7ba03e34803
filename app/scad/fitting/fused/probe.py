"""Teaches the probe to tell misspelled and swapped words from honest ones."""

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, dropout

from scad.arrays import Bools
from scad.detectors.fused.learned import Probe
from scad.detectors.fused.words import FACTS
from scad.fitting.fused.examples import WordExamples

_FACT_WEIGHT = 8  # or weight decay would drown the lexicon's few columns among the states
_HIDDEN, _STEPS, _BATCH = 48, 800, 256


def train_probe(examples: WordExamples, kept: Bools, seed: int) -> Probe:
    """From the `kept` rows only. The scaling of the inputs is folded into the first layer."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # on a busy machine, threads that meet at each small step crawl
    rows, targets = torch.as_tensor(examples.rows), torch.as_tensor(examples.targets)
    chosen = torch.as_tensor(
        np.random.default_rng(seed).choice(np.flatnonzero(kept), (_STEPS, _BATCH))
    )
    some = rows[chosen[:20].ravel()].float()
    mean, spread = some.mean(0), some.std(0).clamp(min=0.1)
    spread[-FACTS:] /= _FACT_WEIGHT
    first, second = torch.nn.Linear(rows.shape[1], _HIDDEN), torch.nn.Linear(_HIDDEN, 2)
    parameters = [*first.parameters(), *second.parameters()]
    optimizer = torch.optim.Adam(parameters, 2e-3, weight_decay=4e-3, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.0, _STEPS)
    for picked in chosen:
        inner = dropout(first(rows[picked].float().sub_(mean).div_(spread)).relu(), 0.2)
        optimizer.zero_grad()
        torch.autograd.backward(binary_cross_entropy_with_logits(second(inner), targets[picked]))
        optimizer.step()
        schedule.step()
    hidden = first.weight.T / spread[:, None]
    parts = hidden, first.bias - mean @ hidden, second.weight.T, second.bias
    return Probe(*(part.detach().contiguous().numpy() for part in parts))
