"""Local least-squares fits, in windows that overlap by half."""

import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise.ops.pixels import TINY


def regress(signal: Tensor, features: Tensor, relative: Tensor, weight: Tensor, ridge: Tensor, size: int) -> Tensor:
    """The first-order fit of `signal` to its guides, in square windows of an even `size`. Linear in `signal`.

    The guides are `features`, and `relative` ones, which count as shares of their mean in the window. `ridge` has a
    value for each: the variance below which it is not believed. A pixel counts by its positive `weight`.
    """
    height, width, half = *signal.shape[-2:], size // 2
    stack = F.pad(
        torch.cat([weight, signal, features, relative], 1), (half, half + -width % half, half, half + -height % half)
    )
    windows = F.unfold(stack, size, stride=half).unflatten(1, (-1, size**2)).permute(0, 3, 1, 2)
    weight, signal, features, relative = windows.split([1, *(x.shape[1] for x in (signal, features, relative))], 2)
    line = 1 - (torch.arange(size).to(stack) + 0.5 - half).abs() / half
    tent = (line[:, None] * line).flatten()  # those of overlapping windows add up to 1

    weight = weight * tent
    weight = weight / (weight.sum(-1, keepdim=True) + TINY**2)
    guides = torch.cat([features, relative / ((relative.abs() * weight).sum(-1, keepdim=True) + TINY)], 2)
    guides = guides - (guides * weight).sum(-1, keepdim=True)
    with torch.autocast(stack.device.type, enabled=False):
        weighted = guides * weight
        slopes = _solve(weighted @ guides.mT + ridge * torch.eye(len(ridge)).to(ridge), weighted @ signal.mT)
        fit = (signal * weight).sum(-1, keepdim=True) + slopes.mT @ guides
    whole = F.fold((fit * tent).flatten(2).mT, stack.shape[-2:], size, stride=half)
    return whole[..., half : half + height, half : half + width]


def _solve(matrix: Tensor, right: Tensor) -> Tensor:
    """Gauss-Jordan elimination, for positive definite matrices. A library's solver would wait for the GPU."""
    count, rows = matrix.shape[-1], torch.cat([matrix, right], -1)
    for i in range(count):
        pivot = rows[..., i : i + 1, :] / rows[..., i : i + 1, i : i + 1]
        others = rows - rows[..., i : i + 1] * pivot
        rows = torch.cat([others[..., :i, :], pivot, others[..., i + 1 :, :]], -2)
    return rows[..., count:]
