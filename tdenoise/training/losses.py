"""What training minimises: squared error, flicker and loss of energy."""

import torch
import torch.nn.functional as F
from torch import Tensor

DARK = 1e-4
"""Keeps the tone curve's slope finite at black."""
GOOD_ENOUGH = 1.5e-5
"""A squared error below which a clip no longer gains weight."""


def display_error(image: Tensor, targets: Tensor, display: Tensor) -> Tensor:
    """The error after the tone curve, given two independent estimates of the truth.

    The curve is concave, so a noisy target comes out too dark. The jackknife over the two halves removes that bias.
    """
    a, b = (targets * display).chunk(2, 1)
    shown = image * display
    level = shown.detach().clamp_min(0)
    slope = (level / (1 + level) + DARK) ** (1 / 2.2 - 1) / (2.2 * (1 + level) ** 2)
    jackknife = _tone(shown) - (2 * _tone((a + b) / 2) - (_tone(a) + _tone(b)) / 2)
    return torch.where((a == b).all((1, 2, 3), keepdim=True), slope * (shown - a), jackknife)


def terms(image: Tensor, targets: Tensor, display: Tensor, error: Tensor, change: Tensor) -> Tensor:
    """The quality, steadiness and energy terms of each image, `[3, B]`.

    The first two are logarithms, as decibels are: an easy clip counts as much as a hard one.
    """
    quality, steadiness = ((x.square().mean((1, 2, 3)) + GOOD_ENOUGH).log() for x in (error, change))
    a, b = targets.chunk(2, 1)
    block = min(15, *image.shape[-2:])
    ours, true = (F.avg_pool2d(x * display, block) for x in (image, (a + b) / 2))
    energy = ((ours - true).abs() / (ours.detach().abs() + true.abs() + 0.02)).mean((1, 2, 3))
    return torch.stack([quality, steadiness, energy])


def _tone(color: Tensor) -> Tensor:
    """`metrics.tone`, continued below black so that a negative result is pushed back."""
    level = color.clamp_min(0)
    return (level / (1 + level) + DARK) ** (1 / 2.2) - 0.1 * (-100 * color.clamp_max(0)).log1p()
