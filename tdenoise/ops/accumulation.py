"""The moving average over time, and the variance that it yields."""

from typing import NamedTuple

import torch
from torch import Tensor

from tdenoise.kernels import fused
from tdenoise.ops.clamping import clamp_pull, neighbourhood
from tdenoise.ops.pixels import luminance

CLAMP_RADIUS = 2


class Average(NamedTuple):
    """Light averaged over time, the first two moments of its luminance, and the number of frames in them."""

    light: Tensor
    mean: Tensor
    square: Tensor
    length: Tensor

    @property
    def uncertainty(self) -> Tensor:
        """The variance of `mean`. One frame says nothing about its noise, so all of it is in doubt."""
        return (self.square - self.mean.square() * (self.length - 1).clamp(0, 1)).relu() / self.length.clamp_min(1)


@fused("mixing", backward=True)
def accumulate(past: Tensor, current: Tensor, alpha: Tensor) -> Tensor:
    """One step of the moving average: `alpha` is the weight of the current frame. Linear."""
    return torch.lerp(past, current, alpha)


def blend_factor(length: Tensor, least: Tensor | float) -> Tensor:
    """Alpha after `length` frames of history: that of a plain mean, until it has fallen to `least`."""
    return (1 / (length + 1)).clamp_min(least)


@fused("accumulation", backward=False)
def trusted_length(length: Tensor, taps: Tensor, continuity: Tensor) -> Tensor:
    """The reprojected `length` of the history, shortened where little of its `taps` is valid, and 0 after a cut."""
    return length * (4 * taps.sum(1, keepdim=True)).clamp_max(1) * continuity


def estimate_variance(mean: Tensor, square: Tensor, spatial: Tensor, length: Tensor, warmup: Tensor) -> Tensor:
    """The variance of one frame's luminance, from its moments over time.

    While the history's `length` is short, the `spatial` estimate stands in: it counts as `warmup` frames.
    """
    return torch.lerp((square - mean.square()).relu(), spatial, warmup / (warmup + (length - 1)))


@fused("accumulation", backward=True)
def integrate(
    noisy: Tensor, past: Average, stability: Tensor, alpha: Tensor, clamp_k: Tensor, clamp_slack: Tensor, warmup: Tensor
) -> tuple[Average, Tensor]:
    """The average after one more frame, and the variance that is left in its luminance.

    The reprojected `past` is clamped to `clamp_k` deviations of the frame's neighbourhood, widened by the share
    `clamp_slack` of its own uncertainty. Its length is scaled by `stability`. The frame weighs at least `alpha`.
    """
    alpha = blend_factor(past.length * stability, alpha)
    local_mean, local_variance = neighbourhood(noisy, CLAMP_RADIUS)
    # Without its own uncertainty, the history would lose each rare bright sample, and with it energy.
    pull = clamp_pull(past.light, local_mean, local_variance + clamp_slack * past.uncertainty, clamp_k)
    level = luminance(noisy)
    mean, square = accumulate(past.mean, level, alpha), accumulate(past.square, level.square(), alpha)
    average = Average(accumulate(accumulate(past.light, local_mean, pull), noisy, alpha), mean, square, 1 / alpha)
    return average, alpha * estimate_variance(mean, square, luminance(local_variance), average.length, warmup)
