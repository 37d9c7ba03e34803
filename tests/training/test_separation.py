import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from scad.export.checkpoint import load_checkpoint
from scad.export.pooled import tap_pooled
from scad.training.separation import fisher_ratio, separation_loss
from tests import tiny


def batch(seed, classes=3):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(24, 8, generator=generator), torch.arange(24) % classes


def test_the_loss_alone_separates_the_classes_of_a_tiny_model(tmp_path):
    untrained = load_checkpoint(str(tiny.make_checkpoint(tmp_path, steps=0)))
    model, rng = untrained.model, random.Random(0)
    words = [["bad", "cold", "slow"], ["good", "warm", "fast"]]
    filler = ["the", "room", "food", "was", "very", "and"]

    def pooled_texts():
        classes = torch.arange(64) % 2
        texts = [" ".join([*rng.choices(filler, k=4), rng.choice(words[c])]) for c in classes]
        with tap_pooled(model) as pooled:
            model(**untrained.tokenizer(texts, padding=True, return_tensors="pt"))
        return pooled[0], classes

    def ratio():
        return fisher_ratio(*(part.detach().numpy() for part in pooled_texts()))

    before, optimizer = ratio(), torch.optim.AdamW(model.parameters(), 1e-3)
    for _ in range(60):
        optimizer.zero_grad()
        separation_loss(*pooled_texts()).backward()
        optimizer.step()
    assert before < 0.5
    assert ratio() > 10


@given(st.integers(0, 1000), st.floats(1e-3, 1e3))
def test_scaling_z_cannot_lower_the_loss(seed, scale):
    pooled, classes = batch(seed)
    loss = separation_loss(pooled.requires_grad_(), classes)
    assert -1 <= loss.item() <= 0
    assert separation_loss(scale * pooled, classes).item() == pytest.approx(loss.item(), abs=1e-5)
    outward = (torch.autograd.grad(loss, pooled)[0] * pooled).sum()
    assert outward.abs() < 1e-5


def test_the_two_closest_classes_decide_and_scatter_costs():
    pooled = torch.tensor([[-1.0], [1], [3], [5], [99], [101], [0]])
    classes = torch.tensor([0, 0, 4, 4, 7, 7, 9])
    assert separation_loss(pooled, classes).item() == pytest.approx(-16 / (16 + 2 + 2))
    pooled[:2] *= 2
    assert separation_loss(pooled, classes).item() == pytest.approx(-16 / (16 + 8 + 2))


def test_a_batch_of_one_class_or_of_equal_means_is_harmless():
    pooled, classes = batch(0, classes=1)
    assert separation_loss(pooled, classes) == 0
    equal = torch.ones(4, 3, requires_grad=True)
    separation_loss(equal, torch.tensor([0, 1, 0, 1])).backward()
    assert equal.grad.isfinite().all()


def test_fisher_ratio_is_between_over_within_variance_at_any_scale():
    pooled, classes = np.array([[-4.0], [-2], [2], [4]]), np.array([0, 0, 1, 1])
    assert fisher_ratio(pooled, classes) == fisher_ratio(8 * pooled, classes) == 9
