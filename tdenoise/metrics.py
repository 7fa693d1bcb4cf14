"""Figures of merit for `[B, 3, H, W]` images of linear radiance: one value for each image of the batch."""

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.ops import tone as tone


def psnr(image: Tensor, reference: Tensor) -> Tensor:
    """Peak signal-to-noise ratio after the tone curve, in dB."""
    return -10 * (tone(image) - tone(reference)).square().mean((1, 2, 3)).log10()


def error_change(error: Tensor, last_error: Tensor, motion: Tensor) -> tuple[Tensor, Tensor]:
    """How an error changed along the motion, and the mask of pixels that were on screen; the change is 0 elsewhere."""
    on_screen = ops.warp(torch.ones_like(motion[:, :1]), motion) > 0.999
    return (error - ops.warp(last_error, motion)) * on_screen, on_screen


def flicker(images: tuple[Tensor, Tensor], references: tuple[Tensor, Tensor], motion: Tensor) -> Tensor:
    """RMS change of the error from one frame to the next, along the second's `motion`, in 8-bit steps."""
    before, after = (tone(image) - tone(reference) for image, reference in zip(images, references, strict=True))
    change, on_screen = error_change(after, before, motion)
    return 255 * (change.square().sum((1, 2, 3)) / (3 * on_screen.sum((1, 2, 3))).clamp_min(1)).sqrt()


def energy(image: Tensor, reference: Tensor) -> Tensor:
    """Mean radiance over the reference's."""
    return image.mean((1, 2, 3)) / reference.mean((1, 2, 3))
