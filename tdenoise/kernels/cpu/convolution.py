"""The twins of a network's layers through oneDNN, which adds the bias and the residual and applies the ReLU."""

import torch
from torch import Tensor

from tdenoise.kernels.layers import LAST, fits, fits_enlarged, output
from tdenoise.ops.convolution import network_dtype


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
    dtype, (outputs, _, size, _) = network_dtype(x), weight.shape
    if not _has_onednn(dtype) or bias is None or not fits(x, weight, bias, stride, onto, planar):
        return NotImplemented
    x, weight, bias = x.to(dtype), weight.to(dtype), bias.to(dtype)
    if size == stride == 1 and onto is None and (planar or x.is_contiguous()):
        return _product(x, weight.flatten(1), bias, relu, output(x, outputs, 1, planar))
    if planar:
        return NotImplemented
    onto = output(x, outputs, stride, False, zero=True) if onto is None else onto
    layer = x.contiguous(memory_format=LAST), weight, bias, [size // 2] * 2, [stride] * 2, [1, 1], 1
    return torch.ops.mkldnn._convolution_pointwise_.binary(onto, *layer, "add", 1, "relu" if relu else None, [], None)


def perceptron(*_: object) -> Tensor:
    return NotImplemented  # its layers have twins of their own


def add_enlarged(onto: Tensor, coarse: Tensor) -> Tensor:
    if not fits_enlarged(onto, coarse):
        return NotImplemented
    for corner in (onto[..., y::2, x::2] for y in (0, 1) for x in (0, 1)):
        corner += coarse[..., : corner.shape[-2], : corner.shape[-1]]
    return onto


def _has_onednn(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available() or not torch.backends.mkldnn.enabled:
        return False
    return dtype == torch.float32 or (dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def _product(x: Tensor, weight: Tensor, bias: Tensor, relu: bool, result: Tensor) -> Tensor:
    """A 1×1 layer between planes and channels-last, either way."""
    for source, target in zip(x.flatten(2), result.flatten(2), strict=True):
        if result.is_contiguous():
            torch.mm(weight, source, out=target)
        else:
            torch.mm(source.T, weight.T, out=target.T)
    result += bias[:, None, None]
    return result.relu_() if relu else result
