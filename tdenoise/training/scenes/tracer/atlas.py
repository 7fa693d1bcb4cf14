"""All the patterns of a scene in one array."""

from collections.abc import Iterable

import drjit as dr
import mitsuba as mi
import numpy as np

from tdenoise.training.scenes.dice import Array
from tdenoise.training.scenes.patterns import SIZE, Pattern
from tdenoise.training.scenes.tracer.arrays import Traced, upload


class Atlas:
    """A texel is four bytes: the two blends, and the height's slope in x and y."""

    def __init__(self, patterns: Iterable[Pattern | None]) -> None:
        distinct = {id(pattern): pattern for pattern in patterns if pattern}
        self._tiles = {key: tile + 1 for tile, key in enumerate(distinct)}
        tiles = [np.zeros((SIZE, SIZE, 1), np.uint32), *map(_texels, distinct.values())]
        self._texels = upload(np.stack(tiles))

    def tile(self, pattern: Pattern | None) -> int:
        """Where the pattern is. Tile 0 is blank."""
        return self._tiles[id(pattern)] if pattern else 0

    def lookup(self, tile: Traced, uv: Traced) -> Traced:
        """The four values of a texel, interpolated. The slopes run from -1 to 1."""
        position = (uv - dr.floor(uv)) * SIZE
        corner = mi.Vector2u(position)
        share = position - mi.Vector2f(corner)

        def texel(dx: int, dy: int) -> Traced:
            index = (tile * SIZE + (corner.y + dy & SIZE - 1)) * SIZE + (corner.x + dx & SIZE - 1)
            word = dr.gather(mi.UInt32, self._texels, index, tile > 0)
            return mi.Vector4f(*(mi.Float(word >> shift & 255) for shift in (0, 8, 16, 24)))

        upper, lower = (dr.lerp(texel(0, dy), texel(1, dy), share.x) for dy in (0, 1))
        return dr.lerp(upper, lower, share.y) * mi.Vector4f(1, 1, 2, 2) / 255 - mi.Vector4f(0, 0, 1, 1)


def _texels(pattern: Pattern) -> Array:
    first, second, height = pattern
    slopes = [np.roll(height, -1, axis) - np.roll(height, 1, axis) for axis in (1, 0)]
    scale = 0.2 / (np.std(slopes) + 1e-6)
    planes = [first, second, *(0.5 + scale * slope for slope in slopes)]
    return np.stack([(np.clip(plane, 0, 1) * 255 + 0.5).astype(np.uint8) for plane in planes], -1).view(np.uint32)
