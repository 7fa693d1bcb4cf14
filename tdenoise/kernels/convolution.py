"""The twins of a network's layers in half precision: cuDNN's fused calls, and a matrix product for those of 1×1."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels.layers import LAST, fits, fits_enlarged, output
from tdenoise.ops.convolution import network_dtype

LARGEST_TILE = 128, 128, 64
"""Of the matrix product: pixels, outputs and inputs."""
_ELEMENTS = 2048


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
    dtype, (outputs, inputs, size, _) = network_dtype(x), weight.shape
    if dtype != torch.float16 or bias is None or not fits(x, weight, bias, stride, onto, planar):
        return NotImplemented
    if size == stride == 1:
        result = output(x, outputs, 1, planar) if onto is None else onto
        _multiply(x, weight.flatten(1).to(dtype), bias, result, planar, onto is not None, relu)
        return result
    has_cudnn = torch.backends.cudnn.is_acceptable(x) and not torch.version.hip
    if not has_cudnn or not relu or planar or inputs % 8 or outputs % 8:
        return NotImplemented
    x, weight = (tensor.to(dtype).contiguous(memory_format=LAST) for tensor in (x, weight))
    rest = bias.to(dtype), (stride, stride), (size // 2, size // 2), (1, 1), 1
    if onto is None:
        return torch.cudnn_convolution_relu(x, weight, *rest)
    return torch.cudnn_convolution_add_relu(x, weight, onto, 1, *rest)


def add_enlarged(onto: Tensor, coarse: Tensor) -> Tensor:
    batch, channels, height, width = onto.shape
    if not fits_enlarged(onto, coarse) or max(batch, height) >= 2**16:
        return NotImplemented
    _add_enlarged[triton.cdiv(width * channels, _ELEMENTS), height, batch](
        onto, coarse, height, width, channels, _ELEMENTS
    )
    return onto


def _multiply(x: Tensor, weight: Tensor, bias: Tensor, result: Tensor, planar: bool, add: bool, relu: bool) -> None:
    from_planes, sizes = x.is_contiguous(), (x.shape[-2] * x.shape[-1], *weight.shape)
    x = x if from_planes else x.contiguous(memory_format=LAST)
    tile = [LARGEST_TILE[0], *(min(max(triton.next_power_of_2(sizes[i]), 32), LARGEST_TILE[i]) for i in (1, 2))]
    grid = (triton.cdiv(sizes[0], tile[0]) * triton.cdiv(sizes[1], tile[1]), len(x))
    tensors, kind = (x, weight.contiguous(), bias.contiguous(), result), (from_planes, planar, add, relu)
    _product[grid](*tensors, *sizes, *kind, *tile, num_warps=8 if tile[1] > 64 else 4, num_stages=2)


@triton.jit
def _places(
    image: tl.tensor,
    pixel: tl.tensor,
    pixels: tl.tensor,
    channel: tl.tensor,
    CHANNELS: tl.constexpr,
    PLANAR: tl.constexpr,
) -> tl.tuple:
    """The addresses of a tile of pixels by channels, and which of them are inside the image."""
    pixel, channel = pixel.to(tl.int64)[:, None], channel.to(tl.int64)[None, :]
    offset = channel * pixels + pixel if PLANAR else pixel * CHANNELS + channel
    return image + tl.program_id(1).to(tl.int64) * pixels * CHANNELS + offset, (pixel < pixels) & (channel < CHANNELS)


@triton.jit
def _product(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    result: tl.tensor,
    pixels: tl.tensor,
    ALL_OUTPUTS: tl.constexpr,
    ALL_INPUTS: tl.constexpr,
    FROM_PLANES: tl.constexpr,
    TO_PLANES: tl.constexpr,
    ADD: tl.constexpr,
    RELU: tl.constexpr,
    PIXELS: tl.constexpr,
    OUTPUTS: tl.constexpr,
    INPUTS: tl.constexpr,
) -> None:
    # Programs that read the same pixels follow each other, and so find them in the cache.
    sharing = (ALL_OUTPUTS + OUTPUTS - 1) // OUTPUTS
    pixel = tl.program_id(0) // sharing * PIXELS + tl.arange(0, PIXELS)
    out = tl.program_id(0) % sharing * OUTPUTS + tl.arange(0, OUTPUTS)
    total = tl.zeros((PIXELS, OUTPUTS), tl.float32)
    for first in range(0, ALL_INPUTS, INPUTS):
        channel = first + tl.arange(0, INPUTS)
        places, inside = _places(x, pixel, pixels, channel, ALL_INPUTS, FROM_PLANES)
        known = (channel[:, None] < ALL_INPUTS) & (out[None, :] < ALL_OUTPUTS)
        factors = tl.load(weight + out[None, :] * ALL_INPUTS + channel[:, None], known, 0.0)
        total = tl.dot(tl.load(places, inside, 0.0).to(tl.float16), factors, total)
    total += tl.load(bias + out, out < ALL_OUTPUTS, 0.0).to(tl.float32)[None, :]
    targets, wanted = _places(result, pixel, pixels, out, ALL_OUTPUTS, TO_PLANES)
    if ADD:
        total += tl.load(targets, wanted, 0.0).to(tl.float32)
    if RELU:
        total = tl.maximum(total, 0.0)
    tl.store(targets, total.to(tl.float16), wanted)


@triton.jit(do_not_specialize=["height", "width"])
def _add_enlarged(
    fine: tl.tensor,
    coarse: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    CHANNELS: tl.constexpr,
    ELEMENTS: tl.constexpr,
) -> None:
    element, y, batch = tl.program_id(0) * ELEMENTS + tl.arange(0, ELEMENTS), tl.program_id(1), tl.program_id(2)
    inside = element < width * CHANNELS
    target = fine + (batch * height + y) * width * CHANNELS + element
    row = coarse + (batch * tl.cdiv(height, 2) + y // 2) * tl.cdiv(width, 2) * CHANNELS
    source = row + element // (2 * CHANNELS) * CHANNELS + element % CHANNELS
    tl.store(target, tl.load(target, inside) + tl.load(source, inside), inside)
