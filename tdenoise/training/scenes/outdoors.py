"""Gardens, yards and open stages."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tdenoise.training.scenes import furniture, lighting, materials, patterns, plants, shapes
from tdenoise.training.scenes.dice import TAU, Array, Dice
from tdenoise.training.scenes.materials import Palette
from tdenoise.training.scenes.props import prop
from tdenoise.training.scenes.shapes import boxes, vectors
from tdenoise.training.scenes.world import Thing, World


@dataclass(frozen=True)
class _Terrain:
    """A sum of waves."""

    waves: Array
    phases: Array
    relief: float

    def at(self, xy: Array) -> Array:
        """The points of the ground above `xy`, `[..., 2]`."""
        return vectors(xy[..., 0], xy[..., 1], self.relief * np.sin(xy @ self.waves + self.phases).mean(-1))

    def spot(self, dice: Dice, spread: float) -> Array:
        return self.at(dice.normal(0, spread, 2))


def outdoors(dice: Dice, palette: Palette, night: bool, sunny: bool) -> World:
    green = dice.chance(0.6)
    relief = dice.log(0.15, 1.2) if green else 0.0
    terrain = _Terrain(dice.normal(0, 0.45, (2, 7)), dice.uniform(0, TAU, 7), relief)
    sky = lighting.sky(dice, night, sunny, dice.uniform(0, TAU))
    world = World(sky, np.array([[-8, -8, 0.4 + relief / 2], [8, 8, dice.pick(2, 2, 6) + relief]]))

    def scatter(make: Callable[[], Thing], low: int, high: int, spread: float) -> None:
        for _ in range(dice.count(low, high)):
            world.add(make(), terrain.spot(dice, spread), dice.uniform(0, TAU), landmark=True)

    if green:
        _garden(dice, palette, world, terrain)
        rock = materials.textured(dice, patterns.mottle, dice.color(saturation=(0, 0.3), value=(0.1, 0.5)), 1.5)
        scatter(lambda: plants.tree(dice, palette, dice.uniform(2, 6), dice.count(1000, 3000)), 2, 5, 4)
        scatter(lambda: dice.pick(plants.bush, plants.fern)(dice, palette, dice.log(0.4, 1.6)), 4, 11, 3)
        scatter(lambda: [(shapes.blob(dice, dice.log(0.1, 0.8), dice.pick(8, 16)).faceted(), rock)], 2, 9, 3)
    else:
        world.add([(shapes.panel(600, 600), materials.floor(dice))])
        scatter(lambda: plants.potted(dice, palette, dice.uniform(1, 3)), 0, 2, 3)
    scatter(lambda: prop(dice, palette, dice.log(0.3, 1.8)), *((0, 4) if green else (4, 12)), 2.2)
    scatter(lambda: dice.pick(furniture.dining_set, furniture.chair, furniture.screen)(dice, palette), 0, 3, 2.5)
    scatter(lambda: _fence(dice, palette), 1, 3, 2.5)
    scatter(lambda: _pergola(dice, palette), 0, 1, 3)
    for angle in dice.uniform(0, TAU, dice.pick(0, 1, 2, 5)):
        at = terrain.at(np.array([np.cos(angle), np.sin(angle)]) * dice.uniform(9, 15))
        world.add(_house(dice, palette, night), at, angle - TAU / 4, landmark=True)

    if night or dice.chance(0.25):
        scatter(lambda: lighting.standard(dice, palette, dice.uniform(0.5, 3), dice.log(0.4, 4)), 1, 5, 3)
        if dice.chance(0.35):
            start, end = (terrain.spot(dice, 3.5) + vectors(0, 0, 2.8) for _ in range(2))
            world.add(lighting.garland(dice, palette, start, end, dice.log(1, 8)))
    for _ in range(dice.count(0, 2) if night or not green else 0):
        position = terrain.spot(dice, 3) + vectors(0, 0, dice.uniform(2, 6))
        world.still.lamps.append(
            lighting.hidden(dice, position, terrain.spot(dice, 1), dice.log(3, 30 if night else 150))
        )
    return world


def _garden(dice: Dice, palette: Palette, world: World, terrain: _Terrain) -> None:
    """The ground, with grass, fallen leaves, a pond and distant trees."""
    steps = np.sinh(np.linspace(-6, 6, 61)) * 1.5
    pattern = dice.pick(patterns.mottle, patterns.mottle, patterns.dead_leaves)
    soil = materials.textured(dice, pattern, dice.color((0.06, 0.3), (0.3, 0.9), (0.08, 0.45)), dice.log(0.7, 5))
    world.add([(shapes.sheets(terrain.at(vectors(steps[:, None], steps, 0)[..., :2])), soil)])
    if dice.chance(0.7):
        tufts = dice.normal(0, 3, (dice.count(60, 1500), 2))
        roots = tufts[dice.integers(len(tufts), size=6000)] + dice.normal(0, dice.log(0.03, 0.3), (6000, 2))
        world.add(plants.grass(dice, palette, terrain.at(roots), dice.log(0.1, 0.55)))
    if dice.chance(0.4):
        litter = terrain.at(dice.normal(0, 3.5, (2000, 2))) + vectors(0, 0, 0.02)
        world.add([(shapes.leaves(dice, litter, dice.log(0.05, 0.15)), palette.leaves[-1])])
    if dice.chance(0.4):
        depths = materials.textured(dice, patterns.waves, dice.color((0.25, 0.6), value=(0.01, 0.12)), dice.log(1, 6))
        water = replace(depths, coat=dice.uniform(1, 6), roughness=dice.log(0.04, 0.15), bump=dice.log(0.01, 0.15))
        world.add([(shapes.panel(600, 600), replace(water, roughness_change=0))], (0, 0, -0.08 * terrain.relief))
    if dice.chance(0.6):
        tree = plants.tree(dice, palette, dice.uniform(6, 10), 500)
        for angle in dice.uniform(0, TAU, 9):
            world.add(tree, terrain.at(np.array([np.cos(angle), np.sin(angle)]) * dice.uniform(11, 25)), 5 * angle)


def _fence(dice: Dice, palette: Palette) -> Thing:
    """Pickets, railings or wire mesh."""
    length, height, pitch = dice.uniform(3, 10), dice.uniform(0.7, 2), dice.log(0.06, 0.35)
    rows = max(1, int(height / pitch)) if dice.chance(0.3) else dice.count(1, 2)
    bar = pitch * dice.log(0.05, 0.7 if rows < 3 else 0.25)
    bars = furniture.grille(length, height, int(length / pitch), rows, bar, min(bar, 0.04)).moved((0, 0, height / 2))
    posts = boxes(
        vectors(np.linspace(-0.5, 0.5, int(length / 1.5) + 1) * length, 0, height / 2 - 0.3), (0.09, 0.09, height + 0.9)
    )
    return [(shapes.merge([bars, posts]), dice.pick(*palette.woods, *palette.paints[:3], palette.metals[0]))]


def _pergola(dice: Dice, palette: Palette) -> Thing:
    width, height, signs = dice.uniform(2, 4), dice.uniform(2.1, 3), np.array([-0.45, 0.45])
    roof = furniture.grille(width, width, dice.count(4, 20), dice.count(1, 8), dice.log(0.03, 0.12), 0.1)
    posts = boxes(vectors(signs[:, None] * width, signs * width, height / 2 - 0.3), (0.14, 0.14, height + 0.6))
    deck = boxes(vectors(np.arange(-width / 2, width / 2, 0.15), 0, 0.12), (0.135, width, 0.04))
    return [(shapes.merge([roof.moved((0, 0, height), tilt=TAU / 4), posts, deck]), palette.solid(dice))]


def _house(dice: Dice, palette: Palette, night: bool) -> Thing:
    """A block behind the origin, with rows of windows."""
    columns, floors = dice.count(2, 6), dice.count(1, 4)
    width, height = 2.0 * columns, 2.8 * floors
    spots = vectors(2.0 * np.arange(columns)[:, None] + 1 - width / 2, 0, 2.8 * np.arange(floors) + 1.6).reshape(-1, 3)
    frame = furniture.grille(1.1, 1.4, dice.count(1, 3), dice.count(1, 3), 0.06, 0.14)
    lit = materials.plain(lighting.tint(dice) * 0.8, emission=dice.log(0.2, 2))
    return [
        (boxes((0, 2.5, height / 2 - 1), (width, 5, height + 2)), dice.pick(materials.stone, materials.wall)(dice)),
        (boxes(vectors(0, 2.5, 2.8 * np.arange(1, floors + 1)), (width + 0.4, 5.4, 0.15)), palette.paints[0]),
        (shapes.merge([frame.moved(spot) for spot in spots]), palette.solid(dice)),
        (boxes(spots, (1.1, 0.03, 1.4)), lit if night else materials.plain(np.full(3, 0.02), coat=4, roughness=0.05)),
    ]
