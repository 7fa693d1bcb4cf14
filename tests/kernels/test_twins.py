"""Each twin against its definition: values, and gradients under random cotangents."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import torch
from torch.utils import _pytree as pytree

from tdenoise import Frame, kernels, ops
from tdenoise.models import SVGF

SHAPES = [(1, 1, 1), (2, 5, 11)]


class Draw:
    """Random arguments for the ops. No image is contiguous."""

    def __init__(self, shape, device):
        self.shape, self.device = shape, device

    def image(self, channels, low=0.0, high=1.0, grad=False):
        batch, height, width = self.shape
        values = torch.rand(batch, height, width, 2 * channels).to(self.device) * (high - low) + low
        return values.permute(0, 3, 1, 2)[:, ::2].requires_grad_(grad)

    def constants(self, *values):
        return [torch.tensor(float(value), device=self.device, requires_grad=True) for value in values]

    def surface(self):
        with kernels.disabled():
            return ops.surface(self.image(3, 0, 0.8), self.image(1, 2, 2.3) * (self.image(1) > 0.1))

    def motion(self):
        reach = 2 if self.shape[1] > 1 else 0.4
        return self.image(2, -reach, reach)


@pytest.fixture(params=SHAPES, ids=str)
def draw(request, device):
    return Draw(request.param, device)


def assert_close(got, expected, tolerance=1e-4):
    assert got.shape == expected.shape
    assert (got - expected).norm() <= tolerance * (expected.norm() + 0.1)


def compare(module, name, *args, backward=False):
    """Calls the twin itself, so that one which steps aside fails."""
    twin = getattr(import_module(f"tdenoise.kernels.{module}"), name)
    with torch.set_grad_enabled(backward):
        got = pytree.tree_leaves(twin(*args))
        with kernels.disabled():
            expected = pytree.tree_leaves(getattr(ops, name)(*args))
    for pair in zip(got, expected, strict=True):
        assert_close(*pair)
    if backward:
        leaves = [leaf for leaf in pytree.tree_leaves(args) if getattr(leaf, "requires_grad", False)]
        cotangents = [torch.randn_like(output) for output in expected]
        gradients = (torch.autograd.grad(outputs, leaves, cotangents) for outputs in (got, expected))
        for pair in zip(*gradients, strict=True):
            assert_close(*pair, tolerance=1e-3)


def test_surface(draw):
    normal, depth = draw.image(3, -1, 1), draw.image(1, -0.2, 3)
    normal[0, 1, 0, 0], depth[0, 0, 0, -1], depth[-1, 0, -1, 0] = torch.nan, torch.inf, torch.nan
    compare("geometry", "surface", normal, depth)


@pytest.mark.parametrize("extras", [False, True])
def test_valid_taps(draw, extras):
    more = (draw.image(1, -0.1, 0.1), (draw.image(1).round(), draw.image(1).round())) if extras else ()
    motion = draw.motion() * (1 if extras else 0.01)
    args = draw.surface(), draw.surface(), motion, *draw.constants(0.05, 0.7), *more
    compare("reprojection", "valid_taps", *args, backward=True)


def test_reproject_all(draw):
    images = [draw.image(3, grad=True), draw.image(1, grad=True)]
    taps = (draw.image(4) * (draw.image(1) > 0.2)).requires_grad_()
    compare("reprojection", "reproject_all", images, draw.motion(), taps, backward=True)


def test_motion_far_off_screen_finds_nothing(draw):
    motion = draw.image(2, -1, 1).sign() * 1e30
    taps = ops.valid_taps(draw.surface(), draw.surface(), motion, *draw.constants(1, 4))
    assert not taps.any()
    assert not ops.reproject(draw.image(3), motion, draw.image(4)).any()


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 37, 21)])
def test_continuity(shape, device):
    draw = Draw(shape, device)
    compare("reprojection", "continuity", draw.image(4, 0, 0.02), draw.motion(), *draw.constants(0.24))


def test_trusted_length(draw):
    continuity = torch.rand(draw.shape[0], 1, 1, 1).to(draw.device)
    compare("accumulation", "trusted_length", draw.image(1, 0, 9), draw.image(4, 0, 0.12), continuity)


@pytest.mark.parametrize("name", ["demodulate", "remodulate"])
def test_modulation(draw, name):
    compare("albedo", name, draw.image(3, -1, 4), draw.image(3, -0.5, 2), 0.1)


def test_split_albedo(draw):
    images = draw.image(3, -0.5, 2) ** 3, draw.image(3, -0.5, 2), draw.image(3), draw.image(1, 0, 6)
    images[0][0, 1, 0, 0], images[0][-1, 0, -1, -1], images[1][0, 2, 0, -1] = torch.nan, torch.inf, torch.nan
    compare("albedo", "split_albedo", *images, *draw.constants(0.3, 0.1, 1.1))


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 11, 21), (1, 3, 150)])
def test_shading_stability(shape, device):
    draw = Draw(shape, device)
    images = draw.image(3, 0.2, 1.2), draw.image(1), draw.image(1, 0, 2)
    compare("change", "shading_stability", *images, *draw.constants(3, 0.35))


def test_integrate(draw):
    moments = draw.image(1, grad=True), draw.image(1, grad=True), draw.image(1, 0, 7, grad=True)
    past = ops.Average(draw.image(3, grad=True), *moments)
    noisy = draw.image(3, grad=True) if draw.shape[1] > 1 else draw.image(3, 0.5, 0.5)
    args = noisy, past, draw.image(1, grad=True), *draw.constants(0.3, 0.5, 0.7, 3)
    compare("accumulation", "integrate", *args, backward=True)


@pytest.mark.parametrize(("shape", "step"), [((1, 1, 1), 4), ((2, 3, 5), 1), ((1, 10, 7), 2)])
@pytest.mark.parametrize("refined", [False, True])
def test_edge_stopping_pass(shape, step, refined, device):
    draw = Draw(shape, device)
    images = draw.image(3, grad=True), draw.image(1, 0, 0.1, grad=True), draw.surface()
    stops = ops.EdgeStops(*draw.constants(2, 4, 0.2))
    fine = ops.FineStops(draw.image(1, -1, 0, grad=True), *draw.constants(3, 0.4)) if refined else None
    compare("filtering", "edge_stopping_pass", *images, stops, step, fine, backward=True)


def test_twins_step_aside_for_what_they_cannot_do(draw):
    color, grey = draw.image(3), draw.image(1)
    assert_close(ops.remodulate(color, grey, 0.1), color * (grey + 0.1))
    albedo = draw.image(3, grad=True)
    ops.remodulate(color, albedo, 0.1).sum().backward()
    assert_close(albedo.grad, color)


def test_svgf_through_time_with_black_pixels_and_sky(device):
    draw, model = Draw((1, 4, 20), device), SVGF(passes=1).to(device)
    lit = torch.arange(20, device=device) > 8
    colors = [(draw.image(3) * lit).requires_grad_() for _ in range(2)]
    guides = draw.image(3), draw.image(3, 0.5, 0.6) * lit, draw.image(1, 2, 2.1) * lit, draw.motion() / 4

    def run():
        _, history = model(Frame(colors[0], *guides))
        image, _ = model(Frame(colors[1], *guides), history)
        gradients = torch.autograd.grad(image.square().sum(), [*colors, *model.parameters()])
        assert all(gradient.isfinite().all() for gradient in gradients)
        return image, gradients[0] * lit, gradients[1] * lit, torch.cat([g.flatten() for g in gradients[2:]])

    got = run()
    with kernels.disabled():
        for pair in zip(got, run(), strict=True):
            assert_close(*pair, tolerance=2e-3)


def test_every_kernel_compiles_for_hopper_once_for_all_sizes():
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    script = Path(__file__).with_name("compile_all.py")
    names = subprocess.check_output([sys.executable, script], env=environment, text=True).split()
    assert {"_filter", "_filter_backward", "_integrate", "_integrate_backward", "_split", "_reproject"} <= set(names)
    assert {"_describe", "_pool", "_product", "_add_enlarged", "_weigh", "_pass", "_warp", "_clip"} <= set(names)
    assert names.count("_filter") == 3  # with and without gradients, and refined
    assert names.count("_integrate") == 1
