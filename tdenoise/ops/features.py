"""Between images and the numbers that a network reads and writes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise.kernels import fused
from tdenoise.ops.convolution import network_dtype

COARSE_FEATURES = 8


@fused("features", backward=True)
def coarse_features(radiance: Tensor, levels: int) -> list[Tensor]:
    """Means of linear radiance for each lower level, which a network cannot easily form from logarithms."""
    features = []
    for level in range(1, levels):
        size = 4 if level == 1 else 2
        radiance = F.pad(radiance, (0, -radiance.shape[-1] % size, 0, -radiance.shape[-2] % size), "replicate")
        radiance = F.avg_pool2d(radiance, size)
        color, old_image, old_mean = compress(radiance).split(3, 1)
        grey = color.mean(1, keepdim=True) - 2
        changes = 4 * (color - old_image), 6 * (old_mean - old_image)
        features.append(torch.cat([grey, changes[0].abs().mean(1, keepdim=True), *changes], 1))
    return [x.contiguous(memory_format=torch.channels_last) for x in features]


@fused("planes", backward=False)
def compress(radiance: Tensor) -> Tensor:
    """A logarithm that is linear around 0, and about 2 at the typical brightness."""
    return (radiance.clamp(-1e5, 1e5) * 25).asinh() / 2


def expand(compressed: Tensor) -> Tensor:
    """The inverse of `compress`."""
    return (2 * compressed.clamp(-8, 8)).sinh() / 25


@fused("planes", backward=False, half=True)
def squash(x: Tensor, dtype: torch.dtype) -> Tensor:
    """A network's output, held between -1 and 1, in another precision."""
    return x.to(dtype).tanh()


def bounded_exp(x: Tensor, limit: float) -> Tensor:
    return (limit * (x / limit).tanh()).exp()


@fused("planes", backward=False)
def fold(image: Tensor) -> Tensor:
    """`[B, C, H, W]` as `[B, 4C, H/2, W/2]` in a network's precision: the pixels of each 2×2 block in turn."""
    image = F.pad(image, (0, image.shape[-1] % 2, 0, image.shape[-2] % 2), "replicate")
    blocks = image.unflatten(3, (-1, 2)).unflatten(2, (-1, 2)).permute(0, 2, 4, 3, 5, 1)
    return blocks.flatten(3).permute(0, 3, 1, 2).to(network_dtype(image))
