"""The twin of `ops.shading_stability`."""

import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import tiles
from tdenoise.kernels.tiles import TINY, Pixels, inside, kernel, lerp, load, locate, shift, store
from tdenoise.ops import change

BLOCK = tl.constexpr(change.BLOCK)
NEAR, FAR = (tl.constexpr(radius) for radius in change.RADII)


def shading_stability(light: Tensor, past_mean: Tensor, length: Tensor, threshold: Tensor, tolerance: Tensor) -> Tensor:
    if not tiles.fit((light, past_mean, length), (3, 1, 1), threshold, tolerance):
        return NotImplemented
    blocks = light[..., :: change.BLOCK, :: change.BLOCK]
    sums, verdicts, stability = tiles.empty(blocks, 3), tiles.empty(blocks, 1), tiles.empty(light, 1)
    if tiles.ON_CPU:
        _sum_own_block(blocks, light, past_mean, length, sums, *light.shape[-2:])
    else:
        _sum_blocks(light, light, past_mean, length, sums)
    _judge_blocks(blocks, sums, *tiles.scalars(light, threshold, tolerance), verdicts)
    _enlarge(light, verdicts, stability)
    return stability


@triton.jit
def _blocks(at: Pixels, y: tl.tensor, x: tl.tensor) -> Pixels:
    return Pixels(at.batch, y, x, tl.cdiv(at.height, BLOCK), tl.cdiv(at.width, BLOCK))


@triton.jit
def _terms(light: tl.tensor, past_mean: tl.tensor, length: tl.tensor, at: Pixels) -> tl.tuple:
    seen = tl.where(inside(at), tl.minimum(load(length, at, 1)[0], 1.0), 0.0)
    past = load(past_mean, at, 1)[0]
    difference = (tiles.luminance(load(light, at, 3)) - past) * seen
    return difference, difference * difference, tl.abs(past) * seen


@kernel(rows=change.BLOCK, columns=128)
def _sum_blocks(
    light: tl.tensor,
    past_mean: tl.tensor,
    length: tl.tensor,
    sums: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    terms = _terms(light, past_mean, length, at)
    totals = [tl.sum(tl.sum(tl.reshape(term, (BLOCK, COLUMNS // BLOCK, BLOCK)), 0), 1) for term in terms]
    x = tl.program_id(0) * (COLUMNS // BLOCK) + tl.arange(0, COLUMNS // BLOCK)
    store(sums, _blocks(at, tl.full(x.shape, tl.program_id(1), tl.int32), x), totals)


@kernel()
def _sum_own_block(
    light: tl.tensor,
    past_mean: tl.tensor,
    length: tl.tensor,
    sums: tl.tensor,
    full_height: tl.tensor,
    full_width: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """`_sum_blocks` for a tile of one row, in which each lane has a block to itself."""
    at = locate(height, width, ROWS, COLUMNS)
    corner = Pixels(at.batch, BLOCK * at.y, BLOCK * at.x, full_height, full_width)
    totals: tl.tuple = (0.0, 0.0, 0.0)
    for i in tl.static_range(BLOCK * BLOCK):
        totals = tiles.add_scaled(totals, _terms(light, past_mean, length, shift(corner, i // BLOCK, i % BLOCK)), 1.0)
    store(sums, at, totals)


@triton.jit
def _error(sums: tl.tensor, at: Pixels, threshold: tl.tensor, tolerance: tl.tensor, RADIUS: tl.constexpr) -> tl.tensor:
    zero = tl.zeros(at.x.shape, tl.float32)
    difference, square, level = zero, zero, zero
    for y in range(-RADIUS, RADIUS + 1):
        for x in tl.static_range(-RADIUS, RADIUS + 1):
            there = shift(at, y, x)
            a, b, c = [tl.where(inside(there), value, 0.0) for value in load(sums, there, 3)]
            difference, square, level = difference + a, square + b, level + c
    return tl.abs(difference) / (tl.load(threshold) * tl.sqrt(square + TINY * TINY) + tl.load(tolerance) * level)


@kernel(rows=2, columns=32, warps=2)
def _judge_blocks(
    sums: tl.tensor,
    threshold: tl.tensor,
    tolerance: tl.tensor,
    verdicts: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    error = tl.maximum(_error(sums, at, threshold, tolerance, NEAR), _error(sums, at, threshold, tolerance, FAR))
    store(verdicts, at, (tiles.ramp(error),))


@kernel(rows=8)
def _enlarge(
    verdicts: tl.tensor,
    stability: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    y, x = (at.y + 0.5) / BLOCK - 0.5, (at.x + 0.5) / BLOCK - 0.5
    first = _blocks(at, tl.floor(y).to(tl.int32), tl.floor(x).to(tl.int32))
    corners = first, shift(first, 0, 1), shift(first, 1, 0), shift(first, 1, 1)
    a, b, c, d = [load(verdicts, corner, 1)[0] for corner in corners]
    store(stability, at, (lerp(lerp(a, b, x - first.x), lerp(c, d, x - first.x), y - first.y),))
