"""The twin of `ops.coarse_features`."""

import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import tiles
from tdenoise.kernels.tiles import Pixels, empty, fit, kernel, load, locate, shift, store


def coarse_features(radiance: Tensor, levels: int) -> list[Tensor]:
    if not fit([radiance], [9]):
        return NotImplemented
    features = []
    for size in (4, *[2] * levels)[: levels - 1]:
        fine, blocks = radiance, radiance[..., ::size, ::size]
        radiance = empty(blocks, 9)
        features.append(empty(blocks, 8))
        _pool(blocks, fine, radiance, features[-1], size, *fine.shape[-2:])
    return features


@triton.jit
def compress(radiance: tl.tensor) -> tl.tensor:
    size = tl.minimum(tl.abs(radiance), 1e5) * 25
    return tl.where(radiance < 0, -0.5, 0.5) * tl.log(size + tl.sqrt(size * size + 1))


@kernel(rows=2, columns=32, warps=2)
def _pool(
    fine: tl.tensor,
    means: tl.tensor,
    features: tl.tensor,
    SIZE: tl.constexpr,
    fine_height: tl.tensor,
    fine_width: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    corner = Pixels(at.batch, SIZE * at.y, SIZE * at.x, fine_height, fine_width)
    mean = [value / (SIZE * SIZE) for value in load(fine, corner, 9)]
    for i in tl.static_range(1, SIZE * SIZE):
        mean = tiles.add_scaled(mean, load(fine, shift(corner, i // SIZE, i % SIZE), 9), 1 / (SIZE * SIZE))
    store(means, at, mean)

    levels = [compress(value) for value in mean]
    a, b, c = [4 * change for change in tiles.add_scaled(levels[0:3], levels[3:6], -1.0)]
    d, e, f = [6 * change for change in tiles.add_scaled(levels[6:9], levels[3:6], -1.0)]
    grey, change = (levels[0] + levels[1] + levels[2]) / 3 - 2, (tl.abs(a) + tl.abs(b) + tl.abs(c)) / 3
    store(features, at, (grey, change, a, b, c, d, e, f))
