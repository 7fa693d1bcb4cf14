"""Things that grow."""

import numpy as np

from tdenoise.training.scenes import materials, shapes
from tdenoise.training.scenes.dice import Array, Dice, unit
from tdenoise.training.scenes.materials import Palette
from tdenoise.training.scenes.shapes import vectors
from tdenoise.training.scenes.world import Thing, place


def tree(dice: Dice, palette: Palette, height: float, leaves: int = 2000) -> Thing:
    count = dice.count(6, 16)
    trunk = shapes.strands(np.zeros(3), np.array([0, 0, 0.8 * height]), dice.normal(0, 0.06 * height, 3), 8)
    growth = (
        unit(dice.normal(size=(count, 3)) * (1, 1, 0.3) + (0, 0, 0.6)) * height * dice.uniform(0.2, 0.45, (count, 1))
    )
    limbs = shapes.strands(trunk[dice.integers(3, 8, count)], growth, dice.normal(0, 0.06 * height, (count, 3)))
    tips = limbs[:, 2:].reshape(-1, 3).repeat(3, 0)
    twigs = shapes.strands(tips, dice.normal(0, 0.07 * height, tips.shape), (0, 0, -0.02 * height), 2)
    crown = twigs[dice.integers(len(twigs), size=leaves), 1] + dice.normal(
        0, height * dice.uniform(0.02, 0.05), (leaves, 3)
    )
    girth = height * dice.uniform(0.012, 0.035)
    wood = [
        shapes.tubes(trunk, np.linspace(1, 0.3, 8) * girth, 8),
        shapes.tubes(limbs, np.linspace(0.4, 0.12, 4) * girth, 4),
        shapes.tubes(twigs, 0.07 * girth, 3),
    ]
    size = height * dice.uniform(1.2, 3) / np.sqrt(leaves)
    return [(shapes.merge(wood), palette.woods[0]), (shapes.leaves(dice, crown, size), dice.pick(*palette.leaves))]


def bush(dice: Dice, palette: Palette, height: float) -> Thing:
    count = dice.count(300, 1200)
    crown = unit(dice.normal(size=(count, 3))) * dice.uniform(0.25, 0.6, (count, 1)) * height + (0, 0, 0.45 * height)
    size = height * dice.uniform(2, 4) / np.sqrt(count)
    thing = [(shapes.leaves(dice, crown, size), dice.pick(*palette.leaves))]
    if dice.chance(0.35):
        blossom = materials.plain(dice.color(value=(0.6, 0.9)), translucency=0.3)
        thing.append((shapes.leaves(dice, crown[::7] * 1.08, 0.8 * size), blossom))
    return thing


def fern(dice: Dice, palette: Palette, height: float) -> Thing:
    count = dice.count(10, 60)
    growth = unit(dice.normal(0, 0.4, (count, 3)) + np.array([0, 0, 1])) * height * dice.uniform(0.7, 1.4, (count, 1))
    paths = shapes.strands(np.zeros((count, 3)), growth, growth * (0.5, 0.5, -dice.uniform(0.1, 0.6)), 6)
    widths = np.array([0.15, 0.5, 0.9, 1, 0.7, 0.05]) * height * dice.log(0.02, 0.16)
    return [(shapes.blades(dice, paths, widths), dice.pick(*palette.leaves))]


def potted(dice: Dice, palette: Palette, height: float) -> Thing:
    pot = shapes.lathe(np.array([0.01, 0.12, 0.125, 0.17, 0.15, 0.01]), (0, 0, 0.02, 0.3, 0.3, 0.27))
    plant = tree(dice, palette, 0.8, 300) if dice.chance(0.5) else fern(dice, palette, 0.7)
    return place([(pot, dice.pick(*palette.paints)), *place(plant, (0, 0, 0.27))], scale=height)


def grass(dice: Dice, palette: Palette, roots: Array, height: float) -> Thing:
    growth = (
        (dice.normal(0, 0.25, roots.shape) + np.array([0, 0, 1])) * height * dice.uniform(0.4, 1.2, (len(roots), 1))
    )
    paths = shapes.strands(roots, growth, growth * (1, 1, -0.2), 3)
    return [(shapes.blades(dice, paths, np.array([1, 0.8, 0.1]) * dice.log(0.006, 0.03)), palette.leaves[0])]


def fur(dice: Dice, radius: float) -> Thing:
    """A ball of hair."""
    count, length = dice.count(1500, 4000), radius * dice.log(0.3, 1.2)
    outward = unit(dice.normal(size=(count, 3)))
    growth = (outward + dice.normal(0, dice.uniform(0.05, 0.3), (count, 3))) * length
    comb = np.sin(outward @ dice.normal(0, 3, (3, 3))) * 0.4 + vectors(0, 0, -dice.uniform(0, 0.9))
    hairs = shapes.tubes(
        shapes.strands(outward * radius * 0.6, growth, comb * length, 3),
        np.array([1, 0.8, 0.2]) * radius * dice.log(0.004, 0.014),
        3,
    )
    color = dice.color(dice.pick((0.03, 0.12), (0, 1)), value=(0.1, 0.9))
    hair = materials.plain(color, coat=2, roughness=dice.uniform(0.25, 0.5), translucency=0.2)
    return place([(shapes.ball(0.62 * radius, 12), hair), (hairs, hair)], (0, 0, radius))
