import gc
from dataclasses import replace
from itertools import count, islice

import pytest
import torch

import tdenoise
from tdenoise.inference import stream as streaming
from tdenoise.inference.signals import LayeredFrame
from tdenoise.inference.two_way import BLOCK, TwoWayStream, blocks, horizon
from tests.inference.networks import frame, small_merge, small_network
from tests.inference.test_stream import record_on_cpu
from tests.io.renders import rms

SMALL = {"size": (8, 12)}


@pytest.fixture(scope="module")
def model():
    return tdenoise.load("kpcn-fast").eval()


@pytest.mark.parametrize("start", [0, 4, 9])
@pytest.mark.parametrize("end", [10, 17, 18, 40])
def test_every_item_is_in_one_block_that_looks_as_far_as_its_horizon(start, end):
    seen = [(item, window[-1]) for window, length in blocks(range(start, end), start) for item in window[:length]]
    assert seen == [(item, min(horizon(item), end) - 1) for item in range(start, end)]
    assert max(last - item for item, last in seen) <= 16


def test_the_future_cleans_the_first_frame_and_harms_none(model):
    frames = [frame(n) for n in range(5)]
    two_way, causal = (
        [rms(image, f.albedo) for image, f in zip(tdenoise.denoise(frames, model, causal=causal), frames, strict=True)]
        for causal in (False, True)
    )
    assert two_way[0] < 0.85 * causal[0]
    assert all(ours < 1.03 * theirs for ours, theirs in zip(two_way, causal, strict=True))


def test_forward_motion_is_used_where_given_and_else_derived(model):
    frames = [frame(n) for n in range(3)]
    derived, right, wrong = (
        next(tdenoise.denoise([replace(f, forward_motion=sign and sign * f.motion) for f in frames], model))
        for sign in (None, -1, 1)
    )
    assert rms(derived, right) < 1e-6
    assert rms(wrong, frames[0].albedo) > 1.1 * rms(right, frames[0].albedo)


def test_nothing_crosses_a_cut(model):
    before = [frame(n) for n in range(2)]
    after = [replace(f, color=5 * f.color, depth=3 * f.depth) for f in (frame(n) for n in (20, 21))]
    apart = [*tdenoise.denoise(before, model), *tdenoise.denoise(after, model)]
    torch.testing.assert_close(list(tdenoise.denoise(before + after, model)), apart, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("factor", [3, 1000])
def test_a_light_does_not_glow_before_it_is_on(model, factor):
    lamp = torch.ones(48, 80)
    lamp[12:36, 20:60] = factor
    frames = [replace(f, color=f.color * lamp ** (n > 2)) for n in range(6) for f in [frame(n, pan=(0, 0))]]
    last_dark = list(tdenoise.denoise(frames, model))[2]
    assert (last_dark / frames[2].albedo)[..., 12:36, 20:60].mean() == pytest.approx(1, abs=0.05)


def test_an_endless_sequence_is_read_lazily_and_let_go():
    numbers = count()
    images = tdenoise.denoise((frame(next(numbers) % 9, **SMALL) for _ in count()), small_network())
    assert len(list(islice(images, 3 * BLOCK + 1))) == 3 * BLOCK + 1
    assert next(numbers) == 3 * BLOCK + 17
    gc.collect()
    assert sum(type(thing) is tdenoise.Frame for thing in gc.get_objects()) <= 17


def test_a_renderer_may_reuse_its_tensors():
    frames, model, buffer = [frame(n, **SMALL) for n in range(3)], small_network(), torch.empty(1, 3, 8, 12)
    reusing = (replace(f, color=buffer.copy_(f.color)) for f in frames)
    torch.testing.assert_close(list(tdenoise.denoise(reusing, model)), list(tdenoise.denoise(frames, model)))


def test_frames_may_change_their_window_size_and_exposure(model):
    frames = [frame(n) for n in range(3)]
    moved = replace(frames[1].map_images(lambda image: image[..., 4:, 6:]), origin=(6, 4))
    changing = [replace(frames[0], exposure=1), replace(moved, color=4 * moved.color, exposure=4), frame(2, **SMALL)]
    images = list(tdenoise.denoise(changing, model))
    assert [image.shape for image in images] == [f.color.shape for f in changing]
    steady, alone = (next(tdenoise.denoise(frames[:n], model))[..., 16:32, 24:64] for n in (2, 1))
    assert rms(images[0][..., 16:32, 24:64], steady) < 0.4 * rms(alone, steady)


def test_classic_models_stream_and_bad_input_is_named():
    still = frame(0, **SMALL)
    assert torch.equal(*tdenoise.denoise([still], "svgf"), tdenoise.Stream(tdenoise.load("svgf"))(still))
    assert list(tdenoise.denoise([], small_network())) == []
    with pytest.raises(tdenoise.InputError, match="not of a Tensor"):
        next(tdenoise.denoise([still.color], small_network()))
    with pytest.raises(tdenoise.InputError, match="a merge has no use here"):
        tdenoise.denoise([still], "svgf", merge="prior")


def layered(number, **options):
    plain = frame(number, **options)
    share = torch.rand_like(plain.color)
    passes = torch.cat([plain.color * share, plain.color * (1 - share)], 1)
    return LayeredFrame.of(plain, passes=passes, alpha=share[:, :1])


def run(two_way, frames):
    images = []
    for window, length in blocks(frames):
        two_way.look_ahead(window, [True] * length)
        images += map(two_way, window[:length])
    return torch.cat(images)


def test_tiles_on_disk_equal_the_whole_and_passes_add_up():
    model, merge, frames = small_network(), small_merge(), [layered(n, size=(9, 400), pan=(20, 1)) for n in range(3)]
    whole = run(TwoWayStream(model, merge), frames)
    assert rms(run(TwoWayStream(model, merge, tile_pixels=1, spills=True), frames), whole) < 1e-5
    assert rms(whole[:, 3:6] + whole[:, 6:9], whole[:, :3]) < 1e-5


def test_graphs_are_recorded_once_each_way_and_change_nothing(device, monkeypatch):
    model, merge, frames = (
        small_network().to(device),
        small_merge().to(device),
        [layered(n, **SMALL) for n in range(20)],
    )
    recordings, recorder = [], streaming.recorder
    monkeypatch.setattr(streaming, "recorder", lambda _: None)
    expected = run(TwoWayStream(model, merge), frames)
    monkeypatch.setattr(streaming, "recorder", lambda on: recordings.append(on) or recorder(on) or record_on_cpu)
    torch.testing.assert_close(run(TwoWayStream(model, merge), frames), expected, atol=2e-3, rtol=0)
    assert len(recordings) == 2
