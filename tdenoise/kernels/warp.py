"""Twins of `ops.warp` and `ops.cubic_warp`."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import needs_grad

BLOCK = 128


@triton.jit
def _cubic(distance: tl.tensor, NEAR: tl.constexpr) -> tl.tensor:
    """Keys' kernel with a = -0.75, as in `grid_sample`."""
    if NEAR:
        return (1.25 * distance - 2.25) * distance * distance + 1
    else:
        return ((3.75 - 0.75 * distance) * distance - 6) * distance + 3


@triton.jit(do_not_specialize=["channels", "height", "width"])
def _warp(
    image: tl.tensor,
    motion: tl.tensor,
    sharpness: tl.tensor,
    warped: tl.tensor,
    channels: int,
    height: int,
    width: int,
    CUBIC: tl.constexpr,
    BACKWARD: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Gathers from `image` into `warped`. Backward, it scatters the other way."""
    batch, plane = tl.program_id(1), height * width
    pixel = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = pixel < plane
    dx = tl.clamp(tl.load(motion + 2 * batch * plane + pixel, inside, 0), -1e6, 1e6)
    dy = tl.clamp(tl.load(motion + (2 * batch + 1) * plane + pixel, inside, 0), -1e6, 1e6)
    left, top = pixel % width + tl.floor(dx).to(tl.int32), pixel // width + tl.floor(dy).to(tl.int32)
    dx, dy = dx - tl.floor(dx), dy - tl.floor(dy)
    sharp = tl.load(sharpness + batch * plane + pixel, inside, 0) if CUBIC else 0.0
    for channel in range(channels):
        start = (batch * channels + channel) * plane
        value = tl.load(warped + start + pixel, inside, 0) if BACKWARD else tl.zeros((BLOCK,), tl.float32)
        for j in tl.static_range(-CUBIC, 2 + CUBIC):
            for i in tl.static_range(-CUBIC, 2 + CUBIC):
                x, y, across, down = left + i, top + j, tl.abs(dx - i), tl.abs(dy - j)
                tap = image + start + tl.minimum(tl.maximum(y, 0), height - 1) * width
                tap += tl.minimum(tl.maximum(x, 0), width - 1)
                weight = tl.maximum(1 - across, 0) * tl.maximum(1 - down, 0)
                if CUBIC:
                    weight += sharp * (_cubic(across, i * i == i) * _cubic(down, j * j == j) - weight)
                else:
                    weight = tl.where((x >= 0) & (x < width) & (y >= 0) & (y < height), weight, 0)
                if BACKWARD:
                    tl.atomic_add(tap, weight * value, inside & (weight != 0), sem="relaxed")
                else:
                    value += weight * tl.load(tap)
        if not BACKWARD:
            tl.store(warped + start + pixel, value, inside)


def _launch(image: Tensor, motion: Tensor, sharpness: Tensor | None, warped: Tensor, backward: bool) -> None:
    batch, channels, height, width = image.shape
    grid = triton.cdiv(height * width, BLOCK), batch
    _warp[grid](image, motion, sharpness, warped, channels, height, width, int(sharpness is not None), backward, BLOCK)


class _Warp(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, image: Tensor, motion: Tensor, sharpness: Tensor | None) -> Tensor:
        ctx.save_for_backward(motion, sharpness)
        _launch(image, motion, sharpness, warped := torch.empty_like(image), backward=False)
        return warped

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        motion, sharpness = ctx.saved_tensors
        _launch(image := grad.new_zeros(grad.shape), motion, sharpness, grad.contiguous(), backward=True)
        return image, None, None


def warp(image: Tensor, motion: Tensor, mode: str = "bilinear") -> Tensor:
    if needs_grad(motion) or mode != "bilinear":
        return NotImplemented
    return _Warp.apply(image.contiguous(), motion.contiguous(), None)


def cubic_warp(image: Tensor, motion: Tensor, sharpness: Tensor) -> Tensor:
    if needs_grad(motion, sharpness):
        return NotImplemented
    return _Warp.apply(image.contiguous(), motion.contiguous(), sharpness.contiguous())
