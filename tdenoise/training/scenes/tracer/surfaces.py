"""What a ray finds where it hits."""

from dataclasses import dataclass
from types import SimpleNamespace

import drjit as dr
import mitsuba as mi
import numpy as np

from tdenoise.training.scenes.materials import Material
from tdenoise.training.scenes.tracer.arrays import Table, Traced, columns
from tdenoise.training.scenes.tracer.atlas import Atlas
from tdenoise.training.scenes.tracer.geometry import Geometry, Hit

_TRAITS = ("repeat", "bump", "roughness", "roughness_change", "coat", "metal", "glass", "translucency", "emission")


@dataclass
class Surface:
    """Both normals face the ray."""

    face: Traced
    normal: Traced
    outside: Traced
    color: Traced
    roughness: Traced
    material: SimpleNamespace


class Surfaces:
    """The materials of a scene."""

    def __init__(self, geometry: Geometry, atlas: Atlas, materials: list[Material], densities: list[float]) -> None:
        """`densities` are the chances, by area, that a sample of the lamps lands on each material."""
        self._geometry, self._atlas = geometry, atlas
        first, second, third = np.stack([material.colors for material in materials], 1).astype(float)
        tiles = [atlas.tile(material.pattern) for material in materials]
        traits = columns(materials, *_TRAITS)
        self._materials = Table(first=first, second=second, third=third, tile=tiles, density=densities, **traits)

    def at(self, hit: Hit, direction: Traced, time: Traced) -> Surface:
        (a, b, c), index = self._geometry.corners(hit.triangle)
        material = self._materials[index]
        u, v = hit.uv
        point = a.position + (b.position - a.position) * u + (c.position - a.position) * v
        face = dr.normalize(dr.cross(b.position - a.position, c.position - a.position))
        smooth = a.normal * (1 - u - v) + b.normal * u + c.normal * v
        normal = dr.select(dr.dot(smooth, face) > 0.1, dr.normalize(smooth), face)

        lean = dr.abs(face)
        level = lean.z > 0.9 * dr.maximum(lean.x, lean.y)
        across = dr.select(level | (lean.y > 0.9 * lean.x), mi.Vector3f(1, 0, 0), mi.Vector3f(0, 1, 0))
        up = dr.select(level, mi.Vector3f(0, 1, 0), mi.Vector3f(0, 0, 1))
        texel = self._atlas.lookup(
            material.tile, mi.Vector2f(dr.dot(point, across), dr.dot(point, up)) / material.repeat
        )
        normal = dr.normalize(normal - (across * texel.z + up * texel.w) * material.bump)

        pose = self._geometry.pose(hit.body, time)
        face, normal = pose.turn(face), pose.turn(normal)
        outside = dr.dot(face, direction) < 0
        face, normal = dr.select(outside, face, -face), dr.select(outside, normal, -normal)
        normal = dr.normalize(normal - direction * dr.maximum(dr.dot(normal, direction) + 0.01, 0))
        color = dr.lerp(dr.lerp(material.first, material.second, texel.x), material.third, texel.y)
        roughness = material.roughness + material.roughness_change * (texel.x + texel.y - 0.3)
        return Surface(face, normal, outside, color, dr.clip(roughness, 0, 1), material)
