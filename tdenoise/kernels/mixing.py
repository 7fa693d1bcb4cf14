"""The twins of the ops that blend images."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import tiles
from tdenoise.kernels.pairing import paired
from tdenoise.kernels.tiles import add_scaled, dot, empty, fit, kernel, lerp, load, locate, shift, store, times
from tdenoise.ops.mixing import Three


def accumulate(past: Tensor, current: Tensor, alpha: Tensor) -> Tensor:
    if not isinstance(alpha, Tensor) or not fit((past, current, alpha), (3, 3, 1)):
        return NotImplemented
    return paired(_accumulate, past, (past, current, alpha), [3])[0]


def mixing_weights(length: Tensor, scores: Tensor) -> tuple[Tensor, Three]:
    if not fit([length], [1]) or not tiles.fits_folded(scores, length, 8):
        return NotImplemented
    alpha, filtered, previous, noisy = paired(_weigh, length, (length, scores), (1, 3, 1, 1))
    return alpha, (filtered, previous, noisy)


def mix(shares: Three, images: Three) -> Tensor:
    if not fit((*images, *shares), (3, 3, 3, 3, 1, 1)):
        return NotImplemented
    return paired(_mix, images[0], (*shares, *images), [3])[0]


def clip_ringing(image: Tensor, noisy: Tensor) -> tuple[Tensor, Tensor]:
    return _Clip.apply(image, noisy) if fit((image, noisy), (3, 3)) else NotImplemented


class _Clip(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, image: Tensor, noisy: Tensor) -> tuple[Tensor, Tensor]:
        _clip(image, image, noisy, clipped := empty(image, 3), undershoot := empty(image, 3, torch.bool))
        return clipped, undershoot

    @staticmethod
    def backward(ctx: Any, *d_results: Tensor) -> tuple[Tensor, None]:
        return d_results[0], None


@kernel()
def _accumulate(
    inputs: tl.tuple,
    outputs: tl.tuple,
    d_inputs: tl.tuple,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    old, new, alpha = load(inputs[0], at, 3), load(inputs[1], at, 3), load(inputs[2], at, 1)[0]
    if d_inputs is None:
        store(outputs[0], at, (lerp(old[0], new[0], alpha), lerp(old[1], new[1], alpha), lerp(old[2], new[2], alpha)))
    else:
        d_mean = load(outputs[0], at, 3)
        store(d_inputs[0], at, [value * (1 - alpha) for value in d_mean])
        store(d_inputs[1], at, [value * alpha for value in d_mean])
        store(d_inputs[2], at, (dot(d_mean, add_scaled(new, old, -1.0)),))


@triton.jit
def _bounded_exp(x: tl.tensor, LIMIT: tl.constexpr) -> tl.tensor:
    return tl.exp(LIMIT * tiles.tanh(x * (1 / LIMIT)))


@triton.jit
def _growth(x: tl.tensor, LIMIT: tl.constexpr) -> tl.tensor:
    """The slope of the logarithm of `_bounded_exp`."""
    bounded = tiles.tanh(x * (1 / LIMIT))
    return 1 - bounded * bounded


@kernel()
def _weigh(
    inputs: tl.tuple,
    outputs: tl.tuple,
    d_inputs: tl.tuple,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    length = load(inputs[0], at, 1)[0]
    scores = [tl.load(place).to(tl.float32) for place in tiles.folded(inputs[1], at, 8)]
    filtered, if_seen, noisy = [_bounded_exp(score, 12) for score in scores[1:4]]
    previous, noisy = if_seen * tl.minimum(length, 1.0), noisy / 50
    scale, keep = 1 / (filtered + previous + noisy), 1 / (1 + tl.exp(-2 - scores[0]))
    alpha, old_gain = 1 / (1 + length * keep), _bounded_exp(scores[7], 2)
    shares = [filtered * scale * _bounded_exp(gain, 3) for gain in scores[4:7]]
    if d_inputs is None:
        store(outputs[0], at, (alpha,))
        store(outputs[1], at, shares)
        store(outputs[2], at, (previous * scale * old_gain,))
        store(outputs[3], at, (noisy * scale,))
    else:
        d_kept = -load(outputs[0], at, 1)[0] * alpha * alpha * keep
        red, green, blue = times(load(outputs[1], at, 3), shares)
        d_previous, d_noisy = load(outputs[2], at, 1)[0] * scale * old_gain, load(outputs[3], at, 1)[0] * scale
        d_total = -(red + green + blue + d_previous * previous + d_noisy * noisy) * scale
        d_scores = (
            d_kept * length * (1 - keep),
            (red + green + blue + d_total * filtered) * _growth(scores[1], 12),
            (d_previous + d_total) * previous * _growth(scores[2], 12),
            (d_noisy + d_total) * noisy * _growth(scores[3], 12),
            red * _growth(scores[4], 3),
            green * _growth(scores[5], 3),
            blue * _growth(scores[6], 3),
            d_previous * previous * _growth(scores[7], 2),
        )
        store(d_inputs[0], at, (d_kept + tl.where(length <= 1, (d_previous + d_total) * if_seen, 0.0),))
        places = tiles.folded(d_inputs[1], at, 8)
        for i in tl.static_range(8):
            tl.store(places[i], d_scores[i], tiles.inside(at))


@kernel()
def _mix(
    inputs: tl.tuple,
    outputs: tl.tuple,
    d_inputs: tl.tuple,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """The inputs are three shares, and then their images."""
    at = locate(height, width, ROWS, COLUMNS)
    share, first = load(inputs[0], at, 3), load(inputs[3], at, 3)
    if d_inputs is None:
        total = times(share, first)
        for i in tl.static_range(1, 3):
            total = add_scaled(total, load(inputs[3 + i], at, 3), load(inputs[i], at, 1)[0])
        store(outputs[0], at, total)
    else:
        d_total = load(outputs[0], at, 3)
        store(d_inputs[0], at, times(d_total, first))
        store(d_inputs[3], at, times(d_total, share))
        for i in tl.static_range(1, 3):
            store(d_inputs[i], at, (dot(d_total, load(inputs[3 + i], at, 3)),))
            store(d_inputs[3 + i], at, tiles.scaled(d_total, load(inputs[i], at, 1)[0]))


@kernel(columns=128)
def _clip(
    image: tl.tensor,
    noisy: tl.tensor,
    clipped: tl.tensor,
    undershoot: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    color = load(image, at, 3)
    results: tl.tuple = ()
    verdicts: tl.tuple = ()
    for channel in tl.static_range(3):
        rings = color[channel] < 0
        for i in tl.static_range(9):
            rings &= load(noisy, shift(at, i // 3 - 1, i % 3 - 1), 3)[channel] >= 0
        results += (tl.where(rings, 0.0, color[channel]),)
        verdicts += (rings,)
    store(clipped, at, results)
    store(undershoot, at, verdicts)
