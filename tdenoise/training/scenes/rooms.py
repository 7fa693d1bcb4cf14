"""Furnished interiors, lit through their windows and by lamps."""

from dataclasses import dataclass, replace

import numpy as np

from tdenoise.training.scenes import furniture, lighting, materials, plants, shapes
from tdenoise.training.scenes.dice import TAU, Array, Dice
from tdenoise.training.scenes.materials import Material, Palette
from tdenoise.training.scenes.props import prop
from tdenoise.training.scenes.shapes import boxes, vectors
from tdenoise.training.scenes.world import Portal, Thing, World, place


@dataclass(frozen=True)
class _Wall:
    """In its own frame a wall runs along x, with the room towards -y."""

    length: float
    height: float
    distance: float
    turn: float

    def point(self, x: float, y: float, z: float) -> Array:
        c, s, y = np.cos(self.turn), np.sin(self.turn), y + self.distance
        return np.array([c * x - s * y, s * x + c * y, z])


def room(dice: Dice, palette: Palette, night: bool, sunny: bool) -> World:
    size = np.array([dice.log(3.8, 10), dice.log(3.8, 9), dice.log(2.5, 4)])
    sky = lighting.sky(dice, night, sunny, TAU / 4 + dice.normal(0, 0.6))
    world = World(sky, np.array([[*(0.35 - size[:2] / 2), 0.5], [*(size[:2] / 2 - 0.35), 2.1]]), daylight=0.0)
    trim = (
        materials.finished(dice, materials.plain(materials.pale(dice)), 0.4) if dice.chance(0.6) else palette.woods[0]
    )
    slab = (size[0] + 0.4, size[1] + 0.4, 0.2)
    world.add([(boxes((0, 0, -0.1), slab), materials.floor(dice))])
    world.add([(boxes((0, 0, size[2] + 0.1), slab), materials.plain(materials.pale(dice)))])
    if dice.chance(0.25):
        x = np.arange(-size[0] / 2, size[0] / 2, dice.uniform(0.5, 1.8))
        world.add([(boxes(vectors(x, 0, size[2]), (dice.uniform(0.06, 0.25), size[1], 0.3)), trim)])

    glazed = {0, dice.pick(0, 0, 1, 2, 3)} if dice.chance(0.9) else set()
    paper = materials.wall(dice)
    glare = None if night or dice.chance(0.78) else materials.plain(0.05 * sky.horizon, emission=dice.log(40, 200))
    for side in range(4):
        wall = _Wall(size[side % 2], size[2], size[1 - side % 2] / 2, side * TAU / 4)
        surface = materials.wall(dice) if dice.chance(0.2) else paper
        if side in glazed:
            _glaze(dice, palette, world, wall, surface, trim, glare)
        else:
            _line(dice, palette, world, wall, surface)
        _mould(dice, world, wall, trim, side in glazed)
    world.daylight /= 2 * size[0] * size[1]
    _furnish(dice, palette, world, size)
    _light(dice, palette, world, size, lit=night or not glazed or dice.chance(0.3))
    _landscape(dice, palette, world, size)
    return world


def _glaze(
    dice: Dice, palette: Palette, world: World, wall: _Wall, surface: Material, trim: Material, glare: Material | None
) -> None:
    """A wall with a row of windows. With `glare` they are area lights, and hide the sky."""
    count = dice.count(1, max(1, int(wall.length / 1.7)))
    pitch = wall.length * dice.uniform(0.6, 0.95) / count
    width = min(pitch * dice.uniform(0.4, 0.92), 3.5)
    sill, head = dice.pick(0.12, *dice.uniform(0.6, 1.2, 3)), wall.height - dice.uniform(0.2, 0.6)
    height, middle = head - sill, (head + sill) / 2
    centres = (np.arange(count) - (count - 1) / 2) * pitch
    edges = np.r_[
        -wall.length / 2 - 0.2, np.c_[centres - width / 2, centres + width / 2].ravel(), wall.length / 2 + 0.2
    ]
    piers, bands = edges.reshape(-1, 2), np.array([[0, sill], [head, wall.height]])
    masonry = [
        boxes(vectors(piers.mean(1), 0.1, middle), vectors(np.ptp(piers, axis=1), 0.2, height)),
        boxes(vectors(0, 0.1, bands.mean(1)), vectors(wall.length + 0.4, 0.2, np.ptp(bands, axis=1))),
    ]
    thing = [(shapes.merge(masonry), surface)]
    window = _window(dice, palette, width, height, middle, trim)
    if glare:
        window.append((shapes.panel(width, height).moved((0, 0.16, 0), tilt=TAU / 4), glare))
    for x in centres:
        thing += place(window, (x, 0, middle))
        world.landmarks.append(wall.point(x, -0.3, dice.uniform(sill - 0.3, head)))
    world.add(thing, wall.point(0, 0, 0), wall.turn)
    centre = wall.point(0, 0.1, middle)
    across = wall.point(centres[-1] + width / 2, 0.1, middle) - centre
    world.portals.append(Portal(centre, across, vectors(0, 0, height / 2)))
    world.daylight += count * width * height * (0.01 if glare else 1)
    if dice.chance(0.5):
        piece = dice.pick(furniture.sofa, furniture.low_table, furniture.desk)(dice, palette)
        world.add(piece, wall.point(dice.uniform(-0.25, 0.25) * wall.length, -0.75, 0), wall.turn, landmark=True)


def _window(dice: Dice, palette: Palette, width: float, height: float, middle: float, trim: Material) -> Thing:
    """A frame about the origin, `middle` above the floor, perhaps with blinds and curtains."""
    joinery = [
        furniture.grille(width, height, dice.count(1, 4), dice.count(1, 4), dice.log(0.015, 0.06), 0.04).moved(
            (0, 0.1, 0)
        ),
        furniture.grille(width + 0.05, height + 0.05, 1, 1, 0.08, 0.05),
        boxes((0, -0.02, -height / 2), (width + 0.2, 0.2, 0.035)),
    ]
    thing = [(shapes.merge(joinery), trim)]
    if dice.chance(0.25):
        pitch = dice.log(0.035, 0.12)
        slat = shapes.panel(width, 0.8 * pitch).moved(tilt=dice.uniform(-0.8, 0.8))
        drops = np.arange(0, height * dice.uniform(0.3, 1), pitch)
        thing.append((shapes.merge([slat.moved((0, -0.07, height / 2 - drop)) for drop in drops]), trim))
    if dice.chance(0.4):
        cloth = replace(dice.pick(*palette.fabrics), translucency=dice.uniform(0, 0.55))
        drape = furniture.curtain(dice, width * dice.uniform(0.2, 0.5), middle + height / 2 + 0.05)
        thing += [(drape.moved((x, -0.18, 0.05 - middle)), cloth) for x in (-width / 2, width / 2)]
    return thing


def _line(dice: Dice, palette: Palette, world: World, wall: _Wall, surface: Material) -> None:
    """A blind wall, with furniture along it and pictures on it."""
    solid = boxes((0, 0.1, wall.height / 2), (wall.length + 0.4, 0.2, wall.height))
    world.add([(solid, surface)], wall.point(0, 0, 0), wall.turn)
    count = int(wall.length / 1.8)
    for x in ((np.arange(count) + 0.5) / count - 0.5) * (wall.length - 0.5):
        make = dice.weighted(
            {furniture.shelves: 3, furniture.cabinet: 3, furniture.sofa: 2, furniture.screen: 1, None: 3}
        )
        if make:
            gap = 0.5 if make is furniture.sofa else 0.27
            world.add(make(dice, palette), wall.point(x, -gap, 0), wall.turn, landmark=True)
        if make is not furniture.shelves and dice.chance(0.5):
            at = wall.point(x + dice.normal(0, 0.2), -0.02, dice.uniform(1.45, 1.85))
            world.add(furniture.framed(dice, palette, dice.log(0.1, 2)), at, wall.turn, landmark=True)


def _mould(dice: Dice, world: World, wall: _Wall, trim: Material, glazed: bool) -> None:
    """Skirting, a cornice and panelling."""
    heights = np.array([0, 0, wall.height, wall.height])
    sizes = vectors(wall.length, np.array([0.03, 0.05, 0.06, 0.14]), np.array([0.22, 0.12, 0.24, 0.1]))
    count = dice.pick(2, 4)
    meshes = [boxes(vectors(0, 0, heights[:count]), sizes[:count])]
    if not glazed and dice.chance(0.25):
        height = dice.pick(0.9, wall.height - 0.5)
        panels = furniture.grille(
            wall.length, height, dice.count(3, 9), dice.count(1, 2), dice.uniform(0.03, 0.1), 0.04
        )
        meshes.append(panels.moved((0, 0, height / 2 + 0.1)))
    world.add([(shapes.merge(meshes), trim)], wall.point(0, 0, 0), wall.turn)


def _furnish(dice: Dice, palette: Palette, world: World, size: Array) -> None:
    """The middle of the floor: rows of one piece, or a few different ones."""
    in_rows = dice.chance(0.25)
    pitch = dice.uniform(1.15, 1.6) if in_rows else 1.9
    counts = np.maximum((size[:2] - 1.2) // pitch, 1).astype(int)
    spots = (np.indices(counts.tolist()).reshape(2, -1).T - (counts - 1) / 2) * pitch
    if in_rows:
        piece, turn = (
            dice.pick(furniture.desk, furniture.desk, furniture.chair)(dice, palette),
            dice.count(0, 3) * TAU / 4,
        )
        for x, y in spots:
            world.add(piece, (x, y, 0), turn + dice.normal(0, 0.04), landmark=dice.chance(0.4))
    else:
        kinds = (furniture.dining_set, furniture.low_table, furniture.low_table, furniture.sofa, furniture.chair)
        for x, y in dice.permutation(spots)[:7] + dice.normal(0, 0.2, 2):
            turn = dice.pick(dice.uniform(0, TAU), dice.count(0, 3) * TAU / 4)
            world.add(dice.pick(*kinds)(dice, palette), (x, y, 0), turn, landmark=True)
        if dice.chance(0.45):
            world.add([(boxes((0, 0, 0), (*size[:2] * dice.uniform(0.3, 0.6, 2), 0.025)), palette.fabrics[0])])
    for _ in range(dice.count(1, 5)):
        make = dice.pick(prop, plants.potted)
        world.add(make(dice, palette, dice.uniform(0.3, 1.3)), _spot(dice, size), landmark=True)


def _light(dice: Dice, palette: Palette, world: World, size: Array, lit: bool) -> None:
    if lit:
        lighting.light_ceiling(dice, palette, world, size, dice.log(1, 12))
    for _ in range(dice.count(0, 2) if lit else dice.pick(0, 0, 1)):
        lamp = lighting.standard(dice, palette, dice.uniform(0.9, 1.7), dice.log(0.15, 2))
        world.add(lamp, _spot(dice, size), landmark=True)
    if dice.chance(0.3 if lit else 0.1):
        position = _spot(dice, 0.8 * size) + vectors(0, 0, size[2] - 0.6)
        world.still.lamps.append(lighting.hidden(dice, position, _spot(dice, size), dice.log(0.5, 6)))


def _landscape(dice: Dice, palette: Palette, world: World, size: Array) -> None:
    """What the windows look out on."""
    level = dice.pick(-0.21, -6.0)
    world.add(
        [(shapes.panel(600, 600), materials.plain(dice.color((0.05, 0.35), (0, 0.6), (0.25, 0.85))))], (0, 0, level)
    )
    for _ in range(dice.pick(0, 0, 1, 3)):
        at = (dice.uniform(-6, 6), size[1] / 2 + dice.uniform(4, 9), level)
        world.add(plants.tree(dice, palette, dice.uniform(3, 6) - level, 800), at)


def _spot(dice: Dice, size: Array) -> Array:
    return dice.uniform(-0.5, 0.5, 3) * (size - 0.9) * (1, 1, 0)
