from dataclasses import replace

import pytest
import torch

from tdenoise import Frame, InputError
from tdenoise.models import SVGF
from tdenoise.models.svgf import STAGES

VARIANTS = [{}, {"feedback": True}, {"filter_first": True}, {"refined": True}]


def wall(level=1.0, noise=0.5, size=(24, 32), **fields):
    """A flat grey wall, with log-normal noise whose deviation is the share `noise` of the mean."""
    ones, spread = torch.ones(1, 1, *size), torch.tensor(1 + noise**2).log()
    color = level * (spread.sqrt() * torch.randn(1, 1, *size) - spread / 2).exp().repeat(1, 3, 1, 1)
    guides = {"albedo": ones.repeat(1, 3, 1, 1) / 2, "normal": torch.cat([0 * ones, 0 * ones, ones], 1), "depth": ones}
    return Frame(color, **guides | fields)


def clutter(count, size=(12, 15)):
    """Moving frames with texture, and a corner of black sky."""
    hit = torch.ones(1, 1, *size)
    hit[..., :7, :7] = 0
    albedo, normal, depth = torch.rand(1, 3, *size), torch.rand(1, 3, *size) / 2, 1 + torch.rand(1, 1, *size) / 10
    guides = albedo * hit, normal * hit, depth * hit, torch.full((1, 2, *size), 0.3)
    return [Frame(torch.rand(1, 3, *size) ** 3 * hit, *guides) for _ in range(count)]


def run(model, frames, history=None):
    for frame in frames:
        image, history = model(frame, history)
    return image, history


@pytest.fixture
def model():
    return SVGF().requires_grad_(False)


def test_plain_blending_leaves_the_known_share_of_the_variance():
    model = SVGF(0, pinned={"alpha": 0.2}, without=["history_clamp", "change_test", "firefly_clamp"])
    image, _ = run(model.requires_grad_(False), [wall(noise=0.2, size=(96, 96)) for _ in range(24)])
    assert image.var().item() / 0.2**2 == pytest.approx(0.2 / (2 - 0.2), rel=0.06)


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (2, 1), (13, 18)])
def test_a_constant_image_stays_constant(model, size):
    frame = wall(0.7, 0, size, motion=torch.full((1, 2, *size), 0.4))
    torch.testing.assert_close(run(model, [frame] * 3)[0], frame.color)


def test_noise_falls_with_history(model):
    first, history = model(wall())
    later, _ = run(model, [wall() for _ in range(8)], history)
    assert (later - 1).norm() < 0.7 * (first - 1).norm() < 0.2 * (wall().color - 1).norm()


@pytest.mark.parametrize("noise", [0.1, 0.5, 1.5])
def test_energy_follows_a_light_from_the_frame_that_it_switches(model, noise):
    _, history = run(model, [wall(1, noise, (96, 96)) for _ in range(6)])
    for level in (0.25, 1.5, 4, 100):
        after = history
        for _ in range(2):
            image, after = model(wall(level, noise, (96, 96)), after)
            assert image.mean().item() == pytest.approx(level, rel=0.05)


def test_a_light_in_the_dark(model):
    assert run(model, [wall(0)] * 3 + [wall(2)])[0].mean().item() == pytest.approx(2, rel=0.05)


def test_a_cut_and_a_new_resolution_start_afresh(model):
    _, history = run(model, [wall(), wall()])
    depth = torch.full((1, 1, 24, 32), 3.0)
    depth[..., :4, :8] = 1  # Some of the new view matches the old by chance.
    for frame in (wall(depth=depth), wall(size=(12, 16))):
        torch.testing.assert_close(model(frame, history)[0], model(frame)[0])


def test_a_change_of_exposure_keeps_the_history(model):
    _, history = run(model, [wall(exposure=1.0) for _ in range(3)])
    frame = wall(exposure=1.0)
    brighter = replace(frame, color=8 * frame.color, exposure=8.0)
    torch.testing.assert_close(model(brighter, history)[0], 8 * model(frame, history)[0])


def test_history_follows_the_origin(model):
    whole = wall(noise=0, depth=1.5 ** torch.arange(32.0).floor_divide(3).expand(1, 1, 24, 32))
    _, history = model(whole.map_images(lambda image: image[..., :20]))
    _, history = model(replace(whole.map_images(lambda image: image[..., 6:]), origin=(6, 0)), history)
    assert history["length"][0, 0, 12].tolist() == pytest.approx([2] * 14 + [1] * 12)


def test_another_object_at_the_same_depth_has_no_history(model):
    ids = torch.zeros(1, 1, 24, 32, dtype=torch.int32)
    _, history = model(wall(noise=0, object_id=ids))
    ids[..., 20:] = 7
    _, history = model(wall(noise=0, object_id=ids), history)
    assert history["length"][0, 0, 12].tolist() == pytest.approx([2] * 20 + [1] * 12)


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_units_of_light_and_distance_do_not_matter(model, scale):
    frames = clutter(3)
    scaled = [replace(frame, color=frame.color * scale, depth=frame.depth / scale) for frame in frames]
    torch.testing.assert_close(run(model, scaled)[0] / scale, run(model, frames)[0], atol=1e-4, rtol=1e-3)


def test_values_that_are_not_finite_do_not_spread(model):
    frames = [wall(motion=torch.zeros(1, 2, 24, 32)) for _ in range(2)]
    for i, name in enumerate(("color", "albedo", "normal", "depth", "motion")):
        getattr(frames[i % 2], name)[0, 0, 3 * i, :3] = torch.tensor([torch.nan, torch.inf, -torch.inf])
    assert run(model, frames * 2)[0].mean().item() == pytest.approx(1, rel=0.1)


def gradients(model, frames):
    colors = [frame.color.requires_grad_() for frame in frames]
    image, _ = run(model, frames)
    learned = {name: raw for name, raw in model.constants.raw.items() if raw.requires_grad}
    found = torch.autograd.grad(image.square().sum(), [colors[0], *learned.values()])
    assert all(value.isfinite().all() for value in (image, *found))
    return image, dict(zip(["first frame", *learned], found, strict=True))


def test_gradients_reach_the_first_frame_and_the_constants():
    initial = {"alpha": 0.9, "albedo_alpha": 0.9, "firefly_k": 1.1, "change_threshold": 1.1, "normal_threshold": 0.5}
    model = SVGF(2, initial | {"depth_threshold": 0.02, "clamp_k": 0.2}, feedback=True, refined=True)
    _, found = gradients(model, [*clutter(2), *clutter(1)])
    assert {name for name, gradient in found.items() if not gradient.all()} <= {"first frame", "cut_threshold"}
    assert found["first frame"].any()


@pytest.mark.parametrize("missing", [["albedo"], ["normal"], ["depth"], ["albedo", "normal", "depth", "motion"]])
def test_missing_guides(missing):
    frames = [replace(frame, **dict.fromkeys(missing)) for frame in clutter(2)]
    image, _ = gradients(SVGF(1), frames)
    assert image[..., 7:].std() < 0.8 * frames[-1].color[..., 7:].std()


@pytest.mark.parametrize("stage", STAGES)
def test_each_stage_switches_off(stage):
    frames, tight = clutter(2), {"firefly_k": 1.1, "change_threshold": 4, "normal_threshold": 0.5, "clamp_k": 0.11}
    frames[1] = replace(frames[1], color=(3 if stage == "change_test" else 1) * frames[1].color)
    refined = stage in ("albedo_stop", "sharp_history")
    image, _ = gradients(SVGF(1, tight, without=[stage], refined=refined), frames)
    assert (image - run(SVGF(1, tight, refined=refined), frames)[0]).abs().max() > 1e-3


def test_without_history_every_frame_is_a_first():
    model, frames = SVGF(1, without=["history"]), clutter(3)
    torch.testing.assert_close(run(model, frames)[0], run(model, frames[-1:])[0])


@pytest.mark.parametrize("options", VARIANTS, ids=str)
@torch.no_grad()
def test_weights_give_the_image_and_are_linear(options):
    model, history, histories = SVGF(2, {"firefly_k": 2}, **options), None, [None] * 3
    for frame in clutter(3):
        image, history, weights = model.step(frame, history)
        part = torch.randn_like(image)
        signals = frame.color, part, frame.color - 2 * part
        (whole, a, b), histories = zip(*map(weights.apply, signals, histories), strict=True)
        torch.testing.assert_close(whole, image)
        torch.testing.assert_close(2 * a + b, image)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"without": ["magic"]}, "no stage is named magic"), ({"feedback": True, "filter_first": True}, "feedback")],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        SVGF(**options)
