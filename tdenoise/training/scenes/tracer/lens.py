"""From pixels to rays, and from points back to pixels."""

from types import SimpleNamespace

import drjit as dr
import mitsuba as mi

from tdenoise.training.scenes.camera import Camera
from tdenoise.training.scenes.tracer.arrays import Table, Traced, constants


class Lens:
    """A moving camera. Positions on its film are pixels from the centre, y down."""

    def __init__(self, camera: Camera, frames: int) -> None:
        self._poses = Table(**camera.poses(frames))
        self._optics = constants(aperture=float(camera.aperture), shutter=float(camera.shutter))

    def time(self, frame: Traced, moment: Traced) -> Traced:
        """The time at a share `moment` of the shutter's opening."""
        return mi.Float(frame) + (moment - 0.5) * self._optics.shutter

    def pose(self, time: Traced) -> SimpleNamespace:
        row = mi.UInt32(time + 1)
        before, after = vars(self._poses[row]), vars(self._poses[row + 1])
        pose = SimpleNamespace(**{name: dr.lerp(before[name], after[name], time + 1 - row) for name in before})
        pose.down = dr.cross(pose.ahead, pose.right)
        return pose

    def ray(self, pose: SimpleNamespace, position: Traced, disc: Traced) -> tuple[Traced, Traced]:
        """The origin and direction of the ray through `disc`, a point of the unit lens."""
        shift = disc * self._optics.aperture
        slope = position / pose.focal - shift / pose.focus
        direction = dr.normalize(pose.ahead + pose.right * slope.x + pose.down * slope.y)
        return pose.eye + pose.right * shift.x + pose.down * shift.y, direction


def to_camera(pose: SimpleNamespace, vector: Traced) -> Traced:
    """x right, y down, z ahead."""
    return mi.Vector3f(dr.dot(vector, pose.right), dr.dot(vector, pose.down), dr.dot(vector, pose.ahead))


def project(pose: SimpleNamespace, point: Traced) -> Traced:
    seen = to_camera(pose, point - pose.eye)
    return mi.Vector2f(seen.x, seen.y) * pose.focal / dr.maximum(seen.z, 1e-4)


def pixel_offset(habits: SimpleNamespace, sample: Traced, numbers: list[Traced]) -> Traced:
    """A point drawn from the pixel filter. One that will be splatted lies anywhere in its pixel."""
    square = mi.Vector2f(*numbers[:2])
    sine, cosine = dr.sincos(dr.two_pi * square.y)
    radius = habits.filter_sigma * dr.sqrt(-2 * dr.log(1 - 0.998 * square.x))
    offset = dr.select(habits.splat | (habits.filter_sigma == 0), square - 0.5, mi.Vector2f(cosine, sine) * radius)
    return dr.select(habits.centred & (sample == 0), 0, offset)
