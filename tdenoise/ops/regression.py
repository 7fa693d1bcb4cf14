"""Local least-squares fits, in windows that overlap by half."""

import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise.ops.pixels import TINY

_CACHED_WINDOWS = 128
"""About so many fit a CPU's cache."""


def regress(signal: Tensor, features: Tensor, relative: Tensor, weight: Tensor, ridge: Tensor, size: int) -> Tensor:
    """The first-order fit of `signal` to its guides, in square windows of an even `size`. Linear in `signal`.

    The guides are `features`, and `relative` ones, which count as shares of their mean in the window. `ridge` has a
    value for each: the variance below which it is not believed. A pixel counts by its positive `weight`.
    """
    height, width, half = *signal.shape[-2:], size // 2
    images = weight, signal, features, relative
    stack = F.pad(torch.cat(images, 1), (half, half + -width % half, half, half + -height % half))
    line = 1 - (torch.arange(size, device=stack.device, dtype=stack.dtype) + 0.5 - half).abs() / half
    tent = (line[:, None] * line).flatten()  # those of overlapping windows add up to 1

    windows, fits = stack.unfold(2, size, half).unfold(3, size, half).permute(0, 2, 3, 1, 4, 5), []
    for rows in windows.split(1 + _CACHED_WINDOWS // windows.shape[2] if stack.is_cpu else windows.shape[1], 1):
        weight, *others = rows.flatten(4).flatten(1, 2).split([image.shape[1] for image in images], 2)
        fits.append((_fit(weight * tent, others, ridge) * tent).flatten(2).mT)
    whole = F.fold(torch.cat(fits, 2), stack.shape[-2:], size, stride=half)
    return whole[..., half : half + height, half : half + width]


def _fit(weight: Tensor, images: list[Tensor], ridge: Tensor) -> Tensor:
    """In each window. All are `[B, windows, C, pixels]`."""
    (signal, features, relative), weight = images, weight / (weight.sum(-1, keepdim=True) + TINY**2)
    with torch.autocast(weight.device.type, enabled=False):
        guides = torch.cat([features, relative / (relative.abs() @ weight.mT + TINY)], 2)
        guides = guides - guides @ weight.mT
        weighted = guides * weight
        slopes = _solve(weighted @ guides.mT + ridge.diag(), weighted @ signal.mT)
        return signal @ weight.mT + slopes.mT @ guides


def _solve(matrix: Tensor, right: Tensor) -> Tensor:
    """Gauss-Jordan elimination, for positive definite matrices. A library's solver would wait for the GPU."""
    count, rows = matrix.shape[-1], torch.cat([matrix, right], -1)
    for i in range(count):
        pivot = rows[..., i : i + 1, :] / rows[..., i : i + 1, i : i + 1]
        others = rows - rows[..., i : i + 1] * pivot
        rows = torch.cat([others[..., :i, :], pivot, others[..., i + 1 :, :]], -2)
    return rows[..., count:]
