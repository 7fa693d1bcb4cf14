"""The moving average over time, and the variance that it yields."""

import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise.ops.pixels import TINY, box_mean, ramp


def accumulate(past: Tensor, current: Tensor, alpha: Tensor) -> Tensor:
    """One step of the moving average: `alpha` is the weight of the current frame. Linear."""
    return torch.lerp(past, current, alpha)


def blend_factor(length: Tensor, least: Tensor | float) -> Tensor:
    """Alpha after `length` frames of history: that of a plain mean, until it has fallen to `least`."""
    return (1 / (length + 1)).clamp_min(least)


def shading_stability(past: Tensor, current: Tensor, seen: Tensor, threshold: Tensor) -> Tensor:
    """1 where luminance differs from its history by noise alone, and 0 where the shading has changed.

    The test is whether the mean difference over the `seen` pixels of 24×24 exceeds `threshold` standard errors.
    """
    height, width = current.shape[-2:]
    difference = (current - past) * seen
    sums = F.pad(torch.cat([difference, difference.square()], 1), (0, -width % 8, 0, -height % 8))
    mean, square = box_mean(F.avg_pool2d(sums, 8), 1).split(1, 1)
    score = 24 * mean.abs() / (square + TINY**2).sqrt()
    return F.interpolate(ramp(score / threshold), scale_factor=8.0, mode="bilinear")[..., :height, :width]


def estimate_variance(mean: Tensor, square: Tensor, spatial: Tensor, length: Tensor, warmup: Tensor) -> Tensor:
    """The variance of one frame's luminance, from its moments over time.

    While the history's `length` is short, the `spatial` estimate stands in: it counts as `warmup` frames.
    """
    temporal = (square - mean.square()).clamp_min(0)
    return torch.lerp(temporal, spatial, warmup / (warmup + length - 1))
