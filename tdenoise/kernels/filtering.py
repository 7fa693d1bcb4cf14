"""The twin of `ops.edge_stopping_pass`."""

import math
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

from tdenoise.kernels import needs_grad, tiles
from tdenoise.kernels.tiles import LUMA, TINY, Pixels, inside, kernel, load, locate, shift, store
from tdenoise.ops.filtering import B3_SPLINE, EdgeStops, FineStops

STACK = 1 if tiles.ON_CPU else 4
"""The pixels that one thread filters. They lie a step above each other, and so share most of their taps."""

LOG2_E = tl.constexpr(math.log2(math.e))
LOG2_SPLINE = tl.constexpr(tuple(math.log2(weight) for weight in B3_SPLINE))


def edge_stopping_pass(
    light: Tensor, variance: Tensor, surface: Tensor, stops: EdgeStops, step: int, fine: FineStops | None = None
) -> tuple[Tensor, Tensor]:
    shade, *more = fine or (None,)
    if not tiles.fit((light, variance, surface, shade), (3, 1, 6, 1), *stops, *more) or needs_grad(surface):
        return NotImplemented
    refinements = (shade, *tiles.scalars(light, *more)) if fine else (None, None, None)
    training = needs_grad(light, variance, *stops, *fine or ())
    return _EdgePass.apply(step, training, light, variance, surface, *tiles.scalars(light, *stops), *refinements)


class _EdgePass(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, step: int, training: bool, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        light = inputs[0]
        outputs = tiles.empty(light, 3), tiles.empty(light, 1), tiles.empty(light, 1) if training else None
        rows = triton.cdiv(light.shape[-2], STACK * step) * step
        _filter(light, *inputs, *outputs, step, STACK, rows=rows)
        ctx.save_for_backward(*inputs, *outputs)
        ctx.step = step
        return outputs[:2]

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        like, refined = d_outputs[0], ctx.saved_tensors[6] is not None
        d_light, d_variance, d_stops = tiles.empty(like, 3).zero_(), tiles.empty(like, 1).zero_(), like.new_zeros(5)
        d_shade = torch.zeros_like(d_variance) if refined else None
        _filter_backward(like, *ctx.saved_tensors, *d_outputs, d_light, d_variance, d_shade, d_stops, ctx.step)
        return None, None, d_light, d_variance, None, *d_stops[:3], d_shade, *(d_stops[3:] if refined else (None, None))


class Sample(NamedTuple):
    """All that a pass knows of a pixel."""

    light: tl.tuple
    level: tl.tensor
    variance: tl.tensor
    surface: tl.tuple
    shade: tl.tensor


@triton.jit
def _sample(light: tl.tensor, variance: tl.tensor, surface: tl.tensor, shade: tl.tensor, at: Pixels) -> Sample:
    color = load(light, at, 3)
    divisor = 0.0 if shade is None else load(shade, at, 1)[0]
    return Sample(color, tiles.luminance(color), load(variance, at, 1)[0], load(surface, at, 6), divisor)


@triton.jit
def _log2_spline(tap: tl.tensor) -> tl.tensor:
    return tl.where(tap == 0, LOG2_SPLINE[2], tl.where(tl.abs(tap) == 1, LOG2_SPLINE[1], LOG2_SPLINE[0]))


@triton.jit
def _rates(luminance_sigma: tl.tensor, normal_power: tl.tensor, depth_sigma: tl.tensor, centre: Sample) -> tl.tuple:
    """By how many powers of two the weight falls for a unit of each difference."""
    depth_rate = LOG2_E / (tl.load(depth_sigma) * (centre.surface[3] + TINY))
    return LOG2_E / tl.load(luminance_sigma), tl.load(normal_power) * (LOG2_E / 2), depth_rate


@triton.jit
def _refine(rates: tl.tuple, albedo_power: tl.tensor, variance_share: tl.tensor) -> tl.tuple:
    """The rates, followed by that of the shade and by the variance share, if the pass has them."""
    if albedo_power is not None:
        rates += tl.load(albedo_power) * LOG2_E, tl.load(variance_share)
    return rates


@triton.jit
def _weigh(
    centre: Sample, tap: Sample, rates: tl.tuple, down: tl.tensor, right: tl.tensor, log2_spline: tl.tensor
) -> tl.tuple:
    """A tap's weight, its three differences, and the inverse deviation that the first is measured in."""
    lent = tap.variance
    if len(rates) > 3:
        lent *= rates[4]
        log2_spline += (tap.shade - centre.shade) * (LOG2_E - (tap.shade - centre.shade) * rates[3])
    precision = tl.rsqrt(centre.variance + TINY * TINY + lent)
    level = tl.abs(tap.level - centre.level) * precision
    normal = tiles.squared_distance(tap.surface, centre.surface)
    depth = tl.abs(tap.surface[3] - (centre.surface[3] + centre.surface[4] * right + centre.surface[5] * down))
    weight = tl.exp2(log2_spline - level * rates[0] - normal * rates[1] - depth * rates[2])
    return weight, level, normal, depth, precision


@triton.jit
def _add(sums: tl.tuple, tap: Sample, weight: tl.tensor) -> tl.tuple:
    red, green, blue = tap.light
    variance = sums[3] + weight * weight * tap.variance
    return sums[0] + weight * red, sums[1] + weight * green, sums[2] + weight * blue, variance, sums[4] + weight


@kernel(rows=1, columns=128)
def _filter(
    light: tl.tensor,
    variance: tl.tensor,
    surface: tl.tensor,
    luminance_sigma: tl.tensor,
    normal_power: tl.tensor,
    depth_sigma: tl.tensor,
    shade: tl.tensor,
    albedo_power: tl.tensor,
    variance_share: tl.tensor,
    out_light: tl.tensor,
    out_variance: tl.tensor,
    out_total: tl.tensor,
    step: tl.tensor,
    STACK: tl.constexpr,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    tile = locate(height, width, ROWS, COLUMNS)
    top = shift(tile, tile.y // step * step * (STACK - 1), 0)
    zero = tl.zeros((ROWS * COLUMNS,), tl.float32)
    offsets: tl.tuple = ()
    sums: tl.tuple = ()
    for i in tl.static_range(STACK):
        offsets += (i * step,)
        sums += ((zero, zero, zero, zero, zero),)
    centres = [_sample(light, variance, surface, shade, shift(top, down, 0)) for down in offsets]
    rates = [_rates(luminance_sigma, normal_power, depth_sigma, centre) for centre in centres]
    rates = [_refine(own, albedo_power, variance_share) for own in rates]

    for x in range(-2, 3):
        for y in tl.static_range(-2, STACK + 2):
            there = shift(top, y * step, x * step)
            tap = _sample(light, variance, surface, shade, there)
            column = tl.where(inside(there), _log2_spline(x), -float("inf"))
            added: tl.tuple = ()
            for i in tl.static_range(STACK):
                if y - i >= -2 and y - i <= 2:
                    spline = column + LOG2_SPLINE[y - i + 2]
                    added += (
                        _add(sums[i], tap, _weigh(centres[i], tap, rates[i], (y - i) * step, x * step, spline)[0]),
                    )
                else:
                    added += (sums[i],)
            sums = added

    for i in tl.static_range(STACK):
        at = shift(top, i * step, 0)
        red, green, blue, spread, total = sums[i]
        scale = 1 / tl.maximum(total, TINY)
        store(out_light, at, (red * scale, green * scale, blue * scale))
        store(out_variance, at, (spread * scale * scale,))
        if out_total is not None:
            store(out_total, at, (total,))


@kernel(rows=4, columns=32)
def _filter_backward(
    light: tl.tensor,
    variance: tl.tensor,
    surface: tl.tensor,
    luminance_sigma: tl.tensor,
    normal_power: tl.tensor,
    depth_sigma: tl.tensor,
    shade: tl.tensor,
    albedo_power: tl.tensor,
    variance_share: tl.tensor,
    out_light: tl.tensor,
    out_variance: tl.tensor,
    out_total: tl.tensor,
    d_out_light: tl.tensor,
    d_out_variance: tl.tensor,
    d_light: tl.tensor,
    d_variance: tl.tensor,
    d_shade: tl.tensor,
    d_stops: tl.tensor,
    step: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    centre = _sample(light, variance, surface, shade, at)
    rates = _refine(_rates(luminance_sigma, normal_power, depth_sigma, centre), albedo_power, variance_share)
    mean, spread, scale = load(out_light, at, 3), load(out_variance, at, 1)[0], 1 / load(out_total, at, 1)[0]
    d_mean, d_spread = load(d_out_light, at, 3), load(d_out_variance, at, 1)[0]
    zero = tl.zeros((ROWS * COLUMNS,), tl.float32)
    d_own_level, d_own_variance, by_level, by_normal, by_depth = zero, zero, zero, zero, zero
    d_own_shade, by_shade, by_lent = zero, zero, zero

    for i in range(25):
        y, x = i // 5 - 2, i % 5 - 2
        there = shift(at, y * step, x * step)
        tap = _sample(light, variance, surface, shade, there)
        spline = tl.where(inside(there), _log2_spline(x) + _log2_spline(y), -float("inf"))
        weight, level, normal, depth, precision = _weigh(centre, tap, rates, y * step, x * step, spline)
        share = weight * scale
        d_share = 2 * d_spread * (share * tap.variance - spread)
        for channel in tl.static_range(3):
            d_share += d_mean[channel] * (tap.light[channel] - mean[channel])
        d_fall = -d_share * share / LOG2_E
        d_level = d_fall * rates[0] * precision * tiles.sign(tap.level - centre.level)
        d_both_variances = -0.5 * d_fall * rates[0] * level * precision * precision
        d_color: tl.tuple = ()
        for channel in tl.static_range(3):
            d_color += (d_mean[channel] * share + d_level * LUMA[channel],)
        tiles.scatter(d_light, there, d_color, at)
        d_lent = d_both_variances
        if shade is not None:
            gap = tap.shade - centre.shade
            d_gap = d_fall * (2 * gap * rates[3] - LOG2_E)
            tiles.scatter(d_shade, there, (d_gap,), at)
            d_own_shade -= d_gap
            by_shade += d_fall * gap * gap
            by_lent += d_lent * tap.variance
            d_lent *= rates[4]
        tiles.scatter(d_variance, there, (d_spread * share * share + d_lent,), at)
        d_own_level -= d_level
        d_own_variance += d_both_variances
        by_level += d_fall * level
        by_normal += d_fall * normal
        by_depth += d_fall * depth

    tiles.scatter(d_light, at, (d_own_level * LUMA[0], d_own_level * LUMA[1], d_own_level * LUMA[2]), at)
    tiles.scatter(d_variance, at, (d_own_variance,), at)
    d_luminance_sigma = -by_level * rates[0] / tl.load(luminance_sigma)
    d_depth_sigma = -by_depth * rates[2] / tl.load(depth_sigma)
    tiles.tally(d_stops, at, (d_luminance_sigma, by_normal * (LOG2_E / 2), d_depth_sigma))
    if shade is not None:
        tiles.scatter(d_shade, at, (d_own_shade,), at)
        tiles.tally(d_stops + 3, at, (by_shade * LOG2_E, by_lent))
