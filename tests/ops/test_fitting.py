"""Regression, upsampling and adaptive sampling."""

import pytest
import torch
import torch.nn.functional as F

from tdenoise import metrics, ops


@pytest.mark.parametrize("size", [(1, 1), (13, 22)])
def test_regression_keeps_what_is_linear_in_the_guides(size):
    features, relative, weight = torch.rand(3, 2, 2, *size, dtype=torch.float64) + 0.1
    signal = 2 + 3 * features[:, :1] - relative
    fit = ops.regress(signal, features, relative, weight[:, :1], torch.full((4,), 1e-9).double(), 8)
    torch.testing.assert_close(fit, signal, atol=1e-5, rtol=0)


def test_regression_removes_what_is_not():
    features, relative = torch.rand(2, 1, 1, 32, 32)
    noise = torch.randn(1, 3, 32, 32)
    assert ops.regress(noise, features, relative, torch.ones(1, 1, 32, 32), torch.full((2,), 1e-3), 16).std() < 0.2


def test_gradients():
    images = [(torch.rand(1, 1, 3, 4).double() + 0.5).requires_grad_() for _ in range(4)]
    ridge = torch.full((2,), 0.1).double().requires_grad_()
    assert torch.autograd.gradcheck(lambda *x: ops.regress(*x, 4), [*images, ridge], fast_mode=True)
    images = [(0.8 * torch.rand(1, 3, n, n).double() + 0.1).requires_grad_() for n in (2, 4, 4)]
    assert torch.autograd.gradcheck(ops.upsample, images, fast_mode=True)


@pytest.mark.parametrize("small", [(16, 20), (11, 13)])
def test_upsampling_restores_texture_and_edges(small):
    albedo, normal = 0.1 + 0.8 * torch.rand(1, 1, 32, 40).expand(1, 3, -1, -1), torch.zeros(1, 3, 32, 40)
    normal[:, 0, :, 15:] = 1
    truth = albedo * (0.2 + normal[:, :1])
    image = ops.shrink(truth, small)
    bicubic = F.interpolate(image, (32, 40), mode="bicubic")
    assert metrics.psnr(ops.upsample(image, albedo, normal), truth) > metrics.psnr(bicubic, truth) + 4


def test_upsampling_keeps_a_flat_image():
    flat = torch.full((1, 3, 9, 7), 0.3)
    torch.testing.assert_close(ops.upsample(2 * flat[..., :5, :4], flat, flat), 2 * flat)


def test_samples_go_where_the_noise_is_and_add_up():
    clean = torch.full((2, 3, 20, 40), 0.5)
    noisy = clean + 0.2 * torch.randn_like(clean) * (torch.arange(40) < 10)
    density = ops.sample_density(ops.error_estimate(noisy, clean))
    counts = ops.next_samples(density, 4, 2.5)
    torch.testing.assert_close(density.mean((1, 2, 3)), torch.ones(2))
    assert counts.sum((1, 2, 3)).tolist() == [2000, 2000]
    assert counts[..., :9].min() > 0 == counts[..., 16:].max() == counts.min()


def test_without_noise_samples_are_spread_evenly():
    black = torch.zeros(1, 3, 5, 5)
    assert ops.next_samples(ops.sample_density(ops.error_estimate(black, black)), 1, 3).unique().tolist() == [3]
