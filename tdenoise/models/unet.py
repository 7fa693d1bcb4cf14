"""A residual U-Net for images of any size."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn

from tdenoise import ops


def conv(inputs: int, outputs: int, size: int, stride: int = 1, scale: float = 1) -> nn.Conv2d:
    """A convolution whose weights start at `scale` times those that keep the variance through a ReLU."""
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2)
    nn.init.normal_(layer.weight, std=scale * (2 / (inputs * size**2)) ** 0.5)
    layer.bias = nn.Parameter(torch.zeros(outputs))
    return layer


def _run(layer: nn.Module, x: Tensor, onto: Tensor | None = None, relu: bool = True) -> Tensor:
    assert isinstance(layer, nn.Conv2d)
    return ops.convolve(x, layer.weight, layer.bias, layer.stride[0], onto, relu=relu)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = conv(width, width, 3), conv(width, width, 3, scale=0.2)

    def forward(self, x: Tensor) -> Tensor:
        return _run(self.second, _run(self.first, x), onto=x)


class UNet(nn.Module):
    """Each level has half the size of the one above, rounded up, and an input of its own.

    On the way up, only the finest `decoders` levels have a block, or all if that is None.
    """

    def __init__(
        self, inputs: int, coarse_inputs: int, outputs: int, widths: Sequence[int], decoders: int | None = None
    ) -> None:
        super().__init__()
        self.stem = conv(inputs, widths[0], 1)
        self.down = nn.ModuleList(conv(fine, coarse, 3, stride=2, scale=0.8) for fine, coarse in pairwise(widths))
        self.inject = nn.ModuleList(conv(coarse_inputs, width, 1, scale=0.5) for width in widths[1:])
        self.encode = nn.ModuleList(Block(width) for width in widths)
        self.up = nn.ModuleList(conv(coarse, fine, 1, scale=0.4) for fine, coarse in pairwise(widths))
        self.decode = nn.ModuleList(Block(width) for width in widths[:-1][:decoders])
        # The head sees the input again: a kernel needs each pixel's detail, and the levels are too narrow to carry it.
        self.context, self.detail = (conv(n, 2 * widths[0], 1, scale=0.7) for n in (widths[0], inputs))
        self.head = conv(2 * widths[0], outputs, 1, scale=0.02)

    def forward(self, features: Tensor, coarse_features: Sequence[Tensor], shared: int = 0) -> Tensor:
        """First the outputs that a 2×2 block has `shared`, then those of its pixels, for `ops.unfold_planes`."""
        layers = self.detail, self.context, self.head
        weights, biases = [layer.weight for layer in layers], [cast(Tensor, layer.bias) for layer in layers]
        weights[2], biases[2] = _by_plane(weights[2], shared), _by_plane(biases[2], shared)
        return ops.perceptron(features, self._body(features, coarse_features), weights, biases)

    def level(self, index: int) -> nn.Module:
        """The layers that work at one of the sizes below the first."""
        joints = (layers[index - 1] for layers in (self.down, self.inject, self.up))
        return nn.ModuleList([*joints, self.encode[index], *self.decode[index : index + 1]])

    def _body(self, features: Tensor, coarse_features: Sequence[Tensor]) -> Tensor:
        x, skips = self.encode[0](_run(self.stem, features)), []
        for level, coarse in enumerate(coarse_features):
            skips.append(x)
            x = self.encode[level + 1](_run(self.down[level], x, onto=_run(self.inject[level], coarse, relu=False)))
        for level in reversed(range(len(skips))):
            x = ops.add_enlarged(skips.pop(), _run(self.up[level], x, relu=False))
            x = self.decode[level](x) if level < len(self.decode) else x.relu()
        return x


def _by_plane(rows: Tensor, shared: int) -> Tensor:
    """The head's rows, which are stored pixel by pixel, with the four of each output side by side."""
    return torch.cat([rows[:shared], rows[shared:].unflatten(0, (4, -1)).transpose(0, 1).flatten(0, 1)])
