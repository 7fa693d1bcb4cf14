"""What holds for any weights. tests/models/test_shipped.py checks the trained ones."""

from dataclasses import replace

import pytest
import torch

from tdenoise import Frame
from tdenoise.models import KPCN
from tdenoise.ops import cubic_warp, safe_sharpness


@pytest.fixture
def model():
    model = KPCN(widths=(8, 12, 16), state=4, steps=(1, 2))
    torch.nn.init.normal_(model.network.unet.head.weight, std=0.2)
    return model


def shot(height=20, width=27, frames=3):
    def image(channels):
        return torch.rand(2, channels, height, width)

    guides = {"albedo": image(3), "normal": 0.2 * image(3), "depth": 2 + 0.01 * image(1)}
    return [Frame(image(3) ** 3, **guides, motion=image(2) - 0.5) for _ in range(frames)]


def run(model, frames):
    history = None
    for frame in frames:
        image, history = model(frame, history)
    return image


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (2, 3), (17, 33)])
def test_any_size(model, size):
    image = run(model, shot(*size))
    assert image.shape == (2, 3, *size)
    assert image.isfinite().all() and (image >= 0).all()


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_units_do_not_matter(model, scale):
    frames = shot()
    scaled = [replace(frame, color=frame.color * scale, depth=frame.depth / scale) for frame in frames]
    torch.testing.assert_close(run(model, scaled) / scale, run(model, frames), rtol=1e-3, atol=1e-4)


def test_black_stays_black(model):
    assert not run(model, [Frame(torch.zeros(1, 3, 20, 20))] * 2).any()


def test_negative_colours_keep_their_sign(model):
    assert (run(model, [replace(frame, color=-1 - frame.color) for frame in shot()]) < 0).all()


def test_passes_filtered_with_the_weights_add_up_to_the_image(model):
    history, kept = None, [None, None]
    for frame in shot():
        image, history, weights = model.step(frame, history)
        part = torch.randn_like(frame.color)
        parts, kept = zip(*map(weights.apply, (part, frame.color - part), kept), strict=True)
        torch.testing.assert_close(sum(parts), image, atol=1e-4, rtol=1e-4)
    for kernel in weights.kernels:
        torch.testing.assert_close(kernel.sum(1), torch.ones(2, 20, 27))


def test_a_cut_is_a_fresh_start(model):
    first, second = shot(frames=2)
    second = replace(second, depth=9 * second.depth)
    torch.testing.assert_close(run(model, [first, second]), run(model, [second]))


def test_gradients_reach_earlier_frames_and_every_weight(model):
    frames = shot()
    frames[0].color.requires_grad_()
    run(model, frames).square().sum().backward()
    assert all(x.grad.isfinite().all() and x.grad.any() for x in (frames[0].color, *model.parameters()))


def test_the_network_compiles_as_one_graph_for_training(model):
    frames = shot(frames=1)
    with torch.autocast("cpu", torch.bfloat16):
        expected = run(model, frames)
        model.network.compile(backend="eager", fullgraph=True)
        torch.testing.assert_close(run(model, frames), expected)


def test_a_bright_edge_does_not_ring_into_the_dark():
    image = torch.where(torch.arange(12) < 6, 0.05, 50.0).expand(1, 3, 4, 12)
    motion = torch.full((1, 2, 4, 12), 0.5)
    assert cubic_warp(image, motion, torch.ones(1, 1, 4, 12)).min() < -4
    assert cubic_warp(image, motion, safe_sharpness(image, motion)).min() > 0.049


def test_cubic_warp_gradients():
    inputs = [torch.rand(1, channels, 4, 5, dtype=torch.double, requires_grad=True) for channels in (2, 2, 1)]
    assert torch.autograd.gradcheck(cubic_warp, inputs)
