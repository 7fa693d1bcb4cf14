"""Furniture. Each piece stands about the origin and faces -y."""

from dataclasses import replace

import numpy as np

from tdenoise.training.scenes import materials, shapes
from tdenoise.training.scenes.dice import TAU, Array, Dice
from tdenoise.training.scenes.materials import Palette
from tdenoise.training.scenes.props import prop
from tdenoise.training.scenes.shapes import Mesh, boxes, cushion, vectors
from tdenoise.training.scenes.world import Thing, place

_SIGNS = np.array([-1.0, 1.0])


def table(dice: Dice, palette: Palette, width: float, depth: float, height: float, things: int) -> Thing:
    thickness = dice.log(0.015, 0.07)
    top = materials.glass(dice) if dice.chance(0.07) else palette.solid(dice)
    frame = dice.pick(palette.solid(dice), *palette.metals[:1])
    if dice.chance(0.2):
        depth = width = (width + depth) / 2
        stem = shapes.lathe((0.3 * width, 0.04, 0.03, 0.03, 0.1), np.array([0, 0.05, 0.2, 0.85, 0.95]) * height)
        thing = [(shapes.disc(width / 2, height - thickness, height), top), (stem, frame)]
    else:
        slab = boxes((0, 0, height - thickness / 2), (width, depth, thickness))
        thing = [(slab, top), (_legs(dice, width - 0.1, depth - 0.1, height - thickness), frame)]
    return thing + _clutter(dice, palette, 0.7 * width, 0.6 * depth, height, things)


def chair(dice: Dice, palette: Palette) -> Thing:
    wood, height = palette.solid(dice), dice.uniform(0.75, 1.05)
    frame = dice.pick(wood, *palette.metals[:1])
    seat = (
        (cushion((0, 0, 0.46), (0.46, 0.46, 0.08), 0.3), dice.pick(*palette.fabrics))
        if dice.chance(0.4)
        else (boxes((0, 0, 0.445), (0.43, 0.43, 0.03)), wood)
    )
    x = np.linspace(-0.19, 0.19, dice.pick(2, 2, 5, 7))[:, None]
    spindles = shapes.tubes(vectors(x, np.array([0.19, 0.25]), np.array([0.44, height])), dice.uniform(0.006, 0.016))
    rail = dice.uniform(0.05, 0.25)
    back = boxes((0, 0.235, height - rail / 2), (0.43, 0.035, rail))
    return [seat, (_legs(dice, 0.37, 0.37, 0.43), frame), (spindles, frame), (back, wood)]


def sofa(dice: Dice, palette: Palette) -> Thing:
    seats, cloth, soft = dice.count(1, 3), dice.pick(*palette.fabrics), dice.uniform(0.15, 0.5)
    width = 0.65 * seats
    body = [cushion((0, 0, 0.22), (width + 0.2, 0.85, 0.24), 0.15)]
    body += [cushion((x, 0, 0.38), (0.22, 0.88, 0.52), soft) for x in _SIGNS * (width / 2 + 0.1)]
    thing = [(_legs(dice, width, 0.7, 0.12), palette.woods[0])]
    for x in (np.arange(seats) + 0.5) * 0.65 - width / 2:
        body += [cushion((x, -0.07, 0.4), (0.66, 0.7, 0.18), soft), cushion((x, 0.3, 0.62), (0.68, 0.26, 0.6), soft)]
        if dice.chance(0.5):
            pillow = cushion((0, 0, 0), (0.42, 0.15, 0.4), 0.6).moved((x, 0.08, 0.66), dice.normal(0, 0.3), -0.35)
            thing.append((pillow, dice.pick(*palette.fabrics)))
    return [*thing, (shapes.merge(body), cloth)]


def shelves(dice: Dice, palette: Palette) -> Thing:
    width, levels = dice.uniform(0.7, 1.8), np.arange(dice.count(3, 7)) * 0.34 + 0.06
    height = levels[-1] + 0.015
    frame = [
        boxes(vectors(0, 0, levels), (width, 0.3, 0.025)),
        boxes(vectors(_SIGNS * width / 2, 0, height / 2), (0.03, 0.32, height)),
    ]
    thing = [(shapes.merge(frame), palette.solid(dice))]
    for level in levels[:-1] + 0.012:
        if dice.chance(0.3):
            thing += _clutter(dice, palette, 0.8 * width, 0.05, level, 2)
            continue
        sizes = dice.uniform((0.015, 0.15, 0.17), (0.055, 0.24, 0.29), (int(width * dice.uniform(9, 16)) + 4, 3))
        centres = vectors(np.cumsum(sizes[:, 0] + 0.003) - sizes[:, 0] / 2 - width / 2, 0, level + sizes[:, 2] / 2)
        covers = dice.integers(len(palette.paints), size=len(sizes))
        thing += [(boxes(centres[covers == k], sizes[covers == k]), palette.paints[k]) for k in np.unique(covers)]
    return thing


def cabinet(dice: Dice, palette: Palette) -> Thing:
    width, height, body = dice.uniform(0.6, 1.9), dice.pick(0.55, 0.9, 0.9, 1.9), palette.solid(dice)
    columns, rows = dice.count(1, 4), dice.count(1, 4)
    x, z = (np.arange(columns)[:, None] + 0.5) / columns - 0.5, (np.arange(rows) + 0.5) / rows
    doors = vectors(x * width, -0.23, 0.06 + z * (height - 0.08))
    return [
        (boxes((0, 0, height / 2), (width, 0.44, height)), body),
        (boxes(doors, (width / columns - 0.015, 0.025, (height - 0.08) / rows - 0.015)), body),
        (boxes(doors - (0, 0.03, 0), (dice.uniform(0.02, 0.14), 0.015, 0.015)), palette.metals[0]),
        *_clutter(dice, palette, 0.8 * width, 0.2, height, dice.count(0, 4)),
    ]


def dining_set(dice: Dice, palette: Palette) -> Thing:
    width, seat = dice.uniform(1, 1.9), chair(dice, palette)
    thing = table(dice, palette, width, 0.9, 0.75, dice.count(1, 7))
    for x in _SIGNS * width / 4:
        for side in (0, 1):
            thing += place(seat, (x, dice.uniform(0.5, 0.8) * (1 - 2 * side), 0), np.pi * side + dice.normal(0, 0.2))
    return thing


def low_table(dice: Dice, palette: Palette) -> Thing:
    width, depth, height = dice.uniform((0.5, 0.45, 0.35), (1.3, 0.8, 0.65))
    return table(dice, palette, width, depth, height, dice.count(1, 5))


def desk(dice: Dice, palette: Palette) -> Thing:
    top = table(dice, palette, dice.uniform(0.6, 0.9), 0.5, 0.72, dice.pick(0, 0, 1))
    return top + place(chair(dice, palette), (0, 0.38, 0))


def screen(dice: Dice, palette: Palette) -> Thing:
    """A sheet of bars: a radiator, a railing or a partition."""
    width, height, pitch = dice.uniform(0.8, 2), dice.uniform(0.6, 2.2), dice.log(0.04, 0.2)
    bars = boxes(
        vectors(np.arange(-width / 2, width / 2, pitch), 0, height / 2), (pitch * dice.log(0.08, 0.6), 0.03, height)
    )
    rails = boxes(vectors(0, 0, np.array([0.1, height])), (width + 0.04, 0.045, 0.04))
    return [(shapes.merge([bars, rails]), dice.pick(palette.solid(dice), *palette.metals[:1]))]


def framed(dice: Dice, palette: Palette, glow: float) -> Thing:
    """A picture, a mirror or a lit display, centred on the origin."""
    width, height = dice.log(0.3, 1.7), dice.log(0.3, 1.1)
    face = materials.plain(np.full(3, 0.9), metal=1, roughness=0) if dice.chance(0.15) else materials.picture(dice)
    face = replace(face, emission=glow) if face.pattern and dice.chance(0.12) else face
    edge = grille(width, height, 1, 1, dice.log(0.015, 0.08), 0.06)
    return [(boxes((0, 0, 0), (width, 0.03, height)), face), (edge, palette.solid(dice))]


def grille(width: float, height: float, columns: int, rows: int, bar: float, depth: float) -> Mesh:
    """An upright frame about the origin, divided into panes."""
    x, z = np.linspace(-0.5, 0.5, columns + 1) * width, np.linspace(-0.5, 0.5, rows + 1) * height
    posts = boxes(vectors(x, 0, 0), (bar, depth, height + 0.98 * bar))
    return shapes.merge([posts, boxes(vectors(0, 0, z), (width, 0.9 * depth, bar))])


def curtain(dice: Dice, width: float, height: float) -> Mesh:
    x, z = np.linspace(-0.5, 0.5, 48)[:, None], np.linspace(0, 1, 4)
    folds = np.sin(x * dice.uniform(25, 55) + 2 * np.sin(9 * x + dice.uniform(0, TAU) + z)) * (0.05 - 0.025 * z)
    return shapes.sheets(vectors(x * width, folds, z * height))


def _legs(dice: Dice, width: float, depth: float, height: float) -> Mesh:
    tops: Array = vectors(_SIGNS[:, None] * width / 2, _SIGNS * depth / 2, height).reshape(4, 3)
    if dice.chance(0.4):
        return boxes(tops * (1, 1, 0.5), (*[dice.uniform(0.025, 0.06)] * 2, height))
    feet = tops * (*[dice.uniform(1, 1.2)] * 2, 0)
    braces = np.stack([tops, tops[[1, 3, 0, 2]]], 1) * (1, 1, dice.pick(0.35, 0.95))
    return shapes.tubes(np.concatenate([np.stack([feet, tops], 1), braces]), dice.log(0.008, 0.022))


def _clutter(dice: Dice, palette: Palette, width: float, depth: float, height: float, count: int) -> Thing:
    spots = vectors(dice.uniform(-0.5, 0.5, count) * width, dice.uniform(-0.5, 0.5, count) * depth, height + 0.001)
    return [part for spot in spots for part in place(prop(dice, palette, dice.log(0.08, 0.32)), spot)]
