"""The twins of a network's layers in half precision: cuDNN's fused calls, and matrix products for those of 1×1."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import products
from tdenoise.kernels.layers import LAST, fits, fits_enlarged, output
from tdenoise.ops.convolution import network_dtype

_HALVES = torch.float16, torch.bfloat16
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
    if network_dtype(x) not in _HALVES or bias is None or not fits(x, weight, bias, stride, onto, planar):
        return NotImplemented
    outputs, inputs, size, _ = weight.shape
    has_cudnn = x.is_cuda and torch.backends.cudnn.enabled and not torch.version.hip
    if not (size == stride == 1 or (has_cudnn and relu and not planar and inputs % 8 == outputs % 8 == 0)):
        return NotImplemented
    return _Layer.apply(x, weight, bias, onto, stride, relu, planar)


def perceptron(first: Tensor, second: Tensor, weights: Sequence[Tensor], biases: Sequence[Tensor]) -> Tensor:
    dtype, hidden, outputs = network_dtype(first), len(weights[0]), len(weights[2])
    shapes = [(hidden, first.shape[1], 1, 1), (hidden, second.shape[1], 1, 1), (outputs, hidden, 1, 1)]
    plain = [weight.shape for weight in weights] == shapes and [x.shape for x in biases] == [x[:1] for x in shapes]
    alike = first[:, :0].shape == second[:, :0].shape and len({x.device for x in (first, second, *weights)}) == 1
    if dtype not in _HALVES or not plain or not alike or hidden > products.WIDEST_HIDDEN or len(first) >= 2**16:
        return NotImplemented
    result = output(first, outputs, 1, planar=True)
    products.chain(first, second, [weight.flatten(1).to(dtype) for weight in weights], biases, result)
    return result


def add_enlarged(onto: Tensor, coarse: Tensor) -> Tensor:
    if not fits_enlarged(onto, coarse) or max(len(onto), onto.shape[-2]) >= 2**16:
        return NotImplemented
    return _Enlarged.apply(onto, coarse)


class _Layer(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, onto: Tensor | None, stride: int, relu: bool, planar: bool
    ) -> Tensor:
        dtype, size = network_dtype(x), weight.shape[-1]
        ctx.geometry = None if size == stride == 1 else ((stride, stride), (size // 2, size // 2), (1, 1))
        weight = weight.to(dtype)
        if ctx.geometry is None:
            products.multiply(x, weight.flatten(1), bias, onto, relu, result := output(x, len(weight), 1, planar))
        else:
            x, weight = (tensor.to(dtype).contiguous(memory_format=LAST) for tensor in (x, weight))
            rest: Any = bias.to(dtype), *ctx.geometry, 1
            if onto is None:
                result = torch.cudnn_convolution_relu(x, weight, *rest)
            else:
                result = torch.cudnn_convolution_add_relu(x, weight, onto, 1, *rest)
        ctx.save_for_backward(x, weight, result if relu else None)
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_result: Tensor) -> Any:
        (x, weight, rectified), (for_x, for_weight, _, for_onto, *_) = ctx.saved_tensors, ctx.needs_input_grad
        d_sum, d_bias = products.gate(d_result, rectified)
        d_x = d_weight = None
        if ctx.geometry is not None:
            layer = x, weight, None, *ctx.geometry, False, (0, 0), 1
            d_x, d_weight, _ = torch.ops.aten.convolution_backward(d_sum, *layer, (for_x, for_weight, False))
        else:
            if for_x:
                d_x = output(d_sum, x.shape[1], 1, x.is_contiguous())
                products.multiply(d_sum, weight.flatten(1).T, None, None, False, d_x)
            if for_weight:
                each = torch.bmm(d_sum.flatten(2), x.to(weight.dtype).flatten(2).mT)
                d_weight = each.sum(0, dtype=torch.float32).view(weight.shape)
        return d_x, d_weight, d_bias, d_sum if for_onto else None, None, None, None


class _Enlarged(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, onto: Tensor, coarse: Tensor) -> Tensor:
        (batch, channels, height, width), result = onto.shape, torch.empty_like(onto)
        grid = triton.cdiv(width * channels, _ELEMENTS), height, batch
        _add_enlarged[grid](onto, coarse, result, height, width, channels, _ELEMENTS)
        return result

    @staticmethod
    def backward(ctx: Any, d_result: Tensor) -> tuple[Tensor, Tensor]:
        return d_result, F.avg_pool2d(d_result, 2, ceil_mode=True, divisor_override=1)


@triton.jit(do_not_specialize=["height", "width"])
def _add_enlarged(
    fine: tl.tensor,
    coarse: tl.tensor,
    result: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    CHANNELS: tl.constexpr,
    ELEMENTS: tl.constexpr,
) -> None:
    element, y, batch = tl.program_id(0) * ELEMENTS + tl.arange(0, ELEMENTS), tl.program_id(1), tl.program_id(2)
    inside, offset = element < width * CHANNELS, (batch * height + y) * width * CHANNELS + element
    row = coarse + (batch * tl.cdiv(height, 2) + y // 2) * tl.cdiv(width, 2) * CHANNELS
    source = row + element // (2 * CHANNELS) * CHANNELS + element % CHANNELS
    tl.store(result + offset, tl.load(fine + offset, inside) + tl.load(source, inside), inside)
