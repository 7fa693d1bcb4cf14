"""Tensors for kernels to fill."""

import math

import numpy as np
import torch
from torch import Tensor

_HUGE_PAGE = 2**21


def allocate(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device, *, zero: bool = False) -> Tensor:
    """A contiguous tensor. On the CPU a large one comes from NumPy, which asks Linux for huge pages.

    Torch does not, and touching its small pages for the first time takes longer than most kernels do.
    """
    size = math.prod(shape) * dtype.itemsize
    if device.type != "cpu" or size < _HUGE_PAGE:
        return (torch.zeros if zero else torch.empty)(shape, dtype=dtype, device=device)
    pages = (np.zeros if zero else np.empty)(size + 2 * _HUGE_PAGE, np.uint8)
    start = -pages.ctypes.data % _HUGE_PAGE
    storage = torch.from_numpy(pages[start : start + size]).untyped_storage()
    return torch.empty(0, dtype=dtype, device=device).set_(storage).resize_(shape)
