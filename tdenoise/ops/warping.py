"""Fetching last frame's pixels along the motion vectors without judging them: that is left to a network."""

import torch
from torch import Tensor

from tdenoise.kernels import fused
from tdenoise.ops.pixels import TINY, pixel_centers
from tdenoise.ops.reprojection import _sample as sample


@fused("warp", backward=True)
def cubic_warp(image: Tensor, motion: Tensor, sharpness: Tensor) -> Tensor:
    """`image` at each pixel plus its motion: bilinear at `sharpness` 0, bicubic at 1. Off screen, the border."""
    position = pixel_centers(motion) + motion
    return torch.lerp(*(sample(image, position, mode, "border") for mode in ("bilinear", "bicubic")), sharpness)


def safe_sharpness(image: Tensor, motion: Tensor) -> Tensor:
    """The sharpness for `cubic_warp`: near 1, but near 0 where a bright edge would ring into its dark side."""
    soft, sharp = (cubic_warp(image, motion, torch.full_like(motion[:, :1], value)) for value in (0, 1))
    level = soft.abs()
    ringing = (sharp - soft).abs() / (level + 0.25 * level.mean(1, keepdim=True) + TINY)
    return 1 / (1 + ringing.amax(1, keepdim=True).clamp_max(1e3) ** 4)
