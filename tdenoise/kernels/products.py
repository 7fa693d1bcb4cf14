"""A network's 1×1 layers as matrix products, from and to either planes or channels-last."""

from collections.abc import Sequence

import torch
import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels.layers import LAST

LARGEST_TILE = 128, 128, 64
"""Of one product: pixels, outputs and inputs."""
CHAINED_TILE = 128, 64, 64
"""The same for the two of a perceptron, whose hidden layer stays in registers."""
WIDEST_HIDDEN = 128
_GATE_TILE = 128, 64


def multiply(x: Tensor, weight: Tensor, bias: Tensor | None, onto: Tensor | None, relu: bool, result: Tensor) -> None:
    """`weight` is `[outputs, inputs]`, in the precision of `result`. `onto` is laid out as that is."""
    x, sizes = _dense(x), (x.shape[-2] * x.shape[-1], *weight.shape)
    tile = [LARGEST_TILE[0], *(min(max(triton.next_power_of_2(sizes[i]), 32), LARGEST_TILE[i]) for i in (1, 2))]
    grid = (triton.cdiv(sizes[0], tile[0]) * triton.cdiv(sizes[1], tile[1]), len(x))
    tensors = x, weight.contiguous(), None if bias is None else bias.contiguous(), onto, result
    kind = x.is_contiguous(), result.is_contiguous(), relu
    _product[grid](*tensors, *sizes, *kind, *tile, num_warps=8 if tile[1] > 64 else 4, num_stages=2)


def chain(first: Tensor, second: Tensor, weights: Sequence[Tensor], biases: Sequence[Tensor], result: Tensor) -> None:
    """`ops.perceptron`, with weights in the precision of `result`."""
    first, second, pixels = _dense(first), _dense(second), first.shape[-2] * first.shape[-1]
    tensors = first, second, *(tuple(x.contiguous() for x in each) for each in (weights, biases)), result
    sizes = first.shape[1], second.shape[1], len(weights[0]), result.shape[1]
    kind = first.is_contiguous(), second.is_contiguous(), max(triton.next_power_of_2(sizes[2]), 32)
    grid = triton.cdiv(pixels, CHAINED_TILE[0]), len(first)
    _chain[grid](*tensors, pixels, *sizes, *kind, *CHAINED_TILE, num_warps=CHAINED_TILE[0] // 16, num_stages=2)


def gate(d_result: Tensor, rectified: Tensor | None) -> tuple[Tensor, Tensor]:
    """The gradient before a layer's ReLU, if it has such a `rectified` result, channels-last; and that of its bias."""
    d_result, (batch, channels, height, width) = _dense(d_result), d_result.shape
    gated, d_bias = torch.empty_like(d_result, memory_format=LAST), d_result.new_zeros(channels, dtype=torch.float32)
    grid = triton.cdiv(height * width, _GATE_TILE[0]), batch, triton.cdiv(channels, _GATE_TILE[1])
    kind = d_result.is_contiguous(), rectified is not None and rectified.is_contiguous()
    _gate[grid](d_result, rectified, gated, d_bias, height * width, channels, *kind, *_GATE_TILE, num_warps=8)
    return gated, d_bias


def _dense(x: Tensor) -> Tensor:
    return x if x.is_contiguous() else x.contiguous(memory_format=LAST)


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
    inside = (pixel < pixels)[:, None] & (channel < CHANNELS)[None, :]
    pixel, channel = pixel.to(tl.int64)[:, None], channel.to(tl.int64)[None, :]
    offset = channel * pixels + pixel if PLANAR else pixel * CHANNELS + channel
    return image + tl.program_id(1).to(tl.int64) * pixels * CHANNELS + offset, inside


@triton.jit
def _factors(
    weight: tl.tensor, channel: tl.tensor, out: tl.tensor, ALL_INPUTS: tl.constexpr, ALL_OUTPUTS: tl.constexpr
) -> tl.tensor:
    known = (channel[:, None] < ALL_INPUTS) & (out[None, :] < ALL_OUTPUTS)
    return tl.load(weight + out[None, :] * ALL_INPUTS + channel[:, None], known, 0.0)


@triton.jit
def _bias(bias: tl.tensor, out: tl.tensor, ALL_OUTPUTS: tl.constexpr) -> tl.tensor:
    return tl.load(bias + out, out < ALL_OUTPUTS, 0.0).to(tl.float32)[None, :]


@triton.jit
def _add_product(
    total: tl.tensor,
    x: tl.tensor,
    weight: tl.tensor,
    pixel: tl.tensor,
    pixels: tl.tensor,
    out: tl.tensor,
    ALL_OUTPUTS: tl.constexpr,
    ALL_INPUTS: tl.constexpr,
    PLANAR: tl.constexpr,
    INPUTS: tl.constexpr,
) -> tl.tensor:
    for first in range(0, ALL_INPUTS, INPUTS):
        channel = first + tl.arange(0, INPUTS)
        places, inside = _places(x, pixel, pixels, channel, ALL_INPUTS, PLANAR)
        factors = _factors(weight, channel, out, ALL_INPUTS, ALL_OUTPUTS)
        total = tl.dot(tl.load(places, inside, 0.0).to(factors.dtype), factors, total)
    return total


@triton.jit
def _product(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    onto: tl.tensor,
    result: tl.tensor,
    pixels: tl.tensor,
    ALL_OUTPUTS: tl.constexpr,
    ALL_INPUTS: tl.constexpr,
    FROM_PLANES: tl.constexpr,
    TO_PLANES: tl.constexpr,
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
    total = _add_product(total, x, weight, pixel, pixels, out, ALL_OUTPUTS, ALL_INPUTS, FROM_PLANES, INPUTS)
    if bias is not None:
        total += _bias(bias, out, ALL_OUTPUTS)
    targets, wanted = _places(result, pixel, pixels, out, ALL_OUTPUTS, TO_PLANES)
    if onto is not None:
        total += tl.load(_places(onto, pixel, pixels, out, ALL_OUTPUTS, TO_PLANES)[0], wanted, 0.0).to(tl.float32)
    if RELU:
        total = tl.maximum(total, 0.0)
    tl.store(targets, total.to(result.dtype.element_ty), wanted)


@triton.jit
def _chain(
    first: tl.tensor,
    second: tl.tensor,
    weights: tl.tuple,
    biases: tl.tuple,
    result: tl.tensor,
    pixels: tl.tensor,
    FIRST: tl.constexpr,
    SECOND: tl.constexpr,
    HIDDEN: tl.constexpr,
    ALL_OUTPUTS: tl.constexpr,
    FIRST_PLANAR: tl.constexpr,
    SECOND_PLANAR: tl.constexpr,
    UNITS: tl.constexpr,
    PIXELS: tl.constexpr,
    OUTPUTS: tl.constexpr,
    INPUTS: tl.constexpr,
) -> None:
    pixel, unit = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS), tl.arange(0, UNITS)
    total = tl.zeros((PIXELS, UNITS), tl.float32)
    total = _add_product(total, first, weights[0], pixel, pixels, unit, HIDDEN, FIRST, FIRST_PLANAR, INPUTS)
    total = _add_product(total, second, weights[1], pixel, pixels, unit, HIDDEN, SECOND, SECOND_PLANAR, INPUTS)
    total += _bias(biases[0], unit, HIDDEN) + _bias(biases[1], unit, HIDDEN)
    hidden = tl.maximum(total, 0.0).to(result.dtype.element_ty)
    for start in range(0, ALL_OUTPUTS, OUTPUTS):
        out = start + tl.arange(0, OUTPUTS)
        values = tl.dot(hidden, _factors(weights[2], unit, out, HIDDEN, ALL_OUTPUTS))
        targets, wanted = _places(result, pixel, pixels, out, ALL_OUTPUTS, True)
        tl.store(targets, (values + _bias(biases[2], out, ALL_OUTPUTS)).to(hidden.dtype), wanted)


@triton.jit
def _gate(
    d_result: tl.tensor,
    rectified: tl.tensor,
    gated: tl.tensor,
    d_bias: tl.tensor,
    pixels: tl.tensor,
    ALL_CHANNELS: tl.constexpr,
    FROM_PLANES: tl.constexpr,
    PLANAR_RESULT: tl.constexpr,
    PIXELS: tl.constexpr,
    CHANNELS: tl.constexpr,
) -> None:
    pixel = tl.program_id(0) * PIXELS + tl.arange(0, PIXELS)
    channel = tl.program_id(2) * CHANNELS + tl.arange(0, CHANNELS)
    places, inside = _places(d_result, pixel, pixels, channel, ALL_CHANNELS, FROM_PLANES)
    grad = tl.load(places, inside, 0.0).to(tl.float32)
    if rectified is not None:
        results = _places(rectified, pixel, pixels, channel, ALL_CHANNELS, PLANAR_RESULT)[0]
        grad = tl.where(tl.load(results, inside, 0.0) > 0, grad, 0.0)
    tl.store(_places(gated, pixel, pixels, channel, ALL_CHANNELS, False)[0], grad.to(gated.dtype.element_ty), inside)
    tl.atomic_add(d_bias + channel, tl.sum(grad, 0), channel < ALL_CHANNELS, sem="relaxed")
