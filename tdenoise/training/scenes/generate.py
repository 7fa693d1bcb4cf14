"""One clip of a recipe: draw a world, find a good view of it, and render that."""

import zlib
from dataclasses import dataclass

import numpy as np
import torch

from tdenoise.training.clip import Clip
from tdenoise.training.scenes.camera import Camera, animate, draw_view
from tdenoise.training.scenes.dice import Array, Dice
from tdenoise.training.scenes.habits import Habits, draw_habits
from tdenoise.training.scenes.passes import pass_guides
from tdenoise.training.scenes.recipe import Recipe
from tdenoise.training.scenes.scouting import expose, measure_distance
from tdenoise.training.scenes.staging import draw_traits, draw_world, polish
from tdenoise.training.scenes.tracer.film import Film
from tdenoise.training.scenes.tracer.stage import Stage

_VIEWS = 5
"""Views of one world that are tried before the next is built."""


@dataclass(frozen=True)
class Take:
    """Everything that decides how a clip looks, apart from its noise."""

    stage: Stage
    camera: Camera
    habits: Habits
    exposure: float


def generate(recipe: Recipe, index: int) -> Clip:
    """Clip `index` of the recipe. `tracer.arrays.use_device` must have been called."""
    dice = Dice(zlib.crc32(recipe.split.encode()), recipe.seed, index)
    return shoot(dice, recipe, find_take(dice, recipe))


def find_take(dice: Dice, recipe: Recipe) -> Take:
    """The first view that passes. The traits are drawn once, so that their shares are as the recipe says."""
    traits = draw_traits(dice, recipe.chances)
    habits = draw_habits(dice, recipe, traits)
    tolerance = 1.0
    while True:
        world = draw_world(dice, traits, recipe.frames)
        if recipe.glossy:
            polish(world)
        stage = Stage(world, recipe.frames)
        for _ in range(_VIEWS):
            view = draw_view(dice, recipe, world)
            if distance := measure_distance(recipe, stage, view):
                camera = animate(dice, recipe, traits, view, distance)
                if exposure := expose(dice, recipe, stage, camera, habits, tolerance):
                    return Take(stage, camera, habits, exposure)
            tolerance *= 1.04


def shoot(dice: Dice, recipe: Recipe, take: Take) -> Clip:
    film, habits = Film(take.stage, take.camera, recipe.width, recipe.height), take.habits
    frames, referenced = range(recipe.frames), recipe.referenced
    seeds = dice.choice(1 << 32, 2 + (recipe.renders if recipe.format == "clip" else 1), replace=False).tolist()
    noisy = _rounded(film.render(habits, take.exposure, seeds[2:], frames, recipe.passes), recipe.mantissa_bits)
    clean = np.zeros((2, recipe.frames, 9, recipe.height, recipe.width), np.float32)
    if referenced:
        clean[:, referenced] = film.render(habits.reference(recipe.reference_spp), take.exposure, seeds[:2], referenced)
    surveys = {n: film.survey(habits, n, seeds[2], frames) for n in {habits.depth_samples, habits.motion_samples}}
    motions = surveys[habits.motion_samples]
    passes = None
    if recipe.passes:
        guides = pass_guides(film.causes(habits, frames), take.camera).expand(len(noisy), -1, -1, -1, -1)
        passes = torch.cat([_half(noisy[:, :, 9:]), guides.half()], 2)
    return Clip(
        color=_half(noisy[:, :, :3]),
        albedo=_half(noisy[:, :, 3:6]),
        normal=_half(noisy[:, :, 6:9]),
        depth=_half(surveys[habits.depth_samples][:, :1]),
        motion=_half(motions[:, 1:3]),
        forward_motion=_half(motions[:, 3:]),
        reference=_half(clean[:, :, :3]),
        reference_albedo=_half(clean[0, :, 3:6]),
        reference_normal=_half(clean[0, :, 6:]),
        has_reference=torch.tensor([t in referenced for t in frames]),
        fixed_seed=torch.tensor(habits.fixed_seed),
        passes=passes,
    )


def _rounded(images: Array, bits: int) -> Array:
    """32-bit floats, rounded to this many bits of mantissa."""
    dropped = 23 - bits
    return ((images.view(np.uint32) + (1 << dropped - 1)) >> dropped << dropped).view(np.float32)


def _half(images: Array) -> torch.Tensor:
    return torch.from_numpy(images).half()
