"""The twin of `ops.coarse_features`."""

import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import tiles
from tdenoise.kernels.pairing import paired
from tdenoise.kernels.tiles import Pixels, fit, kernel, load, locate, shift, store


def coarse_features(radiance: Tensor, levels: int) -> list[Tensor]:
    if not fit([radiance], [9]):
        return NotImplemented
    features = []
    for size in (4, *[2] * levels)[: levels - 1]:
        radiance, level = paired(_pool, radiance[..., ::size, ::size], [radiance], (9, 8), size, *radiance.shape[-2:])
        features.append(level)
    return features


@triton.jit
def compress(radiance: tl.tensor) -> tl.tensor:
    size = tl.minimum(tl.abs(radiance), 1e5) * 25
    return tl.where(radiance < 0, -0.5, 0.5) * tl.log(size + tl.sqrt(size * size + 1))


@triton.jit
def compress_slope(radiance: tl.tensor) -> tl.tensor:
    return 12.5 * tl.rsqrt(625 * radiance * radiance + 1) * tiles.within(radiance, -1e5, 1e5)


@kernel(rows=2, columns=32, warps=2)
def _pool(
    inputs: tl.tuple,
    outputs: tl.tuple,
    d_inputs: tl.tuple,
    SIZE: tl.constexpr,
    fine_height: tl.tensor,
    fine_width: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """From the radiance to its means over blocks, and their features."""
    at, fine = locate(height, width, ROWS, COLUMNS), inputs[0]
    corner = Pixels(at.batch, SIZE * at.y, SIZE * at.x, fine_height, fine_width)
    mean = [value / (SIZE * SIZE) for value in load(fine, corner, 9)]
    for i in tl.static_range(1, SIZE * SIZE):
        mean = tiles.add_scaled(mean, load(fine, shift(corner, i // SIZE, i % SIZE), 9), 1 / (SIZE * SIZE))

    levels = [compress(value) for value in mean]
    a, b, c = [4 * change for change in tiles.add_scaled(levels[0:3], levels[3:6], -1.0)]
    d, e, f = [6 * change for change in tiles.add_scaled(levels[6:9], levels[3:6], -1.0)]
    if d_inputs is None:
        grey, change = (levels[0] + levels[1] + levels[2]) / 3 - 2, (tl.abs(a) + tl.abs(b) + tl.abs(c)) / 3
        store(outputs[0], at, mean)
        store(outputs[1], at, (grey, change, a, b, c, d, e, f))
    else:
        grads = load(outputs[1], at, 8)
        d_changes = tiles.add_scaled(grads[2:5], (tiles.sign(a), tiles.sign(b), tiles.sign(c)), grads[1] / 3)
        d_levels = tiles.add_scaled((grads[0] / 3, grads[0] / 3, grads[0] / 3), d_changes, 4.0)
        d_levels += tiles.add_scaled(tiles.scaled(d_changes, -4.0), grads[5:8], -6.0) + tiles.scaled(grads[5:8], 6.0)
        d_mean = tiles.times(d_levels, [compress_slope(value) for value in mean])
        _spread(d_inputs[0], corner, tiles.add_scaled(d_mean, load(outputs[0], at, 9), 1.0), SIZE)


@triton.jit
def _spread(d_fine: tl.tensor, corner: Pixels, d_mean: tl.tuple, SIZE: tl.constexpr) -> None:
    """A pixel at the edge also stands for those that its block has past it."""
    for i in tl.static_range(SIZE * SIZE):
        there = shift(corner, i // SIZE, i % SIZE)
        rows = tl.where(there.y == there.height - 1, SIZE - i // SIZE, 1)
        share = rows * tl.where(there.x == there.width - 1, SIZE - i % SIZE, 1) / (SIZE * SIZE)
        store(d_fine, there, [grad * share for grad in d_mean])
