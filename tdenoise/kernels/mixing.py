"""The twins of the ops that blend images."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import tiles
from tdenoise.kernels.tiles import empty, fit, kernel, lerp, load, locate, shift, store
from tdenoise.ops.mixing import Three


def accumulate(past: Tensor, current: Tensor, alpha: Tensor) -> Tensor:
    if not isinstance(alpha, Tensor) or not fit((past, current, alpha), (3, 3, 1)):
        return NotImplemented
    _accumulate(past, past, current, alpha, result := empty(past, 3))
    return result


def mixing_weights(length: Tensor, scores: Tensor) -> tuple[Tensor, Three]:
    if not fit([length], [1]) or not tiles.fits_folded(scores, length, 8):
        return NotImplemented
    alpha, shares = empty(length, 1), (empty(length, 3), empty(length, 1), empty(length, 1))
    _weigh(length, length, scores, alpha, shares)
    return alpha, shares


def mix(shares: Three, images: Three) -> Tensor:
    if not fit((*images, *shares), (3, 3, 3, 3, 1, 1)):
        return NotImplemented
    _mix(images[0], tuple(shares), tuple(images), result := empty(images[0], 3))
    return result


def clip_ringing(image: Tensor, noisy: Tensor) -> tuple[Tensor, Tensor]:
    if not fit((image, noisy), (3, 3)):
        return NotImplemented
    _clip(image, image, noisy, clipped := empty(image, 3), undershoot := empty(image, 3, torch.bool))
    return clipped, undershoot


@kernel()
def _accumulate(
    past: tl.tensor,
    current: tl.tensor,
    alpha: tl.tensor,
    result: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    old, new, weight = load(past, at, 3), load(current, at, 3), load(alpha, at, 1)[0]
    store(result, at, (lerp(old[0], new[0], weight), lerp(old[1], new[1], weight), lerp(old[2], new[2], weight)))


@triton.jit
def _bounded_exp(x: tl.tensor, LIMIT: tl.constexpr) -> tl.tensor:
    return tl.exp(LIMIT * tiles.tanh(x * (1 / LIMIT)))


@kernel()
def _weigh(
    length: tl.tensor,
    scores: tl.tensor,
    alpha: tl.tensor,
    shares: tl.tuple,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    frames, given = load(length, at, 1)[0], [tl.load(place).to(tl.float32) for place in tiles.folded(scores, at, 8)]
    filtered, previous, noisy = [_bounded_exp(score, 12) for score in given[1:4]]
    previous, noisy = previous * tl.minimum(frames, 1.0), noisy / 50
    scale = 1 / (filtered + previous + noisy)
    store(alpha, at, (1 / (1 + frames / (1 + tl.exp(-2 - given[0]))),))
    store(shares[0], at, [filtered * scale * _bounded_exp(gain, 3) for gain in given[4:7]])
    store(shares[1], at, (previous * scale * _bounded_exp(given[7], 2),))
    store(shares[2], at, (noisy * scale,))


@kernel()
def _mix(
    shares: tl.tuple,
    images: tl.tuple,
    result: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    share, first = load(shares[0], at, 3), load(images[0], at, 3)
    total: tl.tuple = (share[0] * first[0], share[1] * first[1], share[2] * first[2])
    for i in tl.static_range(1, 3):
        total = tiles.add_scaled(total, load(images[i], at, 3), load(shares[i], at, 1)[0])
    store(result, at, total)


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
