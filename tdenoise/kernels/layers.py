"""What the twins of a network's layers ask of their tensors, on either device."""

import torch
from torch import Tensor

from tdenoise.kernels.memory import allocate
from tdenoise.ops.convolution import network_dtype

LAST = torch.channels_last


def fits(x: Tensor, weight: Tensor, bias: Tensor, stride: int, onto: Tensor | None, planar: bool) -> bool:
    """Whether these make a plain layer, whose result can be written over `onto`."""
    outputs, _, size, _ = weight.shape
    alike = (weight.dtype, weight.device, x.device) == (bias.dtype, bias.device, bias.device)
    if not alike or x.dim() != 4 or size % 2 == 0 or len(x) >= 2**16:
        return False
    if (weight.shape, bias.shape) != ((outputs, x.shape[1], size, size), (outputs,)):
        return False
    shape = (len(x), outputs, *x[..., ::stride, ::stride].shape[-2:])
    return onto is None or (not planar and onto is not x and _is(onto, shape, network_dtype(x), x.device))


def fits_enlarged(onto: Tensor, coarse: Tensor) -> bool:
    """Whether both are channels-last, and `coarse` is half the size of `onto`."""
    return onto.is_contiguous(memory_format=LAST) and _is(coarse, onto[..., ::2, ::2].shape, onto.dtype, onto.device)


def output(x: Tensor, channels: int, stride: int, planar: bool, zero: bool = False) -> Tensor:
    """For the result of a layer."""
    height, width = x[..., ::stride, ::stride].shape[-2:]
    shape = (len(x), channels, height, width) if planar else (len(x), height, width, channels)
    result = allocate(shape, network_dtype(x), x.device, zero=zero)
    return result if planar else result.permute(0, 3, 1, 2)


def _is(tensor: Tensor, shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> bool:
    alike = (tensor.shape, tensor.dtype, tensor.device) == (shape, dtype, device)
    return alike and tensor.is_contiguous(memory_format=LAST)
