"""What is particular to the CPU's twins: their arithmetic, threads and cache, and when they step aside."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from tdenoise import Frame, Stream, kernels, metrics, ops
from tdenoise.kernels import cpu
from tdenoise.kernels.cpu import language as tl
from tdenoise.kernels.cpu import launch
from tdenoise.kernels.memory import Pool, allocate
from tdenoise.models import KPCN, SVGF


@pytest.fixture(autouse=True)
def twins():
    """Not the interpreter's."""


def apply(function, values, dtype=torch.float32):
    def each(source, target, count):
        index = tl.program_id(0) * tl.LANES + tl.arange(0, tl.LANES)
        tl.store(target + index, function(tl.load(source + tl.minimum(index, count - 1))), index < count)

    result = torch.empty_like(values, dtype=dtype)
    launch.Function(each)[tl.cdiv(len(values), tl.LANES), 1, 1](values, result, len(values))
    return result


def test_exp_and_log_are_as_good_as_single_precision():
    x = torch.linspace(-120, 120, 10001)
    torch.testing.assert_close(apply(tl.exp2, x), x.exp2(), atol=0, rtol=5e-7)
    torch.testing.assert_close(apply(tl.log, x.exp2()), x.exp2().log(), atol=1e-7, rtol=5e-7)
    assert not apply(tl.exp, torch.tensor([-torch.inf, -1e30, -200])).any()


def test_bfloat16_is_rounded_as_torch_rounds_it():
    x = torch.cat([torch.randn(1001), 1 + torch.arange(8) / 256])
    assert torch.equal(apply(lambda value: value, x, torch.bfloat16), x.bfloat16())


def test_the_cache_may_be_damaged_or_impossible(tmp_path, monkeypatch):
    x = torch.rand(20)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert torch.equal(apply(tl.floor, x + 3), torch.full_like(x, 3))
    (kept,) = (tmp_path / "tdenoise").iterdir()
    whole = kept.read_bytes()
    kept.write_bytes(whole[:100])
    assert torch.equal(apply(tl.floor, x + 4), torch.full_like(x, 4))
    assert kept.read_bytes() == whole
    monkeypatch.setenv("XDG_CACHE_HOME", str(kept))
    assert torch.equal(apply(tl.floor, x + 5), torch.full_like(x, 5))


@pytest.mark.parametrize("openmp", [True, False])
def test_threads_share_a_kernel_and_callers_do_not_disturb_each_other(monkeypatch, openmp):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    if not openmp:
        monkeypatch.setattr(launch, "_openmp", lambda: None)
    images = [torch.rand(2, 3, 301, 299) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert all(map(torch.equal, pool.map(cpu.twins("planes").finite, images), images))


def test_denormals_are_flushed_only_within_a_kernel():
    ops.finite(torch.rand(1, 3, 4, 4))
    assert torch.tensor(1e-30) * 1e-10 > 0


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torch_transforms_see_the_definitions():
    image, other = torch.rand(2, 1, 3, 4, 4)
    assert torch.equal(torch.vmap(ops.finite)(image[None])[0], image)
    assert torch.equal(make_fx(lambda x: ops.finite(x))(image)(other), other)
    assert torch.equal(torch.func.jvp(ops.finite, (image,), (other,))[1], other)


def test_without_llvmlite_the_definitions_run(monkeypatch):
    monkeypatch.setattr(kernels, "_cpu", lambda: None)
    assert not ops.finite(torch.full((1, 3, 2, 2), torch.nan)).any()


def test_large_tensors_are_ordinary_ones():
    tensor = allocate((3, 700, 500), torch.bfloat16, torch.device("cpu"), zero=True)
    assert tensor.shape == (3, 700, 500) and tensor.is_contiguous() and not tensor.any()
    assert tensor.add_(1).float().mean() == 1


def test_a_pool_lends_memory_again_only_when_no_view_is_left():
    def take():
        return allocate((2**20,), torch.float32, torch.device("cpu"))

    pool = Pool()
    with pool.step():
        view = take()[5:]
        start = view.untyped_storage().data_ptr()
        other = take()
        assert other.data_ptr() != start
        del view
        assert take().data_ptr() == start
    for _ in range(3):
        with pool.step():
            other.fill_(1)
    assert not pool._blocks and other.all()


@pytest.mark.parametrize("build", [lambda: SVGF(passes=2, refined=True), lambda: KPCN((8, 8), 4, (2,))])
def test_a_stream_agrees_with_the_definitions_and_its_images_stay_valid(build, monkeypatch):
    monkeypatch.setattr("tdenoise.kernels.memory._HUGE_PAGE", 64)
    color, albedo, normal, depth, motion = (torch.rand(2, c, 21, 70) for c in (3, 3, 3, 1, 2))
    lights = [1, 1, 1 + 4 * (torch.arange(70) > 30), 2]
    frames = [Frame(color.roll(i, -1) * x, albedo, normal / 9, 2 + depth / 99, motion) for i, x in enumerate(lights)]
    model = build()
    images = list(map(Stream(model), frames))
    with kernels.disabled():
        assert all(metrics.psnr(*pair).min() > 65 for pair in zip(images, map(Stream(model), frames), strict=True))
