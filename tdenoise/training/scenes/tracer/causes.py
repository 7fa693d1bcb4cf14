"""What each pixel's reflection and sun shadow come from, and where that was a frame ago."""

from typing import NamedTuple

import drjit as dr

from tdenoise.training.scenes.tracer.arrays import Traced
from tdenoise.training.scenes.tracer.stage import Stage

_MARGIN = 2e-3


class Causes(NamedTuple):
    """The first five are as they were a frame ago. What a ray misses lies very far away."""

    point: Traced
    normal: Traced
    reflected: Traced
    blocker: Traced
    to_sun: Traced
    roughness: Traced
    hit_distance: Traced
    penumbra: Traced
    """Its width as an angle seen from the camera, and 0 where no shadow is cast."""


CAUSE_CHANNELS = (3, 3, 3, 3, 3, 1, 1, 1)


def find_causes(stage: Stage, origin: Traced, direction: Traced, time: Traced) -> Causes:
    """Follow each camera ray to a surface, and from there along the mirror direction and towards the sun."""
    geometry, to_sun = stage.geometry, stage.lights.sun_direction(time)
    hit = geometry.intersect(origin, direction, time)
    surface, point = stage.surfaces.at(hit, direction, time), origin + direction * hit.distance
    start, mirrored = point + surface.face * _MARGIN, direction - 2 * dr.dot(direction, surface.normal) * surface.normal
    seen, blocker = geometry.intersect(start, mirrored, time), geometry.intersect(start, to_sun, time)
    shadowed = hit.found & blocker.found & (dr.dot(surface.face, to_sun) > 0)

    past_point = geometry.follow(hit.body, point, time, time - 1)
    past_normal = geometry.pose(hit.body, time - 1).turn(geometry.pose(hit.body, time).turn(surface.normal, -1))
    past_blocker = geometry.follow(blocker.body, start + to_sun * blocker.distance, time, time - 1)
    return Causes(
        past_point,
        past_normal,
        dr.select(hit.found, geometry.follow(seen.body, start + mirrored * seen.distance, time, time - 1), past_point),
        dr.select(shadowed, past_blocker, past_point),
        stage.lights.sun_direction(time - 1),
        dr.select(hit.found, surface.roughness, 1),
        dr.select(hit.found, seen.distance, 0),
        dr.select(shadowed, 2 * stage.lights.sun_radius * blocker.distance / hit.distance, 0),
    )
