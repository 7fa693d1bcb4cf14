"""Ray queries against still and moving triangles.

There is one mesh, built once. Each moving body is parked in it far below the ground, and a ray that comes near the
body is traced a second time, moved to where the body is parked. So every ray can have its own time.
"""

from dataclasses import dataclass
from types import SimpleNamespace

import drjit as dr
import mitsuba as mi
import numpy as np

from tdenoise.training.scenes import shapes
from tdenoise.training.scenes.tracer.arrays import Table, Traced, columns, constants, upload
from tdenoise.training.scenes.world import MAX_BODIES, Body

FAR = 1e4
_PARKING = -20.0


@dataclass
class Hit:
    distance: Traced
    """The ray's reach if nothing was hit."""
    triangle: Traced
    uv: Traced
    body: Traced
    found: Traced


class Pose:
    """Where a body is at some time."""

    def __init__(self, body: SimpleNamespace, time: Traced) -> None:
        sine, cosine = dr.sincos(body.rate * time)
        self.origin = body.pivot + body.swing * sine + body.curve * (cosine - 1)
        self._axis = body.axis
        self._sine, self._cosine = dr.sincos(body.spin * time)

    def turn(self, vector: Traced, way: int = 1) -> Traced:
        """From the body's frame to the world's, or back for a `way` of -1."""
        along = self._axis * dr.dot(self._axis, vector)
        return along + (vector - along) * self._cosine + dr.cross(self._axis, vector) * (way * self._sine)

    def carry(self, point: Traced) -> Traced:
        return self.origin + self.turn(point)


class Geometry:
    """The triangles of all the bodies, of which the first is the still one."""

    def __init__(self, bodies: list[Body], materials: list[int], frames: int) -> None:
        """`materials` has an index for each part of each body."""
        meshes = [mesh for body in bodies for mesh, _ in body.parts]
        mesh = shapes.merge(meshes)
        material = np.repeat(materials, [len(part.faces) for part in meshes])
        self._triangles = Table(a=mesh.faces[:, 0], b=mesh.faces[:, 1], c=mesh.faces[:, 2], material=material)
        self._points = Table(position=mesh.points, normal=mesh.normals)

        parking = _PARKING * np.arange(len(bodies))
        radii = [0.0, *map(_radius, bodies[1:])]
        motion = columns(bodies, "pivot", "rate", "swing", "spin", "curve", "axis")
        self._bodies = Table(**motion, radius=radii, parking=parking)
        slots = [*zip(bodies[1:], radii[1:], strict=True), *[(Body(), 0.0)] * MAX_BODIES][:MAX_BODIES]
        self._bounds = [_swept_ball(body, radius, frames) for body, radius in slots]

        counts = [sum(len(part.points) for part, _ in body.parts) for body in bodies]
        self._scene = _mitsuba_scene(mesh.points + shapes.vectors(0, 0, np.repeat(parking, counts)), mesh.faces)

    def pose(self, body: Traced, time: Traced) -> Pose:
        return Pose(self._bodies[body], time)

    def follow(self, body: Traced, point: Traced, time: Traced, then: Traced) -> Traced:
        """Where a point of a body is at another time."""
        now = self.pose(body, time)
        return self.pose(body, then).carry(now.turn(point - now.origin, -1))

    def corners(self, triangle: Traced) -> tuple[list[SimpleNamespace], Traced]:
        """A triangle's three points in its body's frame, and its material."""
        row = self._triangles[triangle]
        return [self._points[index] for index in (row.a, row.b, row.c)], row.material

    def intersect(self, origin: Traced, direction: Traced, time: Traced) -> Hit:
        """The nearest hit along each ray."""

        def nearer(hit: Hit, ray: Traced, start: Traced, body: Traced, active: Traced) -> Hit:
            query = self._scene.ray_intersect_preliminary(ray, coherent=False, active=active)
            found = active & query.is_valid()
            return dr.select(found, Hit(start + query.t, query.prim_index, query.prim_uv, body, found), hit)

        def visit(pending: Traced, hit: Hit) -> tuple[Traced, Hit]:
            body = dr.tzcnt(pending)
            ray, start, near = self._parked_ray(body, origin, direction, time, hit.distance)
            return pending & pending - 1, nearer(hit, ray, start, body, near)

        miss = Hit(mi.Float(FAR), mi.UInt32(0), mi.Point2f(0), mi.UInt32(0), mi.Bool(False))
        hit = nearer(miss, _ray(origin, direction, FAR), 0, mi.UInt32(0), mi.Bool(True))
        pending = self._candidates(origin, direction, hit.distance)
        return dr.while_loop((pending, hit), lambda pending, _: pending != 0, visit)[1]

    def blocked(self, origin: Traced, direction: Traced, time: Traced, reach: Traced, active: Traced) -> Traced:
        """Whether anything lies within `reach` along each active ray."""

        def visit(pending: Traced, _: Traced) -> tuple[Traced, Traced]:
            ray, _, near = self._parked_ray(dr.tzcnt(pending), origin, direction, time, reach)
            return pending & pending - 1, near & self._scene.ray_test(ray, coherent=False, active=near)

        blocked = active & self._scene.ray_test(_ray(origin, direction, reach), coherent=False, active=active)
        pending = dr.select(active, self._candidates(origin, direction, reach), 0)
        return dr.while_loop((pending, blocked), lambda pending, blocked: (pending != 0) & ~blocked, visit)[1]

    def _candidates(self, origin: Traced, direction: Traced, reach: Traced) -> Traced:
        """A bit for each body that the ray could meet at any time."""
        bits = mi.UInt32(0)
        for body, ball in enumerate(self._bounds, 1):
            start, end = chord(origin - ball.centre, direction, ball.radius, reach)
            bits |= dr.select(end > start, mi.UInt32(1 << body), 0)
        return bits

    def _parked_ray(
        self, body: Traced, origin: Traced, direction: Traced, time: Traced, reach: Traced
    ) -> tuple[Traced, Traced, Traced]:
        """The stretch of a ray near a body, moved to its parking place; where that starts; whether there is one."""
        row = self._bodies[body]
        pose = Pose(row, time)
        origin, direction = pose.turn(origin - pose.origin, -1), pose.turn(direction, -1)
        start, end = chord(origin, direction, row.radius, reach)
        return (
            _ray(origin + direction * start + mi.Vector3f(0, 0, row.parking), direction, end - start),
            start,
            end > start,
        )


def chord(origin: Traced, direction: Traced, radius: Traced, reach: Traced) -> tuple[Traced, Traced]:
    """Where a ray enters and leaves a ball about 0, within its reach. The two are equal if it misses."""
    closest = -dr.dot(origin, direction)
    half = dr.safe_sqrt(dr.square(radius) - dr.squared_norm(origin + direction * closest))
    return dr.clip(closest - half, 0, reach), dr.clip(closest + half, 0, reach)


def _ray(origin: Traced, direction: Traced, reach: Traced) -> Traced:
    return mi.Ray3f(mi.Ray3f(mi.Point3f(origin), direction), dr.maximum(reach, 0))


def _radius(body: Body) -> float:
    return 1.01 * max((np.linalg.norm(mesh.points, axis=1).max() for mesh, _ in body.parts), default=0.0)


def _swept_ball(body: Body, radius: float, frames: int) -> SimpleNamespace:
    track = body.origin(np.arange(-1, frames + 0.1, 0.25))
    centre = (track.min(0) + track.max(0)) / 2
    return constants(centre=centre, radius=radius and radius + np.linalg.norm(track - centre, axis=1).max())


def _mitsuba_scene(points: np.ndarray, faces: np.ndarray) -> Traced:
    mesh = mi.Mesh("world", len(points), len(faces))
    buffers = mi.traverse(mesh)
    buffers["vertex_positions"] = upload(points)
    buffers["faces"] = upload(faces)
    buffers.update()
    return mi.load_dict({"type": "scene", "world": mesh}, parallel=False)
