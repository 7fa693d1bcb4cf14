"""The twin of `ops.surface`."""

import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels.tiles import TINY, Pixels, empty, fit, kernel, load, load_finite, locate, shift, store


def surface(normal: Tensor, depth: Tensor) -> Tensor:
    if not fit((normal, depth), (3, 1)):
        return NotImplemented
    packed = empty(normal, 6)
    _surface(normal, normal, depth, packed)
    return packed


@triton.jit
def cross(image: tl.tensor, at: Pixels, CHANNEL: tl.constexpr, CHANNELS: tl.constexpr) -> tl.tuple:
    """One channel at a pixel, and to its left, right, top and bottom."""
    places = (at, shift(at, 0, -1), shift(at, 0, 1), shift(at, -1, 0), shift(at, 1, 0))
    return [load(image, place, CHANNELS)[CHANNEL] for place in places]


@triton.jit
def slope(values: tl.tuple, at: Pixels) -> tl.tuple:
    """`ops.pixels.slope` of a `cross`."""
    here, left, right, top, bottom = values
    return _gentler(here - left, right - here, at.x, at.width), _gentler(here - top, bottom - here, at.y, at.height)


@triton.jit
def _gentler(before: tl.tensor, after: tl.tensor, position: tl.tensor, size: tl.tensor) -> tl.tensor:
    return tl.where((position == size - 1) | ((position > 0) & (tl.abs(before) <= tl.abs(after))), before, after)


@kernel()
def _surface(
    normal: tl.tensor,
    depth: tl.tensor,
    packed: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    x, y, z = load_finite(normal, at, 3)
    disparity = [tl.where(value > TINY, 1 / tl.maximum(value, TINY), 0.0) for value in cross(depth, at, 0, 1)]
    along_x, along_y = slope(disparity, at)
    store(packed, at, (x, y, z, disparity[0], along_x, along_y))
