"""Twin of `ops.predicted_pass`: the softmax and the 3×3 pass in one."""

from typing import Any

import torch
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import tiles
from tdenoise.kernels.tiles import add_scaled, empty, inside, kernel, load, locate, scatter, shift, store


@kernel(rows=4, columns=32)
def _pass(
    signal: tl.tensor,
    logits: tl.tensor,
    step: tl.tensor,
    result: tl.tensor,
    d_signal: tl.tensor,
    d_logits: tl.tensor,
    FOLDED: tl.constexpr,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Writes `result`. Given `d_signal` and `d_logits`, it reads the result's gradient there and writes those."""
    at = locate(height, width, ROWS, COLUMNS)
    given = [tl.load(place) for place in tiles.places(logits, at, 9, FOLDED)]
    scores: tl.tuple = ()
    highest = given[4].to(tl.float32)
    for i in tl.static_range(9):
        scores += (
            tl.where(inside(shift(at, (i // 3 - 1) * step, (i % 3 - 1) * step)), given[i].to(tl.float32), -1e30),
        )
        highest = tl.maximum(highest, scores[i])
    weights = [tl.exp(score - highest) for score in scores]

    total = 0.0
    color: tl.tuple = (0.0, 0.0, 0.0)
    for i in tl.static_range(9):
        total += weights[i]
        color = add_scaled(color, load(signal, shift(at, (i // 3 - 1) * step, (i % 3 - 1) * step), 3), weights[i])
    color = [value / total for value in color]

    if d_signal is None:
        store(result, at, color)
    else:
        d_color = [value / total for value in load(result, at, 3)]
        d_scores: tl.tuple = ()
        for i in tl.static_range(9):
            tap = shift(at, (i // 3 - 1) * step, (i % 3 - 1) * step)
            d_scores += (weights[i] * tiles.dot(d_color, add_scaled(load(signal, tap, 3), color, -1.0)),)
            scatter(d_signal, tap, [weights[i] * value for value in d_color], at)
        places = tiles.places(d_logits, at, 9, FOLDED)
        for i in tl.static_range(9):
            tl.store(places[i], d_scores[i], inside(at))


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, signal: Tensor, logits: Tensor, step: int) -> Tensor:
        ctx.save_for_backward(signal, logits)
        ctx.step, ctx.folded = step, logits.shape[1] != 9
        _pass(signal, signal, logits, step, result := empty(signal, 3), None, None, ctx.folded)
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_result: Tensor) -> tuple[Tensor, Tensor, None]:
        signal, logits = ctx.saved_tensors
        d_signal, d_logits = signal.new_zeros(signal.shape), empty(logits, logits.shape[1])
        if d_logits.numel() > 3 * signal.numel():
            d_logits.zero_()  # Blocks reach past the edge of an image of odd size.
        _pass(signal, signal, logits, ctx.step, d_result, d_signal, d_logits, ctx.folded)
        return d_signal, d_logits, None


def predicted_pass(signal: Tensor, logits: Tensor, step: int) -> Tensor:
    plain = logits.shape == (len(signal), 9, *signal.shape[2:]) and logits.device == signal.device
    if not tiles.fit([signal], [3]) or not (plain or tiles.fits_folded(logits, signal, 9)):
        return NotImplemented
    return _Pass.apply(signal, logits, step)
