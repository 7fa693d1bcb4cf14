"""The twins that run a network and its filter, against their definitions: as a GPU runs them, and as a CPU does."""

from contextlib import nullcontext
from importlib import import_module
from types import SimpleNamespace

import pytest
import torch
from torch.utils import _pytree as pytree

from tdenoise import Frame, kernels, metrics, ops
from tdenoise.inference.precision import has_bfloat16
from tdenoise.kernels import cpu
from tdenoise.models import KPCN


@pytest.fixture(autouse=True, params=["gpu", "cpu"])
def twins(request, device):
    """Where tensors go, the half precision there, and the modules of twins."""
    on_gpu = request.param == "gpu"
    find = (lambda name: import_module(f"tdenoise.kernels.{name}")) if on_gpu else cpu.twins
    with torch.no_grad(), kernels.interpreted() if on_gpu else nullcontext():
        half = torch.float16 if on_gpu else torch.bfloat16
        yield SimpleNamespace(on_gpu=on_gpu, device=device if on_gpu else torch.device("cpu"), half=half, find=find)


@pytest.fixture(params=[(1, 1, 1), (2, 5, 51), (1, 24, 64)], ids=str)
def image(request, twins):
    """Draws random images that are not contiguous, and wide enough for a CPU's whole tiles."""
    batch, height, width = request.param
    if twins.on_gpu and twins.device.type != "cuda":
        if height > 5:
            pytest.skip("too large for the interpreter")
        width = min(width, 11)
    return lambda channels: torch.randn(batch, height, width, channels, device=twins.device).permute(0, 3, 1, 2)


@pytest.fixture
def compare(twins):
    """Calls the twin itself, so that one which steps aside fails."""

    def compare(module, name, *args, tolerance=1e-4, **kwargs):
        with kernels.disabled():
            expected = pytree.tree_leaves(getattr(ops, name)(*args, **kwargs))
        got = pytree.tree_leaves(getattr(twins.find(module), name)(*args, **kwargs))
        torch.testing.assert_close(got, expected, atol=tolerance, rtol=tolerance)

    return compare


def halved(twins):
    return torch.autocast(twins.device.type, twins.half)


def test_finite(compare, image):
    broken = image(3)
    broken[0, :, 0, 0] = torch.tensor([torch.nan, torch.inf, -torch.inf])
    compare("planes", "finite", broken, tolerance=0)


def test_planes(compare, twins, image):
    compare("planes", "squash", (9 * image(2)).to(twins.half), torch.float32)
    compare("planes", "compress", 30 * image(2) ** 5)
    compare("planes", "box_mean", image(2), 2)
    compare("planes", "fold", image(3), tolerance=0)
    compare("planes", "unfold_planes", image(8).to(twins.half)[..., ::2, ::2], *image(1).shape[-2:], tolerance=0)


def test_warps(compare, image):
    motion = 3 * image(2)
    motion[..., :3, :] = -0.4  # where lanes move alike, a CPU need not gather
    compare("warp", "warp", image(2), motion)
    compare("warp", "cubic_warp_all", [image(3), image(1)], motion, image(1).sigmoid())
    compare("warp", "safe_sharpness", image(3).exp(), motion, tolerance=1e-3)


@pytest.mark.parametrize("half", [False, True])
def test_describe(compare, twins, image, half):
    color, surface = 30 * image(3) ** 3, torch.cat([image(3), image(1).relu(), image(2)], 1)
    old = ops.Warped(image(3).exp(), image(3).exp(), image(3), image(3))
    now = color, image(3), surface, 50 * image(2), image(1)[..., :1, :1].exp()
    evidence = ops.Evidence(*now, image(1).sigmoid(), image(1).relu(), old, image(3)[..., ::2, ::2], color + image(3))
    with halved(twins) if half else nullcontext():
        compare("evidence", "describe", evidence, tolerance=1e-2 if half else 1e-3)


def test_coarse_features(compare, image):
    compare("features", "coarse_features", image(9).exp() - 0.1, 3)


def test_mixing(compare, twins, image):
    compare("mixing", "accumulate", image(3), image(3), image(1).sigmoid())
    compare("mixing", "mixing_weights", image(1).relu(), (4 * image(32)).to(twins.half)[..., ::2, ::2])
    compare("mixing", "mix", (image(3), image(1), image(1)), (image(3), image(3), image(3)))
    compare("mixing", "clip_ringing", image(3), image(3) + 1.5, tolerance=0)


def test_folded_pass(compare, twins, image):
    compare("predicted", "predicted_pass", image(3), (3 * image(36)).to(twins.half)[..., ::2, ::2], 2)


@pytest.mark.parametrize(
    ("size", "stride", "from_planes", "add", "options"),
    [
        (1, 1, True, False, {"relu": True}),
        (1, 1, False, True, {"relu": True}),
        (1, 1, False, False, {"planar": True}),
        (3, 1, False, False, {"relu": True}),
        (3, 2, False, True, {"relu": True}),
    ],
)
@pytest.mark.parametrize("half", [False, True])
def test_convolve(compare, twins, image, size, stride, from_planes, add, options, half):
    if twins.on_gpu and (not half or (size > 1 and twins.device.type != "cuda")):
        pytest.skip("a GPU fuses half precision only, and cuDNN has no interpreter")
    if half and not twins.on_gpu and not has_bfloat16():
        pytest.skip("this CPU has no bfloat16")
    layer = torch.nn.Conv2d(72, 80, size).to(twins.device)
    x = image(72).contiguous() if from_planes else image(72)
    onto = image(80)[..., ::stride, ::stride].to(twins.half if half else torch.float32)
    onto = onto.contiguous(memory_format=torch.channels_last) if add else None
    with halved(twins) if half else nullcontext():
        args = x, layer.weight, layer.bias, stride, onto
        compare("convolution", "convolve", *args, tolerance=2e-2 if half else 1e-4, **options)


@pytest.mark.parametrize("hidden", [24, 128])
def test_perceptron(compare, twins, image, hidden):
    if not twins.on_gpu:
        pytest.skip("a CPU runs the layers one by one")
    layers = [torch.nn.Conv2d(*sizes, 1).to(twins.device) for sizes in ((72, hidden), (12, hidden), (hidden, 76))]
    weights, biases = [layer.weight for layer in layers], [layer.bias for layer in layers]
    with halved(twins):
        compare("convolution", "perceptron", image(72).contiguous(), image(12), weights, biases, tolerance=2e-2)


def test_add_enlarged(compare, twins, image):
    coarse = image(24)[..., ::2, ::2].to(twins.half).contiguous(memory_format=torch.channels_last)
    compare("convolution", "add_enlarged", image(24).to(twins.half), coarse, tolerance=0)


def test_kpcn_through_time(twins):
    model = KPCN(widths=(8, 16), state=8, steps=(2,)).to(twins.device)
    torch.nn.init.normal_(model.network.unet.head.weight, std=0.1)
    color, albedo, normal, depth, motion = (torch.rand(1, c, 3, 19, device=twins.device) for c in (3, 3, 3, 1, 2))
    frames = [Frame(c, albedo, normal / 5, 2 + depth / 100, motion - 0.5) for c in (color, color.flip(-1) ** 2)]
    history = fused_history = None
    for frame in frames:
        with kernels.disabled():
            expected, history = model(frame, history)
        with halved(twins):
            image, fused_history = model(frame, fused_history)
        assert metrics.psnr(image, expected) > 45
