"""The twins that `kpcn` runs on, against their definitions: values, and gradients under random cotangents."""

import pytest
import torch

from tdenoise import kernels, ops
from tdenoise.ops import cubic_warp


def compare(op, *args, tolerance=1e-4):
    fused = op(*args)
    with kernels.disabled():
        defined = op(*args)
    assert type(fused.grad_fn) is not type(defined.grad_fn)
    leaves, cotangent = [arg for arg in args if getattr(arg, "requires_grad", False)], torch.randn_like(fused)
    got, expected = ((result, *torch.autograd.grad(result, leaves, cotangent)) for result in (fused, defined))
    torch.testing.assert_close(got, expected, atol=tolerance, rtol=tolerance)


@pytest.fixture(params=[(1, 1, 1), (2, 7, 11)], ids=str)
def image(request, device):
    """Draws random images that are not contiguous."""
    batch, height, width = request.param
    return lambda channels: torch.randn(batch, height, width, channels, device=device).permute(0, 3, 1, 2)


def test_warp(image):
    compare(ops.warp, image(4).requires_grad_(), 2 * image(2))


def test_cubic_warp(image):
    compare(cubic_warp, image(3).requires_grad_(), 2 * image(2), image(1).sigmoid())


@pytest.mark.parametrize(("step", "dtype", "tolerance"), [(1, torch.float32, 1e-4), (4, torch.float16, 2e-3)])
def test_predicted_pass(image, step, dtype, tolerance):
    logits = (3 * image(9)).to(dtype).requires_grad_()
    compare(ops.predicted_pass, image(3).requires_grad_(), logits, step, tolerance=tolerance)


def test_predicted_pass_with_folded_logits(image):
    logits = (3 * image(36))[..., ::2, ::2].requires_grad_()
    compare(ops.predicted_pass, image(3).requires_grad_(), logits, 2)


def test_only_some_of_the_warped_images_need_gradients(image):
    def middle(*args):
        return ops.cubic_warp_all(args[:3], *args[3:])[1]

    unused = image(1).requires_grad_().clone()
    compare(lambda *args: middle(unused, *args), image(3).requires_grad_(), image(2), 2 * image(2), image(1).sigmoid())
