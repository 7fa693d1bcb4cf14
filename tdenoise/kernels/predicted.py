"""Twin of `ops.predicted_pass`: the softmax and the 3×3 pass in one."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK = 256


@triton.jit
def _load_rgb(pointer: tl.tensor, plane: int, mask: tl.tensor) -> tuple[tl.tensor, tl.tensor, tl.tensor]:
    return tl.load(pointer, mask, 0), tl.load(pointer + plane, mask, 0), tl.load(pointer + 2 * plane, mask, 0)


@triton.jit(do_not_specialize=["height", "width", "step", "logits_stride"])
def _pass(
    signal: tl.tensor,
    logits: tl.tensor,
    result: tl.tensor,
    signal_grad: tl.tensor,
    logits_grad: tl.tensor,
    height: int,
    width: int,
    step: int,
    logits_stride: int,
    BACKWARD: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Writes `result`. Backward, that holds the result's gradient, and the two other gradients are written."""
    batch, plane = tl.program_id(1), height * width
    pixel = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    here = 3 * batch * plane + pixel
    logits += batch.to(tl.int64) * logits_stride + pixel

    taps, highest = (), tl.full((BLOCK,), -1e30, tl.float32)
    for i in tl.static_range(9):
        x, y = pixel % width + (i % 3 - 1) * step, pixel // width + (i // 3 - 1) * step
        inside = (pixel < plane) & (x >= 0) & (x < width) & (y >= 0) & (y < height)
        logit = tl.where(inside, tl.load(logits + i * plane, inside, 0).to(tl.float32), -1e30)
        highest = tl.maximum(highest, logit)
        taps += ((3 * batch * plane + y * width + x, inside, logit),)

    total, red, green, blue = 0.0, 0.0, 0.0, 0.0
    for i in tl.static_range(9):
        there, inside, logit = taps[i]
        weight = tl.exp(logit - highest)
        r, g, b = _load_rgb(signal + there, plane, inside)
        total, red, green, blue = total + weight, red + weight * r, green + weight * g, blue + weight * b
    red, green, blue = red / total, green / total, blue / total

    if BACKWARD:
        dr, dg, db = _load_rgb(result + here, plane, pixel < plane)
        for i in tl.static_range(9):
            there, inside, logit = taps[i]
            weight = tl.exp(logit - highest) / total
            r, g, b = _load_rgb(signal + there, plane, inside)
            change = weight * (dr * (r - red) + dg * (g - green) + db * (b - blue))
            tl.store(logits_grad + (9 * batch + i) * plane + pixel, change, pixel < plane)
            tl.atomic_add(signal_grad + there, weight * dr, inside, sem="relaxed")
            tl.atomic_add(signal_grad + there + plane, weight * dg, inside, sem="relaxed")
            tl.atomic_add(signal_grad + there + 2 * plane, weight * db, inside, sem="relaxed")
    else:
        tl.store(result + here, red, pixel < plane)
        tl.store(result + here + plane, green, pixel < plane)
        tl.store(result + here + 2 * plane, blue, pixel < plane)


def _launch(signal: Tensor, logits: Tensor, step: int, result: Tensor, grads: tuple[Tensor, Tensor] | None) -> None:
    batch, _, height, width = signal.shape
    sizes = height, width, step, logits.stride(0)
    _pass[triton.cdiv(height * width, BLOCK), batch](
        signal, logits, result, *(grads or (None, None)), *sizes, grads is not None, BLOCK, num_warps=8
    )


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, signal: Tensor, logits: Tensor, step: int) -> Tensor:
        ctx.save_for_backward(signal, logits)
        ctx.step = step
        _launch(signal, logits, step, result := torch.empty_like(signal), None)
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, None]:
        signal, logits = ctx.saved_tensors
        grads = torch.zeros_like(signal), logits.new_empty(logits.shape)
        _launch(signal, logits, ctx.step, grad.contiguous(), grads)
        return *grads, None


def predicted_pass(signal: Tensor, logits: Tensor, step: int) -> Tensor:
    if signal.shape[1] != 3:
        return NotImplemented
    return _Pass.apply(signal.contiguous(), logits if logits[0].is_contiguous() else logits.contiguous(), step)
