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
    return torch.minimum(k * brightest + TINY, level + TINY) / (level + TINY)


def neighbourhood(image: Tensor, radius: int) -> tuple[Tensor, Tensor]:
    """The mean and the variance of the square around each pixel."""
    mean = box_mean(image, radius)
    return mean, (box_mean(image.square(), radius) - mean.square()).relu()


def clamp_pull(past: Tensor, mean: Tensor, variance: Tensor, k: Tensor) -> Tensor:
    """The weight with which `accumulate(past, mean, weight)` clamps the history to mean ± kσ."""
    gap = (past - mean).abs() + TINY
    return (gap - k * (variance + TINY**2).sqrt()).relu() / gap
