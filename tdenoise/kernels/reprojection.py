"""The twins of the ops that fetch and judge history."""

from collections.abc import Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.autograd.function import once_differentiable

from tdenoise.kernels import needs_grad, tiles
from tdenoise.kernels.geometry import cross, slope
from tdenoise.kernels.tiles import TINY, Pixels, inside, kernel, load, locate, ramp, shift, store


def valid_taps(
    surface: Tensor,
    past_surface: Tensor,
    motion: Tensor,
    depth_threshold: Tensor,
    normal_threshold: Tensor,
    depth_change: Tensor | None = None,
    object_ids: tuple[Tensor, Tensor] | None = None,
) -> Tensor:
    guides = (surface, past_surface, motion, depth_change, *(object_ids or (None, None)))
    fit = tiles.fit(guides, (6, 6, 2, 1, 1, 1), depth_threshold, normal_threshold)
    if not fit or needs_grad(*(guide for guide in guides if guide is not None)):
        return NotImplemented
    return _ValidTaps.apply(*tiles.scalars(surface, depth_threshold, normal_threshold), *guides)


def reproject_all(images: Sequence[Tensor], motion: Tensor, taps: Tensor) -> tuple[Tensor, ...]:
    if not tiles.fit((*images, motion, taps), (*_channels(images), 2, 4)):
        return NotImplemented
    return _Reproject.apply(motion.detach(), taps, *(image.contiguous() for image in images))


def continuity(taps: Tensor, motion: Tensor, threshold: Tensor) -> Tensor:
    if not tiles.fit((taps, motion), (4, 2), threshold):
        return NotImplemented
    counts, verdict = taps.new_zeros(len(taps), 2), taps.new_empty(len(taps), 1, 1, 1)
    _count_landings(taps[..., ::4, ::4], taps, motion, counts, *taps.shape[-2:])
    _judge_cut(verdict, counts, *tiles.scalars(taps, threshold), verdict)
    return verdict


class _ValidTaps(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Tensor) -> Tensor:
        surface = inputs[2]
        taps = tiles.empty(surface, 4)
        _valid_taps(surface, *inputs, taps, None)
        ctx.save_for_backward(*inputs)
        return taps

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_taps: Tensor) -> Any:
        d_thresholds = d_taps.new_zeros(2)
        _valid_taps(d_taps, *ctx.saved_tensors, d_taps, d_thresholds)
        return *d_thresholds, *[None] * 6


class _Reproject(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, motion: Tensor, taps: Tensor, *images: Tensor) -> tuple[Tensor, ...]:
        outputs = tuple(tiles.empty(image, image.shape[1]) for image in images)
        _reproject(taps, images, motion, taps, outputs, _channels(images))
        ctx.save_for_backward(motion, taps, *images)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        motion, taps, *images = ctx.saved_tensors
        d_outputs = tuple(d_output.contiguous() for d_output in d_outputs)
        d_taps, d_images = tiles.empty(taps, 4), tuple(torch.zeros_like(image) for image in images)
        _reproject_backward(taps, tuple(images), motion, taps, d_outputs, d_images, d_taps, _channels(images))
        return None, d_taps, *d_images


def _channels(images: Sequence[Tensor]) -> tuple[int, ...]:
    return tuple(image.shape[1] for image in images)


@triton.jit
def _follow(motion: tl.tensor, at: Pixels) -> tl.tuple:
    """The four pixels around the previous position, and how far that lies right of and below the first."""
    x, y = load(motion, at, 2)
    right, down = [tiles.clamp(tl.floor(value), -1e9, 1e9).to(tl.int32) for value in (x, y)]
    first = shift(at, down, right)
    return (first, shift(first, 0, 1), shift(first, 1, 0), shift(first, 1, 1)), x - tl.floor(x), y - tl.floor(y)


@triton.jit
def _ramp_by_log(error: tl.tensor) -> tl.tensor:
    """The derivative of `ramp(error)` by the logarithm of what the error was divided by."""
    return tl.where((error >= 0.5) & (error <= 1), 2 * error, 0.0)


@kernel(rows=2, columns=128)
def _valid_taps(
    depth_threshold: tl.tensor,
    normal_threshold: tl.tensor,
    surface: tl.tensor,
    past_surface: tl.tensor,
    motion: tl.tensor,
    depth_change: tl.tensor,
    ids: tl.tensor,
    past_ids: tl.tensor,
    taps: tl.tensor,
    d_thresholds: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Write `taps`; or, given `d_thresholds`, read their gradient from there."""
    at = locate(height, width, ROWS, COLUMNS)
    here = load(surface, at, 6)
    disparity, along_x, along_y = here[3], here[4], here[5]
    share, normal_limit = tl.load(depth_threshold), tl.load(normal_threshold)
    if depth_change is None:
        xx, xy = slope(cross(motion, at, 0, 2), at)
        yx, yy = slope(cross(motion, at, 1, 2), at)
        allowed = share + 2 * tl.minimum(tl.abs(xx) + tl.abs(xy) + tl.abs(yx) + tl.abs(yy), 0.25)
    else:
        allowed = share
        disparity /= tl.maximum(1 + load(depth_change, at, 1)[0] * disparity, 1e-3)
    depth_scale = 1 / (allowed * disparity + tl.abs(along_x) + tl.abs(along_y) + TINY)

    corners, right, down = _follow(motion, at)
    weights: tl.tuple = ()
    d_depth, d_normal = 0.0, 0.0
    for i in tl.static_range(4):
        there = load(past_surface, corners[i], 6)
        weight = (right if i % 2 else 1 - right) * (down if i // 2 else 1 - down)
        weight = tl.where(inside(corners[i]), weight, 0.0)
        if ids is not None:
            weight = tl.where(load(past_ids, corners[i], 1)[0] == load(ids, at, 1)[0], weight, 0.0)
        predicted = disparity + (along_x * (i % 2 - right) + along_y * (i // 2 - down))
        depth_error = tl.abs(there[3] - predicted) * depth_scale
        normal_error = tiles.squared_distance(there, here) / (normal_limit * normal_limit)
        weights += (weight * ramp(depth_error) * ramp(normal_error),)
        if d_thresholds is not None:
            d_valid = weight * load(taps, at, 4)[i]
            d_depth += d_valid * ramp(normal_error) * _ramp_by_log(depth_error)
            d_normal += d_valid * ramp(depth_error) * _ramp_by_log(normal_error)
    if d_thresholds is None:
        store(taps, at, weights)
    else:
        tiles.tally(d_thresholds, at, (d_depth * (disparity * depth_scale), d_normal * 2 / normal_limit))


@triton.jit
def _shares(taps: tl.tensor, at: Pixels, corners: tl.tuple) -> tl.tuple:
    """Each tap's share of the mean, and the sum of the taps."""
    weights = load(taps, at, 4)
    total = weights[0] + weights[1] + weights[2] + weights[3]
    shares: tl.tuple = ()
    for i in tl.static_range(4):
        shares += (tl.where(inside(corners[i]), weights[i] / tl.maximum(total, 1e-4), 0.0),)
    return shares, total


@kernel()
def _reproject(
    images: tl.tuple,
    motion: tl.tensor,
    taps: tl.tensor,
    outputs: tl.tuple,
    CHANNELS: tl.constexpr,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    corners, _, _ = _follow(motion, at)
    shares, _ = _shares(taps, at, corners)
    # All loads come before the first store, which they could not overtake.
    means: tl.tuple = ()
    for n in tl.static_range(len(images)):
        a, b, c, d = [load(images[n], corner, CHANNELS[n]) for corner in corners]
        mean: tl.tuple = ()
        for i in tl.static_range(len(a)):
            mean += (shares[0] * a[i] + shares[1] * b[i] + shares[2] * c[i] + shares[3] * d[i],)
        means += (mean,)
    for n in tl.static_range(len(images)):
        store(outputs[n], at, means[n])


@kernel(rows=2)
def _reproject_backward(
    images: tl.tuple,
    motion: tl.tensor,
    taps: tl.tensor,
    d_outputs: tl.tuple,
    d_images: tl.tuple,
    d_taps: tl.tensor,
    CHANNELS: tl.constexpr,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    corners, _, _ = _follow(motion, at)
    shares, total = _shares(taps, at, corners)
    d_shares: tl.tuple = ()
    d_total = 0.0
    for i in tl.static_range(4):
        d_share = 0.0
        for n in tl.static_range(len(images)):
            d_mean, sample = load(d_outputs[n], at, CHANNELS[n]), load(images[n], corners[i], CHANNELS[n])
            tiles.scatter(d_images[n], corners[i], [shares[i] * value for value in d_mean], at)
            for channel in tl.static_range(len(sample)):
                d_share += d_mean[channel] * sample[channel]
        d_shares += (tl.where(inside(corners[i]), d_share, 0.0),)
        d_total -= tl.where(total >= 1e-4, d_share * shares[i], 0.0)
    store(d_taps, at, [(value + d_total) / tl.maximum(total, 1e-4) for value in d_shares])


@kernel(rows=8)
def _count_landings(
    taps: tl.tensor,
    motion: tl.tensor,
    counts: tl.tensor,
    full_height: tl.tensor,
    full_width: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    sparse = locate(height, width, ROWS, COLUMNS)
    at = Pixels(sparse.batch, 4 * sparse.y, 4 * sparse.x, full_height, full_width)
    right, down = load(motion, at, 2)
    x, y = at.x + 0.5 + right, at.y + 0.5 + down
    stays = tl.where((x > 0) & (x < full_width) & (y > 0) & (y < full_height), 1.0, 0.0)
    a, b, c, d = load(taps, at, 4)
    tiles.tally(counts + 2 * at.batch, at, (stays * tl.minimum(8 * (a + b + c + d), 1.0), stays))


@kernel(rows=1, columns=1, warps=1)
def _judge_cut(
    counts: tl.tensor,
    threshold: tl.tensor,
    verdict: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    found, stays = load(counts, at, 2)
    store(verdict, at, (ramp(tl.load(threshold) / tl.maximum(found / tl.maximum(stays, 1.0), 1e-4)),))
