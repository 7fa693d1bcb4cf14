"""Judging a view from a few of its pixels, before it is rendered."""

from dataclasses import replace

import numpy as np

from tdenoise.training.scenes.camera import Camera
from tdenoise.training.scenes.dice import Array, Dice
from tdenoise.training.scenes.habits import NO_CLAMP, Habits
from tdenoise.training.scenes.recipe import Recipe
from tdenoise.training.scenes.tracer.film import Film
from tdenoise.training.scenes.tracer.stage import Stage

_WIDTH = 24
_SPP = 32
_NEAREST = 0.45
_MAX_NOISE = 0.065
"""After the tone curve, at twice `_SPP`. A reference of 256 samples has about half of it."""
_MIDDLE_GREY = 0.19


def tone(radiance: Array) -> Array:
    """The curve by which images are judged."""
    return (radiance / (1 + radiance)) ** (1 / 2.2)


def measure_distance(recipe: Recipe, stage: Stage, camera: Camera) -> float | None:
    """The typical depth, unless something blocks the view or it is nearly all sky."""
    depth = _film(recipe, stage, camera).survey(Habits(), 0, 0, [0, recipe.frames - 1])[:, 0]
    hit = depth[depth > 0]
    if hit.size < 0.25 * depth.size or np.quantile(hit, 0.15) < _NEAREST:
        return None
    return float(np.quantile(hit, 0.4))


def expose(dice: Dice, recipe: Recipe, stage: Stage, camera: Camera, habits: Habits, tolerance: float) -> float | None:
    """A good exposure, unless the view is black, dull, runs into something or is too noisy to give a reference."""
    if not measure_distance(recipe, stage, camera):
        return None
    film, frames = _film(recipe, stage, camera), [0, recipe.frames - 1]
    unclamped = replace(habits.reference(_SPP // 2), naive_lights=False, clamp=NO_CLAMP)
    luminance = film.render(unclamped, 1.0, [0], frames)[0, :, :3].mean(1)
    level = np.exp(np.log(luminance + 0.04 * np.quantile(luminance, 0.75) + 1e-9).mean((1, 2)).max())
    if level < 1e-4:
        return None
    exposure = _MIDDLE_GREY / float(level)
    first, second = tone(film.render(habits.reference(_SPP), exposure, [1, 2], frames)[:, :, :3])
    noise = np.square(first - second).mean() ** 0.5 / 2
    contrast = np.sqrt(
        max(np.mean([np.cov(a.ravel(), b.ravel())[0, 1] for a, b in zip(first, second, strict=True)]), 0)
    )
    black = (luminance * exposure < 1e-3).mean((1, 2)).min()
    if noise > _MAX_NOISE * tolerance or black > 0.35 * tolerance or contrast * tolerance < dice.uniform(0.03, 0.14):
        return None
    return exposure * dice.log(0.5, 1.5)


def _film(recipe: Recipe, stage: Stage, camera: Camera) -> Film:
    stride = max(recipe.width, recipe.height) / _WIDTH
    return Film(stage, camera, max(round(recipe.width / stride), 2), max(round(recipe.height / stride), 2), stride)
