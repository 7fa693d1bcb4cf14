"""Choosing a point on the lamps: glowing triangles, and the point lights that rays cannot hit."""

import drjit as dr
import mitsuba as mi
import numpy as np

from tdenoise.training.scenes import shapes
from tdenoise.training.scenes.dice import Array
from tdenoise.training.scenes.materials import Material
from tdenoise.training.scenes.tracer.arrays import Table, Traced, ratio, upload
from tdenoise.training.scenes.tracer.geometry import Geometry
from tdenoise.training.scenes.world import Body, Lamp

_SLOTS = 1 << 14
_DARK = Lamp((0, 0, 1), np.zeros(3), 0.0)


class Lamps:
    """Each triangle or point light is a row, which owns some of the slots that one random number picks from."""

    def __init__(self, bodies: list[Body], subject: Array) -> None:
        """Lamps that are bright as seen from `subject` are chosen more often."""
        groups, owners = [], []
        for index, body in enumerate(bodies):
            for mesh, material in body.parts:
                if material.emission and not material.pattern:
                    groups.append(_triangle_rows(mesh, material) | {"body": np.full(len(mesh.faces), index)})
                    owners.append(material)
        lamps = [(index, lamp) for index, body in enumerate(bodies) for lamp in body.lamps] or [(0, _DARK)]
        groups += [_lamp_row(lamp) | {"body": np.array([index])} for index, lamp in lamps]

        intensities = [group["color"].mean(1) * np.where(group["area"] > 0, group["area"] / 2, 1) for group in groups]
        offsets = [group["corner"].mean(0) + bodies[group["body"][0]].pivot - subject for group in groups]
        nearness = 1 / (np.square(offsets).sum(1) + 4)
        weights = np.concatenate([each * near for each, near in zip(intensities, nearness, strict=True)])
        self.irradiance = float(weights.sum())
        """A rough measure of the light at the subject."""
        slots = 1 + (weights / (self.irradiance + 1e-30) * _SLOTS).astype(int)
        chances = slots / slots.sum()
        rows = {name: np.concatenate([group[name] for group in groups]) for name in groups[0]}

        owner = np.repeat(np.arange(len(groups)), [len(group["area"]) for group in groups])
        self.densities: dict[Material, float] = {}
        """The chance by area of each sampled material. It is a mean, which is enough for balancing strategies."""
        for material in dict.fromkeys(owners):
            own = np.isin(owner, [k for k, other in enumerate(owners) if other is material])
            self.densities[material] = chances[own].sum() / rows["area"][own].sum()
        density = np.array([self.densities[material] for material in owners] + [0.0] * len(lamps))[owner]
        self._rows = Table(**rows, chance=chances, density=density)
        self._slots = upload(np.r_[np.repeat(np.arange(len(slots)), slots), 0, 0])
        self._slot_count = dr.opaque(mi.Float, float(slots.sum()))

    def sample(
        self, geometry: Geometry, point: Traced, time: Traced, gain: Traced, square: Traced, choice: Traced
    ) -> tuple[Traced, Traced, Traced, Traced]:
        """Direction, distance, radiance over probability, and density by solid angle (0 if rays cannot hit it)."""
        row = self._rows[dr.gather(mi.UInt32, self._slots, mi.UInt32(dr.clip(choice, 0, 1) * self._slot_count))]
        pose = geometry.pose(row.body, time)
        u, v = mi.warp.square_to_uniform_triangle(square)
        local = row.corner + row.first * u + row.second * v + mi.warp.square_to_uniform_sphere(square) * row.radius
        offset = pose.carry(local) - point
        distance = dr.norm(offset)
        direction = offset / distance
        cosine = -dr.dot(direction, pose.turn(row.axis))
        spot = dr.clip((cosine - row.cone) / (0.3 * (1 - row.cone)), 0, 1)
        spread = dr.select(row.area > 0, row.area * dr.abs(cosine), spot)
        color = row.color * dr.select(row.switched > 0, gain, 1)
        weight = color * spread / (row.chance * (dr.square(distance) + dr.square(row.radius)))
        return direction, distance, weight, ratio(row.density * dr.square(distance), dr.abs(cosine))


def _triangle_rows(mesh: shapes.Mesh, material: Material) -> dict[str, Array]:
    a, b, c = mesh.points[mesh.faces.T]
    area, zero = shapes.areas(mesh) + 1e-12, np.zeros(len(a))
    color = np.tile(material.emission * material.colors[0], (len(a), 1))
    axis = np.cross(b - a, c - a) / (2 * area[:, None])
    shape = {"corner": a, "first": b - a, "second": c - a, "axis": axis, "area": area}
    return shape | {"color": color, "radius": zero, "cone": zero, "switched": zero}


def _lamp_row(lamp: Lamp) -> dict[str, Array]:
    shape = {"corner": lamp.position, "first": (0, 0, 0), "second": (0, 0, 0), "axis": lamp.axis, "area": 0}
    light = {"color": lamp.intensity, "radius": lamp.radius, "cone": lamp.cone, "switched": lamp.switched}
    return {name: np.array([value], float) for name, value in (shape | light).items()}
