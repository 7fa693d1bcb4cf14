"""Twins of `ops.warp` and `ops.cubic_warp`."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import needs_grad
from tdenoise.kernels.tiles import Pixels, clamp, empty, fit, inside, kernel, load, locate, scatter, shift, store


@triton.jit
def _cubic(distance: tl.tensor, NEAR: tl.constexpr) -> tl.tensor:
    """Keys' kernel with a = -0.75, as in `grid_sample`."""
    if NEAR:
        return (1.25 * distance - 2.25) * distance * distance + 1
    else:
        return ((3.75 - 0.75 * distance) * distance - 6) * distance + 3


@triton.jit
def add_scaled(totals: tl.tuple, values: tl.tuple, weight: tl.tensor) -> tl.tuple:
    sums: tl.tuple = ()
    for channel in tl.static_range(len(values)):
        sums += (totals[channel] + weight * values[channel],)
    return sums


@kernel(rows=4, columns=32)
def _warp(
    image: tl.tensor,
    motion: tl.tensor,
    sharpness: tl.tensor,
    warped: tl.tensor,
    CHANNELS: tl.constexpr,
    CUBIC: tl.constexpr,
    BACKWARD: tl.constexpr,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Gathers from `image` into `warped`. Backward, it scatters the other way."""
    at = locate(height, width, ROWS, COLUMNS)
    dx, dy = [clamp(value, -1e6, 1e6) for value in load(motion, at, 2)]
    corner = shift(at, tl.floor(dy).to(tl.int32), tl.floor(dx).to(tl.int32))
    dx, dy = dx - tl.floor(dx), dy - tl.floor(dy)
    values = load(warped, at, CHANNELS)
    if not BACKWARD:
        values = [tl.zeros_like(dx) for _ in values]
    sharp = load(sharpness, at, 1)[0] if CUBIC else 0.0
    for j in tl.static_range(-CUBIC, 2 + CUBIC):
        for i in tl.static_range(-CUBIC, 2 + CUBIC):
            tap, across, down = shift(corner, j, i), tl.abs(dx - i), tl.abs(dy - j)
            weight = tl.maximum(1 - across, 0) * tl.maximum(1 - down, 0)
            if CUBIC:
                weight += sharp * (_cubic(across, i * i == i) * _cubic(down, j * j == j) - weight)
            else:
                weight = tl.where(inside(tap), weight, 0)
            if BACKWARD:
                border = Pixels(at.batch, clamp(tap.y, 0, height - 1), clamp(tap.x, 0, width - 1), height, width)
                scatter(image, border, [weight * value for value in values], at)
            else:
                values = add_scaled(values, load(image, tap, CHANNELS), weight)
    if not BACKWARD:
        store(warped, at, values)


class _Warp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, image: Tensor, motion: Tensor, sharpness: Tensor | None) -> Tensor:
        ctx.save_for_backward(motion, sharpness)
        ctx.kind = image.shape[1], int(sharpness is not None)
        _warp(image, image, motion, sharpness, warped := empty(image, image.shape[1]), *ctx.kind, False)
        return warped

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        _warp(grad, image_grad := grad.new_zeros(grad.shape), *ctx.saved_tensors, grad, *ctx.kind, True)
        return image_grad, None, None


def warp(image: Tensor, motion: Tensor) -> Tensor:
    if needs_grad(motion) or not fit([image, motion], [image.shape[1], 2]):
        return NotImplemented
    return _Warp.apply(image, motion, None)


def cubic_warp(image: Tensor, motion: Tensor, sharpness: Tensor) -> Tensor:
    if needs_grad(motion, sharpness) or not fit([image, motion, sharpness], [image.shape[1], 2, 1]):
        return NotImplemented
    return _Warp.apply(image, motion, sharpness)
