"""Surfaces, and the families that they are drawn from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tdenoise.training.scenes import patterns
from tdenoise.training.scenes.dice import Array, Dice


@dataclass(frozen=True, eq=False)
class Material:
    """A two-sided surface: diffuse under a glossy coat, or metal, or glass."""

    colors: Array
    """`[3, 3]`. The pattern blends the first into the second, and that into the third. No pattern gives the first."""
    pattern: patterns.Pattern | None = None
    repeat: float = 1.0
    """Metres between repeats of the pattern, which is projected along the nearest axis."""
    bump: float = 0.0
    roughness: float = 0.5
    roughness_change: float = 0.0
    """What the pattern adds to the roughness."""
    coat: float = 0.0
    metal: float = 0.0
    glass: float = 0.0
    translucency: float = 0.0
    emission: float = 0.0
    """Radiance, as a multiple of the colour. Emitters without a pattern are sampled as lights."""


def plain(color: Array, **traits: float) -> Material:
    return Material(np.tile(color, (3, 1)), **traits)  # type: ignore[arg-type]


def textured(
    dice: Dice, pattern: Callable[[Dice], patterns.Pattern], color: Array, repeat: float, accent: Array | None = None
) -> Material:
    """Shades of `color`, marked with `accent` or a darker shade."""
    shade = color * dice.uniform(0.3, 0.9) * dice.uniform(0.9, 1.1, 3)
    colors = np.stack([color, shade, color * dice.uniform(0.1, 0.6) if accent is None else accent])
    bump = dice.log(0.03, 0.5) * dice.chance(0.45)
    change = dice.uniform(-0.15, 0.3) * dice.chance(0.4)
    return Material(colors, pattern(dice), repeat, bump, roughness_change=change)


def finished(dice: Dice, material: Material, gloss: float) -> Material:
    """Glossy with the chance `gloss`, and otherwise satin or matt."""
    if dice.chance(gloss):
        coat = dice.pick(1.0, 1.0, dice.uniform(1, 4))
        return replace(material, coat=coat, roughness=dice.log(0.06, 0.4), bump=0.3 * material.bump)
    return replace(material, coat=dice.pick(0.0, 1.0), roughness=dice.uniform(0.4, 0.9))


def pale(dice: Dice) -> Array:
    return dice.color(dice.pick((0.05, 0.15), (0, 1)), dice.pick((0, 0.08), (0, 0.45)), (0.45, 0.88))


def paint(dice: Dice) -> Material:
    return finished(dice, plain(dice.pick(pale(dice), dice.color(), dice.color(value=(0.01, 0.15)))), 0.5)


def wood(dice: Dice, pattern: Callable[[Dice], patterns.Pattern] = patterns.wood, gloss: float = 0.5) -> Material:
    color = dice.color((0.03, 0.1), (0.45, 0.92), (0.08, 0.75))
    return finished(dice, textured(dice, pattern, color, dice.log(0.6, 2.5)), gloss)


def stone(dice: Dice, gloss: float = 0.1) -> Material:
    pattern = dice.pick(patterns.mottle, patterns.marble, patterns.tiles, patterns.bricks)
    color = dice.color(dice.pick((0, 0.14), (0, 1)), dice.pick((0, 0.2), (0, 0.75)), (0.12, 0.85))
    return finished(dice, textured(dice, pattern, color, dice.log(0.6, 3), dice.pick(None, pale(dice))), gloss)


def fabric(dice: Dice) -> Material:
    color = dice.pick(pale(dice), dice.color())
    if dice.chance(0.35):
        return finished(dice, plain(color), 0.25)
    pattern = dice.pick(patterns.weave, patterns.weave, patterns.ornament, patterns.mottle)
    return textured(dice, pattern, color, dice.log(0.2, 1.5), dice.color())


def metal(dice: Dice) -> Material:
    color = dice.color(dice.pick((0.04, 0.13), (0, 1)), dice.pick((0, 0.05), (0, 0.7)), (0.35, 0.95))
    base = textured(dice, patterns.mottle, color, dice.log(0.2, 1)) if dice.chance(0.15) else plain(color)
    return replace(base, metal=1.0, roughness=dice.pick(0.0, *dice.uniform(0.12, 0.55, 3)))


def glass(dice: Dice) -> Material:
    color = dice.color(saturation=dice.pick((0, 0.03), (0, 0.5)), value=(0.92, 1))
    return plain(color, glass=1.0, roughness=dice.pick(0, 0, dice.uniform(0.1, 0.3)))


def picture(dice: Dice) -> Material:
    pattern = dice.pick(patterns.dead_leaves, patterns.dead_leaves, patterns.script, patterns.ornament, patterns.marble)
    paper = dice.pick(pale(dice), dice.color())
    colors = np.stack([paper, paper if pattern is patterns.script else dice.color(), dice.color()])
    return finished(dice, Material(colors, pattern(dice), dice.log(0.3, 2)), 0.3)


def wall(dice: Dice) -> Material:
    color = dice.pick(pale(dice), pale(dice), pale(dice), dice.color())
    if dice.chance(0.6):
        return finished(dice, plain(color), 0.05)
    if dice.chance(0.5):
        pattern = dice.pick(patterns.mottle, patterns.ornament, patterns.weave)
        paper = textured(dice, pattern, color, dice.log(0.4, 2.5))
        return replace(paper, colors=color + (paper.colors - color) * dice.log(0.1, 1))
    return stone(dice, 0.25) if dice.chance(0.6) else wood(dice, patterns.planks, 0.2)


def floor(dice: Dice) -> Material:
    if dice.chance(0.45):
        return wood(dice, patterns.planks, 0.7)
    return stone(dice, 0.65) if dice.chance(0.65) else dice.pick(fabric, paint)(dice)


def foliage(dice: Dice) -> Material:
    hue = dice.pick((0.17, 0.36), (0.17, 0.36), (0.2, 0.3), (-0.12, 0.16))
    color = dice.color(hue, (0.5, 0.95), (0.1, 0.55))
    leaf = textured(dice, patterns.mottle, color, dice.log(0.5, 4)) if dice.chance(0.5) else plain(color)
    return replace(finished(dice, leaf, 0.15), bump=0.0, translucency=dice.pick(0, dice.uniform(0.15, 0.5)))


def anything(dice: Dice) -> Material:
    return dice.weighted({paint: 5, metal: 2, glass: 1.2, wood: 1, stone: 0.7, fabric: 0.7, picture: 1})(dice)


@dataclass(frozen=True)
class Palette:
    """The materials that the things of one scene share."""

    woods: list[Material]
    fabrics: list[Material]
    metals: list[Material]
    paints: list[Material]
    leaves: list[Material]
    others: list[Material]

    @classmethod
    def draw(cls, dice: Dice) -> "Palette":
        families = ((wood, 2), (fabric, 3), (metal, 2), (paint, 6), (foliage, 3), (anything, 7))
        return cls(*([family(dice) for _ in range(count)] for family, count in families))

    def solid(self, dice: Dice) -> Material:
        """What furniture is made of."""
        return dice.pick(*self.woods, *self.woods, *self.paints[:2])
