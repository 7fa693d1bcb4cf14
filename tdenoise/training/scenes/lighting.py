"""Skies and lamps. The day sky has a radiance near 1, and lamps are given by their intensity."""

import numpy as np

from tdenoise.training.scenes import materials, patterns, shapes
from tdenoise.training.scenes.dice import TAU, Array, Dice, Vector, unit
from tdenoise.training.scenes.materials import Material, Palette
from tdenoise.training.scenes.shapes import Mesh, vectors
from tdenoise.training.scenes.world import Lamp, Sky, Thing, World, place


def sky(dice: Dice, night: bool, sunny: bool, azimuth: float) -> Sky:
    level = dice.log(0.004, 0.08) if night else 1.0
    zenith = dice.color((0.56, 0.66), dice.pick((0, 0.2), (0.3, 0.85)), (0.5, 1))
    horizon = dice.color(dice.pick((0.55, 0.62), (0.02, 0.14)), dice.pick((0, 0.25), (0, 0.6)), (0.7, 1.4))
    if dice.chance(0.2):
        zenith = horizon = tint(dice)
    elevation = dice.uniform(0.12, 1.1)
    return Sky(
        horizon=level * horizon,
        zenith=level * zenith,
        cloud=level * tint(dice) * dice.log(0.5, 2.5),
        clouds=patterns.waves(dice) if dice.chance(0.4) else None,
        sun=sunny * level * dice.log(2.5, 25) * dice.color((0.05, 0.14), (0, 0.55), (1, 1)),
        sun_direction=vectors(np.cos(azimuth), np.sin(azimuth), np.tan(elevation)) * np.cos(elevation),
        sun_radius=dice.pick(0.005, 0.01, dice.log(0.01, 0.15)),
    )


def tint(dice: Dice) -> Array:
    """The colour of a lamp: warm, white, cool or gaudy."""
    hue, saturation = dice.weighted(
        {((0.06, 0.12), (0.2, 0.75)): 4, ((0, 1), (0, 0.08)): 3, ((0.55, 0.63), (0.1, 0.4)): 1.5, ((0, 1), (0.5, 1)): 1}
    )
    return dice.color(hue, saturation, (1, 1))


def glowing(mesh: Mesh, color: Array, intensity: float) -> tuple[Mesh, Material]:
    """The mesh as an emitter."""
    return mesh, materials.plain(0.8 * color, emission=3 * intensity / float(shapes.areas(mesh).sum()))


def bulb(dice: Dice, color: Array, intensity: float) -> Thing:
    return [glowing(shapes.ball(dice.log(0.03, 0.16), 10), color, intensity)]


def shaded(dice: Dice, palette: Palette, color: Array, intensity: float) -> Thing:
    """A bulb at the origin, in a shade."""
    radius = dice.uniform(0.14, 0.26)
    shade = shapes.lathe((radius, radius * dice.uniform(0.3, 1)), (-0.1, dice.uniform(0.08, 0.2)), 20)
    cloth = materials.plain(materials.pale(dice), translucency=0.5)
    return [
        (shade, cloth if dice.chance(0.7) else dice.pick(*palette.metals, *palette.paints)),
        glowing(shapes.ball(0.045, 6), color, intensity),
    ]


def standard(dice: Dice, palette: Palette, height: float, intensity: float) -> Thing:
    """A lamp on a pole."""
    color = tint(dice)
    pole = shapes.lathe((0.15, 0.14, 0.02, 0.012, 0.012), (0, 0.02, 0.04, 0.2, height - 0.06), 10)
    head = shaded(dice, palette, color, intensity) if dice.chance(0.6) else bulb(dice, color, intensity)
    return [(pole, dice.pick(*palette.metals, *palette.paints)), *place(head, (0, 0, height))]


def garland(dice: Dice, palette: Palette, start: Array, end: Array, intensity: float) -> Thing:
    """Many small bulbs on a sagging wire."""
    count, sag = dice.count(8, 40), vectors(0, 0, dice.uniform(0.5, 2.5))
    wire = shapes.strands(start, end - start - sag, sag, count)
    bead = shapes.ball(dice.log(0.012, 0.05), 6)
    colors = [tint(dice)] * 3 if dice.chance(0.6) else [dice.color(value=(1, 1)) for _ in range(3)]
    beads = [shapes.merge([bead.moved(at - (0, 0, 0.04)) for at in wire[k::3]]) for k in range(3)]
    lit = [glowing(mesh, color, intensity / 3) for mesh, color in zip(beads, colors, strict=True)]
    return [(shapes.tubes(wire, 0.004, 3), palette.paints[0]), *lit]


def hidden(dice: Dice, position: Vector, target: Array, intensity: float) -> Lamp:
    """A point light, or a spot that shines on `target`."""
    cone = np.cos(dice.uniform(0.3, 1.1)) if dice.chance(0.45) else -2.0
    return Lamp(position, tint(dice) * intensity, dice.log(0.01, 0.25), unit(target - position), cone)


def light_ceiling(dice: Dice, palette: Palette, world: World, size: Array, intensity: float) -> None:
    """A grid of panels, pendants or spots, or a garland."""
    columns, rows, color = dice.count(1, 3), dice.count(1, 3), tint(dice)
    x, y = (np.arange(columns)[:, None] + 0.5) / columns - 0.5, (np.arange(rows) + 0.5) / rows - 0.5
    spots = (vectors(x, y, 1) * size).reshape(-1, 3)
    each, kind = intensity / len(spots), dice.weighted({"panel": 4, "pendant": 3, "spot": 2, "garland": 1})
    if kind == "spot":
        cone, radius = np.cos(dice.uniform(0.5, 1.2)), dice.log(0.01, 0.08)
        world.still.lamps += [Lamp(spot - (0, 0, 0.1), 2 * each * color, radius, cone=cone) for spot in spots]
        return
    if kind == "garland":
        start, end = (vectors(side / 2, dice.uniform(-0.5, 0.5), 0.95) * size for side in (-1, 1))
        world.add(garland(dice, palette, start, end, intensity))
        return
    if kind == "panel":
        fitting = [glowing(shapes.panel(dice.log(0.2, 1.4), dice.log(0.08, 0.8)).moved((0, 0, -0.01)), color, each)]
    else:
        drop = dice.uniform(0.35, 0.9)
        head = shaded(dice, palette, color, each) if dice.chance(0.6) else bulb(dice, color, each)
        cord = shapes.tubes(vectors(0, 0, np.array([0.05 - drop, 0])), 0.005, 4)
        fitting = [(cord, palette.paints[0]), *place(head, (0, 0, -drop))]
    turn = dice.pick(0, TAU / 4)
    for spot in spots:
        world.add(fitting, spot, turn)
    world.landmarks.append(spots[0] - (0, 0, 0.7))
