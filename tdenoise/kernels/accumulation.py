"""The twins of the ops that average over time."""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

from tdenoise.kernels import tiles
from tdenoise.kernels.tiles import LUMA, TINY, Pixels, inside, kernel, lerp, load, locate, shift, store
from tdenoise.ops.accumulation import CLAMP_RADIUS, Average

RADIUS, SIDE = tl.constexpr(CLAMP_RADIUS), tl.constexpr(2 * CLAMP_RADIUS + 1)


def trusted_length(length: Tensor, taps: Tensor, continuity: Tensor) -> Tensor:
    if not tiles.fit((length, taps), (1, 4)) or continuity.shape != (len(length), 1, 1, 1):
        return NotImplemented
    trusted = tiles.empty(length, 1)
    _trust(length, length, taps, continuity.to(length), trusted)
    return trusted


def integrate(
    noisy: Tensor, past: Average, stability: Tensor, alpha: Tensor, clamp_k: Tensor, clamp_slack: Tensor, warmup: Tensor
) -> tuple[Average, Tensor]:
    constants = alpha, clamp_k, clamp_slack, warmup
    if not tiles.fit((noisy, *past, stability), (3, 3, 1, 1, 1, 1), *constants):
        return NotImplemented
    *average, variance = _Integrate.apply(noisy, *past, stability, *tiles.scalars(noisy, *constants))
    return Average(*average), variance


class _Integrate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = tuple(tiles.empty(inputs[0], channels) for channels in (3, 1, 1, 1, 1))
        _integrate(inputs[0], _contiguous(inputs[:6]), *inputs[6:], outputs)
        ctx.save_for_backward(*inputs)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        images, constants = _contiguous(ctx.saved_tensors[:6]), ctx.saved_tensors[6:]
        d_images = torch.zeros_like(images[0]), *(torch.empty_like(image) for image in images[1:])
        d_constants = images[0].new_zeros(4)
        _integrate_backward(images[0], images, *constants, _contiguous(d_outputs), d_images, d_constants)
        return *d_images, *d_constants


def _contiguous(images: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return tuple(image.contiguous() for image in images)


@triton.jit
def blend_factor(length: tl.tensor, least: tl.tensor) -> tl.tensor:
    return tl.maximum(1 / (length + 1), least)


@kernel()
def _trust(
    length: tl.tensor,
    taps: tl.tensor,
    continuity: tl.tensor,
    trusted: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    a, b, c, d = load(taps, at, 4)
    trust = tl.minimum(4 * (a + b + c + d), 1.0) * tl.load(continuity + at.batch)
    store(trusted, at, (load(length, at, 1)[0] * trust,))


@triton.jit
def _neighbourhood(image: tl.tensor, at: Pixels) -> tl.tuple:
    """The means and the variances, not yet clamped at 0, of the square around each pixel; and 1 / its area."""
    zero = tl.zeros(at.x.shape, tl.float32)
    sums, squares, count = (zero, zero, zero), (zero, zero, zero), zero
    for x in range(-RADIUS, RADIUS + 1):
        for y in tl.static_range(-RADIUS, RADIUS + 1):
            there = shift(at, y, x)
            seen = tl.where(inside(there), 1.0, 0.0)
            red, green, blue = [value * seen for value in load(image, there, 3)]
            sums = sums[0] + red, sums[1] + green, sums[2] + blue
            squares = squares[0] + red * red, squares[1] + green * green, squares[2] + blue * blue
            count += seen
    share = 1 / tl.maximum(count, 1.0)
    means = [value * share for value in sums]
    variances: tl.tuple = ()
    for i in tl.static_range(3):
        variances += (squares[i] * share - means[i] * means[i],)
    return means, variances, share


@triton.jit
def _uncertainty(past: tl.tuple) -> tl.tensor:
    mean, square, length, _ = past
    return tl.maximum(square - mean * mean * tiles.clamp(length - 1, 0.0, 1.0), 0.0) / tl.maximum(length, 1.0)


@triton.jit
def _clamp(past: tl.tensor, mean: tl.tensor, variance: tl.tensor, slack: tl.tensor, k: tl.tensor) -> tl.tuple:
    """The clamped history, `ops.clamp_pull` before it is held at 0, and the deviation and the gap behind that."""
    deviation, gap = tl.sqrt(tl.maximum(variance, 0.0) + slack + TINY * TINY), tl.abs(past - mean) + TINY
    pull = 1 - k * deviation / gap
    return lerp(past, mean, tl.maximum(pull, 0.0)), pull, deviation, gap


class Moments(NamedTuple):
    """The moments of luminance after one more frame, and the terms of the variance."""

    alpha: tl.tensor
    mean: tl.tensor
    square: tl.tensor
    temporal: tl.tensor
    spatial: tl.tensor
    youth: tl.tensor


@triton.jit
def _moments(level: tl.tensor, past: tl.tuple, variances: tl.tuple, least: tl.tensor, warmup: tl.tensor) -> Moments:
    past_mean, past_square, length, stability = past
    alpha = blend_factor(length * stability, least)
    mean, square = lerp(past_mean, level, alpha), lerp(past_square, level * level, alpha)
    spatial = tiles.luminance([tl.maximum(variance, 0.0) for variance in variances])
    return Moments(
        alpha, mean, square, tl.maximum(square - mean * mean, 0.0), spatial, warmup / (warmup + (1 / alpha - 1))
    )


@triton.jit
def _read(images: tl.tuple, at: Pixels) -> tl.tuple:
    """Two colours, then the images of one channel."""
    return load(images[0], at, 3), load(images[1], at, 3), [load(image, at, 1)[0] for image in images[2:]]


@kernel(columns=128)
def _integrate(
    images: tl.tuple,
    alpha: tl.tensor,
    clamp_k: tl.tensor,
    clamp_slack: tl.tensor,
    warmup: tl.tensor,
    outputs: tl.tuple,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    noisy, past_light, past = _read(images, at)
    means, variances, _ = _neighbourhood(images[0], at)
    now = _moments(tiles.luminance(noisy), past, variances, tl.load(alpha), tl.load(warmup))
    slack = tl.load(clamp_slack) * _uncertainty(past)
    light: tl.tuple = ()
    for i in tl.static_range(3):
        clamped = _clamp(past_light[i], means[i], variances[i], slack, tl.load(clamp_k))[0]
        light += (lerp(clamped, noisy[i], now.alpha),)
    store(outputs[0], at, light)
    planes = now.mean, now.square, 1 / now.alpha, lerp(now.temporal, now.spatial, now.youth) * now.alpha
    for i in tl.static_range(4):
        store(outputs[i + 1], at, (planes[i],))


@kernel(rows=4, columns=32)
def _integrate_backward(
    images: tl.tuple,
    alpha: tl.tensor,
    clamp_k: tl.tensor,
    clamp_slack: tl.tensor,
    warmup: tl.tensor,
    d_outputs: tl.tuple,
    d_images: tl.tuple,
    d_constants: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    least, k, frames = tl.load(alpha), tl.load(clamp_k), tl.load(warmup)
    noisy, past_light, past = _read(images, at)
    past_mean, past_square, length, stability = past
    means, variances, share = _neighbourhood(images[0], at)
    level = tiles.luminance(noisy)
    now = _moments(level, past, variances, least, frames)
    d_light = load(d_outputs[0], at, 3)
    d_mean, d_square, d_length, d_variance = [load(image, at, 1)[0] for image in d_outputs[1:]]

    d_youth = d_variance * now.alpha * (now.spatial - now.temporal)
    d_temporal = tl.where(now.temporal > 0, d_variance * now.alpha * (1 - now.youth), 0.0)
    d_mean, d_square = d_mean - 2 * now.mean * d_temporal, d_square + d_temporal
    d_level = now.alpha * (d_mean + 2 * level * d_square)
    d_length -= d_youth * now.youth * now.youth / frames
    d_alpha = d_variance * lerp(now.temporal, now.spatial, now.youth) - d_length / (now.alpha * now.alpha)
    d_alpha += d_mean * (level - past_mean) + d_square * (level * level - past_square)

    uncertainty, d_slack, d_k = _uncertainty(past), 0.0, 0.0
    d_noisy: tl.tuple = ()
    d_past: tl.tuple = ()
    d_local: tl.tuple = ()
    for i in tl.static_range(3):
        clamped, pull, deviation, gap = _clamp(
            past_light[i], means[i], variances[i], tl.load(clamp_slack) * uncertainty, k
        )
        d_alpha += d_light[i] * (noisy[i] - clamped)
        d_clamped = d_light[i] * (1 - now.alpha)
        d_bound = tl.where(pull >= 0, d_clamped * ((past_light[i] - means[i]) / gap), 0.0)
        d_k += d_bound * deviation
        pull = tl.maximum(pull, 0.0)
        d_offset = (d_clamped - d_bound * tiles.sign(past_light[i] - means[i])) * (1 - pull)
        d_spread = d_bound * k / (2 * deviation) + d_variance * now.alpha * now.youth * LUMA[i]
        d_slack += d_bound * k / (2 * deviation)
        d_noisy += (d_light[i] * now.alpha + d_level * LUMA[i],)
        d_past += (d_offset,)
        d_local += (((d_clamped - d_offset) * share, tl.where(variances[i] > 0, 2 * d_spread * share, 0.0)),)

    tiles.scatter(d_images[0], at, d_noisy, at)
    for tap in range(SIDE * SIDE):
        there = shift(at, tap // SIDE - RADIUS, tap - tap // SIDE * SIDE - RADIUS)
        color = load(images[0], there, 3)
        d_color: tl.tuple = ()
        for i in tl.static_range(3):
            d_color += (d_local[i][0] + d_local[i][1] * (color[i] - means[i]),)
        tiles.scatter(d_images[0], there, d_color, at)

    settled = 1 / (length * stability + 1) < least
    d_age = tl.where(settled, 0.0, -d_alpha * now.alpha * now.alpha)
    store(d_images[1], at, d_past)
    d_doubt = tl.where(uncertainty > 0, d_slack * tl.load(clamp_slack) / tl.maximum(length, 1.0), 0.0)
    doubt_by_length = tl.where(length >= 1, uncertainty + tl.where(length <= 2, past_mean * past_mean, 0.0), 0.0)
    planes = (
        d_mean * (1 - now.alpha) - 2 * d_doubt * past_mean * tiles.clamp(length - 1, 0.0, 1.0),
        d_square * (1 - now.alpha) + d_doubt,
        d_age * stability - d_doubt * doubt_by_length,
        d_age * length,
    )
    for i in tl.static_range(4):
        store(d_images[i + 2], at, (planes[i],))
    d_warmup = d_youth * now.youth * (1 - now.youth) / frames
    tiles.tally(d_constants, at, (tl.where(settled, d_alpha, 0.0), d_k, d_slack * uncertainty, d_warmup))
