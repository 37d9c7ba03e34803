import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from scad.training.separation import fisher_ratio, separation_loss


def batch(seed, classes=3):
    generator = torch.Generator().manual_seed(seed)
    return torch.randn(24, 8, generator=generator), torch.arange(24) % classes


@given(st.integers(0, 1000), st.floats(1e-3, 1e3))
def test_scaling_z_cannot_lower_the_loss(seed, scale):
    pooled, classes = batch(seed)
    loss = separation_loss(pooled.requires_grad_(), classes)
    assert -4 <= loss.item() <= 0
    assert separation_loss(scale * pooled, classes).item() == pytest.approx(loss.item(), abs=1e-5)
    outward = (torch.autograd.grad(loss, pooled)[0] * pooled).sum(dim=1)
    assert outward.abs().max() < 1e-5


def test_the_two_closest_classes_decide():
    pooled = torch.tensor([[2.0, 0], [5, 0], [0, 3], [-1, 0]])
    assert separation_loss(pooled, torch.tensor([0, 0, 4, 7])).item() == pytest.approx(-2)
    assert separation_loss(pooled[[0, 3]], torch.tensor([0, 7])).item() == pytest.approx(-4)


def test_a_batch_of_one_class_or_of_equal_means_is_harmless():
    pooled, classes = batch(0, classes=1)
    assert separation_loss(pooled, classes) == 0
    equal = torch.ones(4, 3, requires_grad=True)
    separation_loss(equal, torch.tensor([0, 1, 0, 1])).backward()
    assert equal.grad.isfinite().all()


def test_fisher_ratio_is_between_over_within_variance_at_any_scale():
    pooled, classes = np.array([[-4.0], [-2], [2], [4]]), np.array([0, 0, 1, 1])
    assert fisher_ratio(pooled, classes) == fisher_ratio(8 * pooled, classes) == 9
