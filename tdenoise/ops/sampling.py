"""Adaptive sampling: where a result is likely to be wrong, and so where further samples pay."""

import torch
from torch import Tensor

from tdenoise.ops.pixels import TINY, box_mean, tone

_LEAST_DETAIL = 1e-4
_LEAST_SHARE = 0.03


def error_estimate(noisy: Tensor, denoised: Tensor) -> Tensor:
    """In proportion to the squared error that a model has left after the tone curve, `[B, 1, H, W]`.

    It is the noise that the model took out, times the detail that it kept: there it could average over few pixels.
    """
    shown = tone(denoised)
    noise, detail = ((shown - x).square().mean(1, keepdim=True) for x in (tone(noisy), box_mean(shown, 1)))
    return box_mean(box_mean(noise, 2), 2) * (box_mean(box_mean(detail, 1), 1) + _LEAST_DETAIL).sqrt()


def sample_density(error: Tensor) -> Tensor:
    """How many samples each pixel should end up with, relative to the mean. Error falls as 1 / samples, or slower."""
    density = (error / (error.mean((2, 3), keepdim=True) + TINY) + _LEAST_SHARE**2).sqrt()
    return density / density.mean((2, 3), keepdim=True)


def next_samples(density: Tensor, taken: Tensor | int, budget: float) -> Tensor:
    """Whole numbers of further samples, `budget` a pixel on average, that bring those `taken` towards `density`."""
    taken = torch.as_tensor(taken).to(density).expand_as(density)
    wanted = (density * (taken.mean((2, 3), keepdim=True) + budget) - taken).relu().flatten(1).double() + TINY
    # Rounding the running sum keeps the total exact.
    running = (wanted.cumsum(1) / wanted.mean(1, keepdim=True) * budget).round().long()
    return running.diff(prepend=0 * running[:, :1]).view_as(density)
