"""The tracer, on scenes whose images can be worked out."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.ndimage import map_coordinates

pytest.importorskip("mitsuba")

from tdenoise import Frame, ops
from tdenoise.training.scenes import materials, patterns, shapes
from tdenoise.training.scenes.camera import Camera
from tdenoise.training.scenes.dice import Dice
from tdenoise.training.scenes.habits import NO_CLAMP, Habits
from tdenoise.training.scenes.passes import pass_guides
from tdenoise.training.scenes.tracer.film import Film
from tdenoise.training.scenes.tracer.stage import Stage
from tdenoise.training.scenes.world import Body, Fog, Lamp, Portal, Sky, Switch, World

pytestmark = pytest.mark.usefixtures("tracer")

WHITE = np.ones(3)
GROUND = (shapes.panel(600, 600), materials.plain(0.5 * WHITE))
SPOT = Camera(np.array([0.5, 0, 0.5]), np.zeros(3), focal=1e4)
"""Sees only the ground at the origin."""
WIDE = Camera(np.array([0, -4.0, 4]), np.zeros(3), focal=70.0)


def world_of(*parts, sky=0.0, sun=0.0, lamps=(), **fields):
    heavens = Sky(sky * WHITE, sky * WHITE, WHITE, None, sun * WHITE, np.array([0, 0.6, 0.8]), 0.01)
    return World(heavens, np.zeros((2, 3)), Body(list(parts), list(lamps)), **fields)


def render(world, camera=SPOT, size=8, seeds=(1,), frames=(0,), **habits):
    return Film(Stage(world, 2), camera, size, size).render(Habits(**{"spp": 256} | habits), 1.0, seeds, frames)


GLOBE = (shapes.ball(0.5, 48).moved((0, 0, 2)), materials.plain(WHITE / 100, emission=1600))


@pytest.mark.parametrize(
    ("world", "irradiance"),
    [
        (world_of(GROUND, sky=1), np.pi),
        (world_of(GROUND, sun=5), 4),
        (world_of(GROUND, lamps=[Lamp((0, 0, 2), 8 * WHITE, 0.01)]), 2),
        (world_of(GROUND, GLOBE), np.pi),
        (world_of(GROUND, bodies=[Body([GLOBE], pivot=(0, 0, 4), axis=(1, 0, 0), spin=np.pi)]), np.pi),
        (world_of(GROUND, GLOBE, sun=5, sky=1), np.pi + 4 + np.pi * 15 / 16),
        (world_of(GROUND, sun=5, bodies=[Body([(shapes.ball(0.2), materials.plain(0 * WHITE))], pivot=(0, 3, 4))]), 0),
    ],
    ids=["sky", "sun", "point", "globe", "moving globe", "all three", "moving shadow"],
)
def test_direct_light(world, irradiance):
    color = render(world, frames=[1], sobol=True, bounces=1)[:, :, :3]
    assert color.mean() == pytest.approx(0.5 * irradiance / np.pi, rel=0.015)


@pytest.mark.parametrize(
    "traits", [{}, {"translucency": 0.4}, {"coat": 1, "roughness": 0.2}, {"metal": 1, "roughness": 0}, {"glass": 1}]
)
def test_white_things_and_fog_vanish_under_an_even_sky(traits):
    ball = (shapes.ball(1, 64), materials.plain(WHITE, **{"roughness": 0} | traits))
    world = world_of(ball, sky=1, fog=Fog(0.4, 1.0, (0, 0, 0), 2.0))
    color = render(world, replace(WIDE, focal=30.0), bounces=60, glossy_blur=0.0)[:, :, :3]
    assert color.mean() == pytest.approx(1, abs=0.03)


def test_sampling_the_sky_through_windows_only_lowers_the_noise():
    roof = shapes.boxes(np.array([[150.5, 0, 2], [-150.5, 0, 2], [0, 150.5, 2], [0, -150.5, 2]]), (300, 300, 1e-3))
    skylight = Portal(np.array([0, 0, 2.0]), np.array([0.5, 0, 0]), np.array([0, 0.5, 0]))
    world = world_of(GROUND, (roof, GROUND[1]), sky=1, portals=[skylight])
    naive, guided = (render(world, size=16, naive_lights=naive, bounces=1)[0, 0, 0] for naive in (True, False))
    assert naive.mean() == pytest.approx(guided.mean(), rel=0.03)
    assert guided.std() < 0.3 * naive.std()


def test_sobol_lowers_the_error_and_blue_noise_spreads_it():
    def errors(**habits):
        error = render(world_of(GROUND, sky=1), size=32, spp=16, **habits)[0, 0, 0] - 0.5
        return error.std(), error.reshape(8, 4, 8, 4).mean((1, 3)).std()

    white, sobol, blue = errors(), errors(sobol=True), errors(sobol=True, blue_noise=True)
    assert sobol[0] < 0.6 * white[0]
    assert blue[1] < 0.6 * sobol[1]


def test_only_a_fixed_seed_repeats_the_noise():
    fixed, moving = (
        render(world_of(GROUND, sky=1), size=32, seeds=(1, 2), frames=(0, 1), spp=2, fixed_seed=fixed)[:, :, 0]
        for fixed in (True, False)
    )
    assert np.array_equal(fixed[:, 0], fixed[:, 1])
    assert np.abs(np.corrcoef(moving.reshape(4, -1)) - np.eye(4)).max() < 0.12
    assert abs(np.corrcoef(fixed[:, 0].reshape(2, -1))[0, 1]) < 0.12


@pytest.mark.parametrize(("splat", "low", "high"), [(False, -0.1, 0.1), (True, 0.25, 0.5)])
def test_only_splatting_correlates_neighbours(splat, low, high):
    image = render(world_of(GROUND, sky=1), size=32, spp=4, filter_sigma=0.5, splat=splat)[0, 0, 0]
    assert image.mean() == pytest.approx(0.5, abs=0.02)
    assert low < np.corrcoef(image[:, 1:].ravel(), image[:, :-1].ravel())[0, 1] < high


def test_the_clamp_spares_direct_light():
    world = world_of(GROUND, (shapes.panel(600, 600).moved((0, 0, 3)), GROUND[1]), lamps=[Lamp((0, 0, 2), WHITE, 0.01)])
    free, clamped = (render(world, clamp=clamp)[:, :, :3].mean() for clamp in (NO_CLAMP, 1e-6))
    assert clamped == pytest.approx(0.5 / 4 / np.pi, rel=0.01)
    assert free > 1.2 * clamped


def test_a_lamp_switches_on_between_frames():
    lamp = Lamp((0, 0, 2), WHITE, 0.01, switched=True)
    off, on = render(world_of(GROUND, lamps=[lamp], switch=Switch(0.5, 0.01, 0.0, 1.0)), frames=(0, 1))[0, :, :3]
    assert off.max() == 0 < on.min()


@pytest.mark.parametrize(("followed", "albedo", "normal"), [(False, 0, (0, 0, 1)), (True, 0.4, (0, 0, -1))])
def test_guides_in_a_mirror(followed, albedo, normal):
    mirror = (GROUND[0], materials.plain(0.8 * WHITE, metal=1, roughness=0))
    world = world_of(mirror, (GROUND[0].moved((0, 0, 3)), GROUND[1]))
    guides = render(world, followed_guides=followed)[0, 0, 3:].mean((1, 2))
    np.testing.assert_allclose(guides, [albedo] * 3 + list(normal), atol=0.01)


def test_motion_warps_a_frame_onto_its_neighbours():
    dice = Dice(0)
    texture = materials.Material(np.eye(3), patterns.waves(dice), repeat=25.0)
    slab = [(shapes.panel(3, 3), replace(texture, repeat=15.0))]
    body = Body(slab, pivot=(0, 0, 0.7), swing=(1, 0, 0), curve=(0, 1, 0), rate=0.2, spin=0.1)
    camera = replace(WIDE, eye_velocity=(0.2, 0.1, 0), target_velocity=(-0.2, 0, 0), roll_rate=0.03, zoom_rate=0.03)
    film = Film(Stage(world_of((GROUND[0], texture), sky=1, bodies=[body]), 3), camera, 80, 56)
    albedo = film.render(Habits(spp=16, sobol=True, filter_sigma=0.5), 1.0, [0], range(3))[0, :, 3]
    survey = film.survey(Habits(), 0, 0, [1])[0]

    def error(other, motion):
        warped = map_coordinates(other, np.indices(other.shape) + motion[::-1], mode="nearest")
        return np.quantile(np.abs(warped - albedo[1])[10:-10, 10:-10], 0.75)

    for other, motion in ((albedo[0], survey[1:3]), (albedo[2], survey[3:])):
        assert np.median(np.hypot(*motion)) > 2
        for shift in ((0.2, 0), (-0.2, 0), (0, 0.2), (0, -0.2)):
            assert error(other, motion) < 0.7 * error(other, motion + np.reshape(shift, (2, 1, 1)))


def test_depth_is_planar_and_the_sky_has_none():
    camera = Camera(np.array([0, 0, 1.0]), np.array([0, 1, 1.0]), focal=8.0, target_velocity=(0.1, 0, 0))
    film = Film(Stage(world_of(GROUND, sky=1), 1), camera, 8, 8)
    still, moving = (film.survey(Habits(sky_motion=moves), 0, 0, [0])[0] for moves in (False, True))
    np.testing.assert_allclose(still[0], np.tile(np.r_[[0] * 4, 8 / np.arange(0.5, 4)][:, None], 8), rtol=1e-4)
    assert not still[1:, :4].any()
    assert moving[1, :4].min() > 0.7


def history_errors(ground, camera, share, motion):
    """The RMS error of the last frame's `share` on the ground, warped along geometric vectors and along `motion`."""
    paper = materials.Material(np.eye(3), patterns.dead_leaves(Dice(0)), repeat=6.0)
    ball = Body([(shapes.ball(0.6, 32), paper)], pivot=(0, 1, 1.0), swing=(1, 0, 0), rate=0.15)
    film = Film(Stage(world_of(ground, sky=0.5, sun=2, bodies=[ball]), 2), camera, 64, 64)
    images = torch.from_numpy(film.render(Habits(spp=64, sobol=True), 1.0, [1], [0, 1], split=True)[0])
    guides = pass_guides(film.causes(Habits(), [0, 1]), camera)
    frames = Frame(images[:, :3]).with_passes(torch.cat([images[:, 9:], guides], 1))
    before, now = ops.tone(getattr(frames, share)).split(1)
    geometric, reliable = torch.from_numpy(film.survey(Habits(), 0, 0, [1])[:, 1:3]), getattr(frames, motion)[1:]
    on_ground = (ops.box_mean(images[:, 8:9], 3) > 0.999).all(0, keepdim=True)
    region = on_ground & (ops.box_mean((reliable - geometric).norm(dim=1, keepdim=True), 3) > 0.05)
    assert region.sum() > 100
    sharp = torch.ones_like(now[:, :1])
    errors = ((ops.cubic_warp(before, x, sharp) - now).square().mean(1, keepdim=True) for x in (geometric, reliable))
    return [error[region].mean().sqrt().item() for error in errors]


LOW = Camera(np.array([0, -4.0, 2]), np.zeros(3), focal=70.0)
MIRROR = (GROUND[0], materials.plain(0.8 * WHITE, metal=1.0, roughness=0.05))


@pytest.mark.parametrize("camera", [LOW, replace(LOW, eye_velocity=(0.2, 0, 0))], ids=["still", "orbiting"])
@pytest.mark.parametrize(
    "scene", [(GROUND, "key_light", "shadow_motion"), (MIRROR, "specular", "specular_motion")], ids=["shadow", "mirror"]
)
def test_shadows_and_reflections_are_followed_by_their_own_motion(camera, scene):
    geometric, reliable = history_errors(scene[0], camera, *scene[1:])
    assert reliable < 0.7 * geometric


def test_a_centred_first_sample_sees_the_same_under_any_seed():
    world = world_of((shapes.ball(1), GROUND[1]), sky=1)

    def differ(**habits):
        one, other = render(world, replace(WIDE, focal=20.0), seeds=(1, 2), **habits)[:, 0, 6:9]
        return not np.array_equal(one, other)

    assert not differ(spp=1, centred=True) and differ(spp=1) and differ(spp=2, centred=True)
