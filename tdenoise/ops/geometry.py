"""The geometry that tells one surface from another."""

import torch
from torch import Tensor

from tdenoise.kernels import fused
from tdenoise.ops.pixels import TINY, finite, slope

SURFACE_CHANNELS = (3, 1, 2)


@fused("geometry", backward=False)
def surface(normal: Tensor, depth: Tensor) -> Tensor:
    """Pack the guides as `[B, 6, H, W]`: the normal, the disparity (1 / depth) and its slope along x and y.

    Across a plane the disparity is linear on screen, so its slope predicts it exactly. It is 0 for the sky.
    """
    depth = finite(depth)
    disparity = torch.where(depth > TINY, 1 / depth.clamp_min(TINY), 0)
    return torch.cat([finite(normal), disparity, *slope(disparity)], 1)
