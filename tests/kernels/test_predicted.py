"""The twins that `kpcn` runs on, against their definitions: values, and gradients under random cotangents."""

import pytest
import torch
from torch.utils import _pytree as pytree

from tdenoise import kernels, ops
from tdenoise.ops import cubic_warp


def compare(op, *args, tolerance=1e-4, long_sums=False):
    def differentiable(tree):
        return [leaf for leaf in pytree.tree_leaves(tree) if getattr(leaf, "requires_grad", False)]

    fused = differentiable(op(*args))
    with kernels.disabled():
        defined = differentiable(op(*args))
    assert type(fused[0].grad_fn) is not type(defined[0].grad_fn)
    leaves, cotangents = differentiable(args), [torch.randn_like(result) for result in fused]
    got, expected = ((*results, *torch.autograd.grad(results, leaves, cotangents)) for results in (fused, defined))
    for one, other in zip(got, expected, strict=True):
        scale = max(other.abs().max().item(), 1) if long_sums else 1  # these are rounded by their largest terms
        torch.testing.assert_close(one, other, atol=tolerance * scale, rtol=tolerance)


def learned(*images):
    return tuple(image.requires_grad_() for image in images)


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


def test_blends(image):
    compare(ops.accumulate, *learned(image(3), image(3), image(1).sigmoid()))
    compare(ops.mix, learned(image(3), image(1), image(1)), learned(image(3), image(3), image(3)))
    compare(ops.mixing_weights, *learned(image(1).relu(), (4 * image(32))[..., ::2, ::2]))
    compare(ops.clip_ringing, *learned(image(3)), image(3) + 1.5)


@pytest.mark.parametrize("op", [ops.demodulate, ops.remodulate])
def test_modulation(image, op):
    compare(op, *learned(image(3), image(3)), 0.1)


def test_coarse_features(image):
    compare(ops.coarse_features, *learned(image(9).exp() - 0.1), 3)


def test_describe(device):
    def image(channels):
        return torch.randn(2, channels, 4, 10, device=device)

    color, surface = 30 * image(3) ** 3, torch.cat([image(3), image(1).relu(), image(2)], 1)
    old = ops.Warped(*learned(image(3).exp(), image(3).exp(), image(3), image(3)))
    now = color, image(3), surface, 50 * image(2), image(1)[..., :1, :1].exp(), image(1).sigmoid()
    length, state = learned(image(1).relu(), image(3)[..., ::2, ::2])
    compare(ops.describe, ops.Evidence(*now, length, old, state, color + image(3)), tolerance=1e-3)


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(
    ("size", "stride", "from_planes", "add", "options"),
    [
        (1, 1, True, False, {}),
        (1, 1, False, True, {"relu": True}),
        (1, 1, False, False, {"planar": True}),
        (3, 1, False, False, {"relu": True}),
        (3, 2, False, True, {"relu": True}),
    ],
)
def test_convolve(device, image, size, stride, from_planes, add, options, half):
    if device.type != "cuda" and (size > 1 or half == torch.bfloat16):
        pytest.skip("the interpreter has neither cuDNN nor bfloat16")

    def whole(x):
        """Sums of these are exact, so that no rounding decides on which side of the ReLU they fall."""
        return x.round().clamp(-1, 1).requires_grad_()

    def layer(*args):
        with torch.autocast(device.type, half):
            return ops.convolve(*args, **options)

    x = image(72).contiguous() if from_planes else image(72).to(half)
    weight, bias = torch.randn(80, 72, size, size, device=device), torch.randn(80, device=device)
    onto = image(80)[..., ::stride, ::stride].to(half).contiguous(memory_format=torch.channels_last)
    compare(
        layer,
        whole(x),
        whole(weight),
        whole(bias),
        stride,
        whole(onto) if add else None,
        tolerance=2e-2,
        long_sums=True,
    )


def test_add_enlarged(image):
    coarse = image(24)[..., ::2, ::2].contiguous(memory_format=torch.channels_last)
    compare(ops.add_enlarged, *learned(image(24), coarse))
