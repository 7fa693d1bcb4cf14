"""Holding outliers to what their neighbourhood supports.

Each clamp is returned as a weight, so that applying it is linear.
"""

import torch
from torch import Tensor

from tdenoise.ops.pixels import TINY, box_mean, luminance, neighbours


def firefly_scale(color: Tensor, k: Tensor) -> Tensor:
    """The factor, `[B, 1, H, W]`, that dims each pixel to at most `k` times the brightest of its eight neighbours."""
    level = luminance(color).abs()
    if level.shape[-2:] == (1, 1):
        return torch.ones_like(level)
    brightest = torch.stack([seen for x, y, seen in neighbours(level, 1) if x or y]).amax(0)
    return ((k * brightest + TINY) / (level + TINY)).clamp_max(1)


def neighbourhood(image: Tensor, radius: int) -> tuple[Tensor, Tensor]:
    """The mean and the variance of the square around each pixel."""
    mean = box_mean(image, radius)
    return mean, (box_mean(image.square(), radius) - mean.square()).clamp_min(0)


def clamp_pull(past: Tensor, mean: Tensor, variance: Tensor, k: Tensor) -> Tensor:
    """The weight with which `accumulate(past, mean, weight)` clamps the history to mean ± kσ."""
    return (1 - k * (variance + TINY**2).sqrt() / ((past - mean).abs() + TINY)).clamp_min(0)
