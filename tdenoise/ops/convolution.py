"""A network's layers, each with the sums around it. A twin may write its result over the tensor that it adds to."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise.kernels import fused


def network_dtype(x: Tensor) -> torch.dtype:
    """The precision in which `x` would be convolved here: autocast's, if that is on."""
    kind = x.device.type
    lowered = not x.is_meta and x.dtype != torch.float64 and torch.is_autocast_enabled(kind)
    return torch.get_autocast_dtype(kind) if lowered else x.dtype


@fused("convolution", backward=True, half=True)
def convolve(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: int = 1,
    onto: Tensor | None = None,
    *,
    relu: bool = False,
    planar: bool = False,
) -> Tensor:
    """A convolution, padded with zeros, plus `onto`, which is used up. A `planar` result is not channels-last."""
    result = F.conv2d(x, weight, bias, stride, weight.shape[-1] // 2)
    result = result if onto is None else result + onto
    result = result.relu() if relu else result
    return result.contiguous() if planar else result


@fused("convolution", backward=False, half=True)
def perceptron(first: Tensor, second: Tensor, weights: Sequence[Tensor], biases: Sequence[Tensor]) -> Tensor:
    """Three 1×1 layers: one on each input, and one on the ReLU of their sum. The result is planar."""
    hidden = convolve(second, weights[1], biases[1], onto=convolve(first, weights[0], biases[0]), relu=True)
    return convolve(hidden, weights[2], biases[2], planar=True)


@fused("convolution", backward=True, half=True)
def add_enlarged(onto: Tensor, coarse: Tensor) -> Tensor:
    """`onto`, which is used up, plus the nearest pixel of an image of half its size, rounded up."""
    batch, channels, height, width = coarse.shape
    # Unlike `interpolate`, this stays channels-last and in half precision.
    repeated = coarse.permute(0, 2, 3, 1)[:, :, None, :, None].expand(-1, -1, 2, -1, 2, -1)
    enlarged = repeated.reshape(batch, 2 * height, 2 * width, channels).permute(0, 3, 1, 2)
    return onto + enlarged[..., : onto.shape[-2], : onto.shape[-1]]
