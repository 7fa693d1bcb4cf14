"""A residual U-Net for images of any size."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def conv(inputs: int, outputs: int, size: int, stride: int = 1, scale: float = 1) -> nn.Conv2d:
    """A convolution whose weights start at `scale` times those that keep the variance through a ReLU."""
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2)
    nn.init.normal_(layer.weight, std=scale * (2 / (inputs * size**2)) ** 0.5)
    layer.bias = nn.Parameter(torch.zeros(outputs))
    return layer


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = conv(width, width, 3), conv(width, width, 3, scale=0.2)

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x + self.second(F.relu(self.first(x))))


class UNet(nn.Module):
    """Each level has half the size of the one above, rounded up, and an input of its own."""

    def __init__(self, inputs: int, coarse_inputs: int, outputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.stem = conv(inputs, widths[0], 1)
        self.down = nn.ModuleList(conv(fine, coarse, 3, stride=2, scale=0.8) for fine, coarse in pairwise(widths))
        self.inject = nn.ModuleList(conv(coarse_inputs, width, 1, scale=0.5) for width in widths[1:])
        self.encode = nn.ModuleList(Block(width) for width in widths)
        self.up = nn.ModuleList(conv(coarse, fine, 1, scale=0.4) for fine, coarse in pairwise(widths))
        self.decode = nn.ModuleList(Block(width) for width in widths[:-1])
        # The head sees the input again: a kernel needs each pixel's detail, and the levels are too narrow to carry it.
        self.context, self.detail = (conv(n, 2 * widths[0], 1, scale=0.7) for n in (widths[0], inputs))
        self.head = conv(2 * widths[0], outputs, 1, scale=0.02)

    def forward(self, features: Tensor, coarse_features: Sequence[Tensor]) -> Tensor:
        x, skips = self.encode[0](F.relu(self.stem(features))), []
        for level, coarse in enumerate(coarse_features):
            skips.append(x)
            x = self.encode[level + 1](F.relu(self.down[level](x) + self.inject[level](coarse)))
        for level, skip in reversed(list(enumerate(skips))):
            x = self.decode[level](skip + _enlarge(self.up[level](x))[..., : skip.shape[-2], : skip.shape[-1]])
        return self.head(F.relu(self.context(x) + self.detail(features)))


def _enlarge(x: Tensor) -> Tensor:
    """Nearest-neighbour upsampling that stays channels-last and, unlike `interpolate`, in half precision."""
    batch, channels, height, width = x.shape
    repeated = x.permute(0, 2, 3, 1)[:, :, None, :, None].expand(-1, -1, 2, -1, 2, -1)
    return repeated.reshape(batch, 2 * height, 2 * width, channels).permute(0, 3, 1, 2)
