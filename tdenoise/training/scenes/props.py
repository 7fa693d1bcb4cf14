"""Small things that stand on tables, floors and lawns."""

import numpy as np
from scipy.interpolate import CubicSpline

from tdenoise.training.scenes import plants, shapes
from tdenoise.training.scenes.dice import TAU, Dice
from tdenoise.training.scenes.materials import Palette
from tdenoise.training.scenes.shapes import Mesh, vectors
from tdenoise.training.scenes.world import Thing


def prop(dice: Dice, palette: Palette, height: float) -> Thing:
    """Any ornament, about `height` tall."""
    if dice.chance(0.13):
        return plants.potted(dice, palette, 1.4 * height)
    mesh = dice.weighted({_vase: 4, _ball: 2, _sculpture: 1.5, _knot: 1, _block: 2, _cage: 0.7, _heap: 1})(dice)
    mesh = mesh.faceted() if dice.chance(0.12) else mesh
    return [(mesh.moved(turn=dice.uniform(0, TAU), scale=height), dice.pick(*palette.others, *palette.metals[:1]))]


def _vase(dice: Dice) -> Mesh:
    heights = np.linspace(0, 1, 12)
    radii = np.maximum(CubicSpline(np.linspace(0, 1, 4), dice.uniform(0.06, 0.36, 4))(heights), 0.03)
    squat = dice.pick(1, 1, 0.4)
    return shapes.lathe(np.r_[1e-3, radii, 0.85 * radii[-1], 1e-3] / squat**0.5, np.r_[0, heights, 1, 0.8] * squat, 18)


def _ball(dice: Dice) -> Mesh:
    return shapes.ball(0.4, 28).moved((0, 0, 0.4))


def _sculpture(dice: Dice) -> Mesh:
    return shapes.blob(dice, 0.4, 32).moved((0, 0, 0.38))


def _knot(dice: Dice) -> Mesh:
    angle = np.linspace(0, TAU, 70)
    turns, twists = dice.pick((1, 0), (2, 3), (3, 2), (1, 6))
    reach = 0.33 + 0.13 * np.cos(twists * angle)
    path = vectors(reach * np.cos(turns * angle), 0.16 * np.sin(twists * angle), 0.5 + reach * np.sin(turns * angle))
    return shapes.tubes(path, dice.log(0.012, 0.1), 8)


def _block(dice: Dice) -> Mesh:
    size = dice.uniform(0.25, 1, 3)
    centre = (0, 0, size[2] / 2)
    return shapes.boxes(centre, size) if dice.chance(0.6) else shapes.cushion(centre, size, dice.uniform(0.1, 0.5))


def _cage(dice: Dice) -> Mesh:
    angle, z = np.linspace(0, TAU, dice.count(8, 30))[1:, None], np.linspace(0, 1, 7)
    reach, angle = 0.4 * np.sqrt(1.01 - z**4), angle + dice.pick(0, 1.5) * z
    return shapes.tubes(vectors(reach * np.cos(angle), reach * np.sin(angle), z), dice.log(0.004, 0.02), 4)


def _heap(dice: Dice) -> Mesh:
    pebble = shapes.ball(0.13, 10)
    return shapes.merge([pebble.moved((*dice.normal(0, 0.22, 2), 0.12)) for _ in range(dice.count(3, 10))])
