"""Fetching last frame's pixels along the motion vectors without judging them: that is left to a network."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise.kernels import fused
from tdenoise.ops.pixels import TINY, pixel_centers


def sample(image: Tensor, position: Tensor, mode: str = "nearest", padding: str = "zeros") -> Tensor:
    """`grid_sample` at positions in pixels, `[B, 2, H, W]`."""
    height, width = image.shape[-2:]
    grid = torch.stack([position[:, 0] * (2 / width) - 1, position[:, 1] * (2 / height) - 1], -1)
    return F.grid_sample(image, grid, mode, padding, align_corners=False)


@fused("warp", backward=True)
def warp(image: Tensor, motion: Tensor) -> Tensor:
    """`image` at each pixel plus its motion, bilinearly. Off screen, 0."""
    return sample(image, pixel_centers(motion) + motion, "bilinear")


def cubic_warp(image: Tensor, motion: Tensor, sharpness: Tensor) -> Tensor:
    """`image` at each pixel plus its motion: bilinear at `sharpness` 0, bicubic at 1. Off screen, the border."""
    return cubic_warp_all([image], motion, sharpness)[0]


@fused("warp", backward=True)
def cubic_warp_all(images: Sequence[Tensor], motion: Tensor, sharpness: Tensor) -> tuple[Tensor, ...]:
    """`cubic_warp` for several images at once."""
    position = pixel_centers(motion) + motion
    both = ([sample(image, position, mode, "border") for mode in ("bilinear", "bicubic")] for image in images)
    return tuple(torch.lerp(soft, sharp, sharpness) for soft, sharp in both)


@fused("warp", backward=False)
def safe_sharpness(image: Tensor, motion: Tensor) -> Tensor:
    """The sharpness for `cubic_warp`: near 1, but near 0 where a bright edge would ring into its dark side."""
    soft, sharp = (cubic_warp(image, motion, torch.full_like(motion[:, :1], value)) for value in (0, 1))
    level = soft.abs()
    ringing = (sharp - soft).abs() / (level + 0.25 * level.mean(1, keepdim=True) + TINY)
    return 1 / (1 + ringing.amax(1, keepdim=True).clamp_max(1e3) ** 4)
