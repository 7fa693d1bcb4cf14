"""The twins of the warps that do not judge what they fetch."""

from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import needs_grad
from tdenoise.kernels.tiles import (
    TINY,
    Pixels,
    add_scaled,
    clamp,
    empty,
    fit,
    inside,
    kernel,
    load,
    locate,
    scatter,
    shift,
    store,
)


def warp(image: Tensor, motion: Tensor) -> Tensor:
    if needs_grad(motion) or not fit([image, motion], [image.shape[1], 2]):
        return NotImplemented
    return _Warp.apply(motion, None, image)[0]


def cubic_warp_all(images: Sequence[Tensor], motion: Tensor, sharpness: Tensor) -> tuple[Tensor, ...]:
    channels = [image.shape[1] for image in images]
    if needs_grad(motion, sharpness) or not fit([motion, sharpness, *images], [2, 1, *channels]):
        return NotImplemented
    return _Warp.apply(motion, sharpness, *images)


def safe_sharpness(image: Tensor, motion: Tensor) -> Tensor:
    if not fit([image, motion], [3, 2]):
        return NotImplemented
    _judge_ringing(image, image, motion, sharpness := empty(image, 1))
    return sharpness


class _Warp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, motion: Tensor, sharpness: Tensor | None, *images: Tensor) -> tuple[Tensor, ...]:
        ctx.save_for_backward(motion, sharpness)
        ctx.set_materialize_grads(False)
        channels = tuple(image.shape[1] for image in images)
        warped = tuple(empty(motion, count) for count in channels)
        _warp(motion, images, motion, sharpness, warped, channels, int(sharpness is not None), False)
        return warped

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *d_warped: Tensor | None) -> Any:
        motion, sharpness = ctx.saved_tensors
        d_images: list[Tensor | None] = [None] * len(d_warped)
        for i, grad in enumerate(d_warped):
            if grad is not None and ctx.needs_input_grad[2 + i]:
                d_images[i] = grad.new_zeros(grad.shape)
                kind = (grad.shape[1],), int(sharpness is not None)
                _warp(grad, (d_images[i],), motion, sharpness, (grad,), *kind, True)
        return None, None, *d_images


@triton.jit
def _follow(motion: tl.tensor, at: Pixels) -> tl.tuple:
    """The pixel above and left of the previous position, and how far that lies right of and below it."""
    x, y = [clamp(value, -1e6, 1e6) for value in load(motion, at, 2)]
    return shift(at, tl.floor(y).to(tl.int32), tl.floor(x).to(tl.int32)), x - tl.floor(x), y - tl.floor(y)


@triton.jit
def _linear(fraction: tl.tensor, TAP: tl.constexpr) -> tl.tensor:
    return tl.maximum(1 - tl.abs(fraction - TAP), 0.0)


@triton.jit
def _cubic(fraction: tl.tensor, TAP: tl.constexpr) -> tl.tensor:
    """Keys' kernel with a = -0.75, as in `grid_sample`."""
    distance = tl.abs(fraction - TAP)
    if TAP * TAP == TAP:
        return (1.25 * distance - 2.25) * distance * distance + 1
    else:
        return ((3.75 - 0.75 * distance) * distance - 6) * distance + 3


@kernel(rows=4, columns=32)
def _warp(
    images: tl.tuple,
    motion: tl.tensor,
    sharpness: tl.tensor,
    warped: tl.tuple,
    CHANNELS: tl.constexpr,
    CUBIC: tl.constexpr,
    BACKWARD: tl.constexpr,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Gathers from `images` into `warped`. Backward, it scatters the other way."""
    at = locate(height, width, ROWS, COLUMNS)
    corner, right, down = _follow(motion, at)
    sharp = load(sharpness, at, 1)[0] if CUBIC else 0.0
    for n in tl.static_range(len(images)):
        values = load(warped[n], at, CHANNELS[n])
        if not BACKWARD:
            values = [tl.zeros_like(right) for _ in values]
        for j in tl.static_range(-CUBIC, 2 + CUBIC):
            for i in tl.static_range(-CUBIC, 2 + CUBIC):
                tap, weight = shift(corner, j, i), _linear(right, i) * _linear(down, j)
                if CUBIC:
                    weight += sharp * (_cubic(right, i) * _cubic(down, j) - weight)
                else:
                    weight = tl.where(inside(tap), weight, 0)
                if BACKWARD:
                    border = Pixels(at.batch, clamp(tap.y, 0, height - 1), clamp(tap.x, 0, width - 1), height, width)
                    scatter(images[n], border, [weight * value for value in values], at)
                else:
                    values = add_scaled(values, load(images[n], tap, CHANNELS[n]), weight)
        if not BACKWARD:
            store(warped[n], at, values)


@kernel(rows=4, columns=32)
def _judge_ringing(
    image: tl.tensor,
    motion: tl.tensor,
    sharpness: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    corner, right, down = _follow(motion, at)
    soft: tl.tuple = (0.0, 0.0, 0.0)
    sharp: tl.tuple = (0.0, 0.0, 0.0)
    for j in tl.static_range(-1, 3):
        for i in tl.static_range(-1, 3):
            color = load(image, shift(corner, j, i), 3)
            soft = add_scaled(soft, color, _linear(right, i) * _linear(down, j))
            sharp = add_scaled(sharp, color, _cubic(right, i) * _cubic(down, j))
    floor, ringing = (tl.abs(soft[0]) + tl.abs(soft[1]) + tl.abs(soft[2])) * (0.25 / 3) + TINY, 0.0
    for i in tl.static_range(3):
        ringing = tl.maximum(ringing, tl.abs(sharp[i] - soft[i]) / (tl.abs(soft[i]) + floor))
    square = tl.minimum(ringing * ringing, 1e6)
    store(sharpness, at, (1 / (1 + square * square),))
