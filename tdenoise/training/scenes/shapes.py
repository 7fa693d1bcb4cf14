"""Triangle meshes, and the few kinds that everything is built from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tdenoise.training.scenes.dice import TAU, Array, Dice, Vector, unit


@dataclass(frozen=True, eq=False)
class Mesh:
    points: Array
    faces: Array
    normals: Array
    """One for each point. Zero shades the triangles flat."""

    def moved(self, to: Vector = (0, 0, 0), turn: float = 0, tilt: float = 0, scale: float = 1) -> "Mesh":
        """Scaled, tilted about x, turned about z, and then shifted."""
        c, s, ct, st = np.cos(turn), np.sin(turn), np.cos(tilt), np.sin(tilt)
        rotation = np.array([[c, s, 0], [-s * ct, c * ct, st], [s * st, -c * st, ct]])
        return Mesh(self.points @ (rotation * scale) + to, self.faces, self.normals @ rotation)

    def faceted(self) -> "Mesh":
        return flat(self.points, self.faces)


def merge(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(mesh.points) for mesh in meshes])
    return Mesh(
        np.concatenate([mesh.points for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]),
        np.concatenate([mesh.normals for mesh in meshes]),
    )


def flat(points: Array, faces: Array) -> Mesh:
    """Flat-shaded copies of one figure: `points` is `[..., n, 3]`, and `faces` index the n."""
    starts = np.arange(0, points.size // 3, points.shape[-2])
    points = points.reshape(-1, 3)
    return Mesh(points, (faces + starts[:, None, None]).reshape(-1, 3), np.zeros(points.shape))


_QUAD = np.array([[0, 1, 2], [0, 2, 3]])
_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
_SIDES = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])


def vectors(x: Array | float, y: Array | float, z: Array | float) -> Array:
    """Coordinates, broadcast together and stacked along a last axis."""
    return np.stack(np.broadcast_arrays(x, y, z), -1).astype(float)


def boxes(centres: Vector, sizes: Vector) -> Mesh:
    """One box or many, along the axes."""
    corners = np.asarray(centres)[..., None, :] + _CORNERS * np.asarray(sizes)[..., None, :]
    return flat(corners, _SIDES[:, _QUAD].reshape(-1, 3))


def panel(width: float, depth: float) -> Mesh:
    """A level rectangle about the origin."""
    return flat(vectors(np.array([-1, 1, 1, -1]) * width / 2, np.array([-1, -1, 1, 1]) * depth / 2, 0), _QUAD)


def sheets(points: Array, closed: bool = False) -> Mesh:
    """Smooth surfaces through grids of points, `[..., u, v, 3]`. A closed one wraps around in u."""
    rows, columns = points.shape[-3:-1]
    along = np.roll(points, -1, -3) - np.roll(points, 1, -3) if closed else np.gradient(points, axis=-3)
    normals = unit(np.cross(along, np.gradient(points, axis=-2)))
    index = np.arange(rows * columns).reshape(rows, columns)
    index = np.vstack([index, index[:1]]) if closed else index
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], -1).reshape(-1, 4)
    mesh = flat(points.reshape(-1, rows * columns, 3), quads[:, _QUAD].reshape(-1, 3))
    return Mesh(mesh.points, mesh.faces, normals.reshape(-1, 3))


def _circle(sides: int) -> tuple[Array, Array]:
    angle = np.arange(sides)[:, None] * TAU / sides
    return np.cos(angle), np.sin(angle)


def lathe(radii: Vector, heights: Vector, sides: int = 16) -> Mesh:
    """A profile, from the bottom up, turned about z."""
    x, y = _circle(sides)
    return sheets(vectors(x * radii, y * radii, np.asarray(heights)), closed=True)


def disc(radius: float, bottom: float, top: float) -> Mesh:
    return lathe((1e-4, radius, radius, 1e-4), (bottom, bottom, top, top), 28).faceted()


def _globe(sides: int) -> Array:
    x, y = _circle(sides)
    latitude = np.linspace(-TAU / 4, TAU / 4, sides // 2 + 1)
    return vectors(x * np.cos(latitude), y * np.cos(latitude), np.sin(latitude))


def ball(radius: float, sides: int = 20) -> Mesh:
    return sheets(_globe(sides) * radius, closed=True)


def cushion(centre: Vector, size: Vector, roundness: float) -> Mesh:
    """A box at a `roundness` near 0, an ellipsoid at 1."""
    globe = _globe(20).round(9)
    return sheets(np.sign(globe) * np.abs(globe) ** roundness * size / 2 + centre, closed=True)


def blob(dice: Dice, radius: float, sides: int = 24) -> Mesh:
    """A lumpy ball."""
    globe = _globe(sides)
    lumps = np.sin(globe @ dice.normal(0, dice.uniform(1.5, 4), (3, 6)) + dice.uniform(0, TAU, 6)).mean(-1)
    return sheets(globe * radius * (1 + dice.uniform(0.2, 0.7) * lumps[..., None]), closed=True)


def tubes(paths: Array, radii: Array | float, sides: int = 6) -> Mesh:
    """Pipes, branches or hairs along `paths`, `[..., n, 3]`."""
    tangent = unit(np.gradient(paths, axis=-2))
    side = unit(np.cross(tangent, (0.61, 0.77, 0.19)))
    x, y = _circle(sides)
    ring = x[..., None] * side[..., None, :, :] + y[..., None] * np.cross(tangent, side)[..., None, :, :]
    return sheets(paths[..., None, :, :] + ring * np.asarray(radii)[..., None], closed=True)


def strands(roots: Array, growth: Array, bend: Array | Vector, steps: int = 4) -> Array:
    """Paths `[n, steps, 3]` that set out along `growth` and curve by `bend`."""
    s = np.linspace(0, 1, steps)[:, None]
    return roots[..., None, :] + growth[..., None, :] * s + np.asarray(bend)[..., None, :] * s**2


def blades(dice: Dice, paths: Array, widths: Array) -> Mesh:
    """Ribbons along `paths`, with a width for each step."""
    side = unit(np.cross(paths[:, -1] - paths[:, 0], dice.normal(size=(len(paths), 3)) * 0.3 + (0, 0, 1)))
    half = side[:, None] * widths[:, None] / 2
    return sheets(np.stack([paths - half, paths + half], 1))


def leaves(dice: Dice, centres: Array, length: float) -> Mesh:
    """A diamond at each centre, facing any way."""
    along = unit(dice.normal(size=centres.shape) * (1, 1, 0.6)) * dice.uniform(0.3, 0.6, (len(centres), 1)) * length
    across = np.cross(along, unit(dice.normal(size=centres.shape) + np.array([0, 0, 0.8]))) * dice.uniform(0.25, 0.8)
    return flat(centres[:, None] + np.stack([-along, across, along, -across], 1), _QUAD)


def areas(mesh: Mesh) -> Array:
    """The area of each triangle."""
    a, b, c = mesh.points[mesh.faces.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=-1) / 2
