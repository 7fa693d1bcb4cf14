"""A whole world: a place, and what happens in it."""

from dataclasses import replace
from functools import cache

import numpy as np

from tdenoise.training.scenes import furniture, lighting, plants
from tdenoise.training.scenes.dice import Array, Dice
from tdenoise.training.scenes.materials import Material, Palette
from tdenoise.training.scenes.outdoors import outdoors
from tdenoise.training.scenes.props import prop
from tdenoise.training.scenes.recipe import Chances
from tdenoise.training.scenes.rooms import room
from tdenoise.training.scenes.shapes import vectors
from tdenoise.training.scenes.world import MAX_BODIES, Body, Fog, Switch, Thing, World, place


def draw_traits(dice: Dice, chances: Chances) -> set[str]:
    """The names of the chances that came true."""
    return {name for name, chance in vars(chances).items() if dice.chance(chance)}


def draw_world(dice: Dice, traits: set[str], frames: int) -> World:
    palette, interior, night = Palette.draw(dice), "interior" in traits, "night" in traits
    world = (room if interior else outdoors)(dice, palette, night, "sun" in traits)
    world.subject = dice.pick(*sorted(world.landmarks, key=np.linalg.norm)[:10])
    reach = 1.0 if interior else 1.8
    intensity = dice.log(0.6, 6) if interior or night else dice.log(10, 100)
    if "hair" in traits:
        radius = reach * dice.uniform(0.2, 0.45)
        world.add(plants.fur(dice, radius), _near(dice, world, 0.1) - (0, 0, radius))
    if "moving_objects" in traits:
        for _ in range(dice.count(1, MAX_BODIES - 1)):
            thing = _loose_thing(dice, palette, reach * dice.log(0.25, 0.9))
            world.bodies.append(_moving(dice, Body(thing, pivot=_near(dice, world, 0.45 * reach))))
    if "moving_light" in traits:
        _move_light(dice, world, reach, intensity)
    if "light_switch" in traits:
        _switch_light(dice, world, reach, intensity, frames)
    if "fog" in traits:
        radius = dice.log(0.5, 1.5) if dice.chance(0.3) else 12 * reach
        world.fog = Fog(dice.log(0.25, 1.6) / radius, dice.uniform(0.6, 0.98), world.subject, radius)
    return world


def polish(world: World) -> None:
    """Give all that does not glow a strong, smooth coat."""

    @cache
    def coated(material: Material) -> Material:
        smoother = {name: 0.3 * getattr(material, name) for name in ("roughness", "roughness_change", "bump")}
        return material if material.emission else replace(material, coat=4.0, **smoother)

    for body in (world.still, *world.bodies):
        body.parts = [(mesh, coated(material)) for mesh, material in body.parts]


def _near(dice: Dice, world: World, spread: float, above: float = 0.0) -> Array:
    """A point in the open air, about the subject."""
    point = world.subject + dice.normal(0, spread, 3) * (1, 1, 0.5) + (0, 0, above)
    return np.clip(point, world.eyes[0] - (0, 0, 0.2), world.eyes[1] + (0, 0, 0.1 + above / 10))


def _loose_thing(dice: Dice, palette: Palette, height: float) -> Thing:
    """Something to move, centred on the origin."""
    if dice.chance(0.2):
        return place(furniture.chair(dice, palette), (0, 0, -height / 2), scale=height)
    return place(dice.pick(prop, prop, prop, prop, plants.bush)(dice, palette, height), (0, 0, -height / 2))


def _moving(dice: Dice, body: Body, slowest: float = 0.003) -> Body:
    """The body, set on an ellipse and perhaps spinning."""
    reach, flatten = dice.uniform(0.3, 1.2), dice.pick(0.0, 0.7)
    return replace(
        body,
        swing=dice.direction(flatten) * reach,
        curve=dice.direction(flatten) * reach * dice.uniform(0, 0.6),
        rate=dice.log(slowest, 0.13) / reach,
        axis=dice.pick(vectors(0, 0, 1), dice.direction()),
        spin=dice.log(0.005, 0.2) * dice.pick(-1, 0, 1),
    )


def _move_light(dice: Dice, world: World, reach: float, intensity: float) -> None:
    if world.sky.sun.any() and dice.chance(0.3):
        world.sky = replace(world.sky, sun_drift=dice.direction(0.2) * dice.log(0.002, 0.03))
        return
    body = Body(pivot=_near(dice, world, 1.1 * reach, 1.3 * reach))
    if dice.chance(0.35):
        body.parts += lighting.bulb(dice, lighting.tint(dice), intensity)
    else:
        body.lamps.append(lighting.hidden(dice, np.zeros(3), world.subject - body.pivot, intensity))
    world.bodies.append(replace(_moving(dice, body, 0.015), spin=dice.normal(0, 0.02)))


def _switch_light(dice: Dice, world: World, reach: float, intensity: float, frames: int) -> None:
    """A lamp or the daylight goes on or off, at once or gradually."""
    duration = dice.pick(0.01, 0.01, dice.uniform(1.5, max(frames, 2)))
    start = dice.count(0, max(0, int(frames - 2 - duration / 2))) + 0.5
    if dice.chance(0.2):
        world.sky, dim = replace(world.sky, switched=True), dice.log(0.05, 0.6)
    else:
        lamp = lighting.hidden(dice, _near(dice, world, reach, 1.3 * reach), world.subject, 1.5 * intensity)
        world.still.lamps.append(replace(lamp, switched=True))
        dim = 0.0
    world.switch = Switch(start, duration, *dice.pick((dim, 1.0), (dim, 1.0), (1.0, dim)))
