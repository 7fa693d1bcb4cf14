"""Telling a change of shading from noise."""

import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise.kernels import fused
from tdenoise.ops.pixels import TINY, luminance, ramp

BLOCK = 8
RADII = (1, 4)
"""In blocks. The small window finds a moving shadow, and the large one a faint change in strong noise."""


@fused("change", backward=False)
def shading_stability(light: Tensor, past_mean: Tensor, length: Tensor, threshold: Tensor, tolerance: Tensor) -> Tensor:
    """1 where the luminance of `light` differs from its `past_mean` by noise alone, and 0 where shading has changed.

    It has changed if the mean difference in a window exceeds `threshold` standard errors plus the share `tolerance`
    of the past. Only pixels whose history has some `length` count.
    """
    height, width = light.shape[-2:]
    seen = length.clamp_max(1)
    difference = (luminance(light) - past_mean) * seen
    terms = torch.cat([difference, difference.square(), past_mean.abs() * seen], 1)
    sums = _sum_pool(F.pad(terms, (0, -width % BLOCK, 0, -height % BLOCK)), BLOCK, BLOCK)
    errors = []
    for radius in RADII:
        window = _sum_pool(F.pad(sums, (radius,) * 4), 2 * radius + 1, 1)
        total, square, level = window.split(1, 1)
        errors.append(total.abs() / (threshold * (square + TINY**2).sqrt() + tolerance * level))
    verdicts = ramp(torch.stack(errors).amax(0))
    return F.interpolate(verdicts, scale_factor=float(BLOCK), mode="bilinear")[..., :height, :width]


def _sum_pool(image: Tensor, size: int, stride: int) -> Tensor:
    return F.avg_pool2d(image, size, stride) * size**2  # ONNX would drop a `divisor_override`
