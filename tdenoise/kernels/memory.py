"""Tensors for kernels to fill.

On the CPU, touching fresh memory takes longer than most kernels do. So large tensors come from NumPy, which unlike
torch asks Linux for huge pages, and within `Pool.step` they reuse the memory of those that are gone.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import ClassVar
from weakref import WeakValueDictionary, ref

import numpy as np
import torch
from torch import Tensor

_HUGE_PAGE = 2**21
_pool: ContextVar["Pool | None"] = ContextVar("pool", default=None)


def allocate(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device, *, zero: bool = False) -> Tensor:
    """A contiguous tensor."""
    size = math.prod(shape) * dtype.itemsize
    if device.type == "cpu" and size >= _HUGE_PAGE:
        pool = _pool.get()
        storage = torch.from_numpy(pool.lend(size) if pool else _pages(size)).untyped_storage()
        tensor = torch.empty(0, dtype=dtype, device=device).set_(storage).resize_(shape)
    else:
        tensor = torch.empty(shape, dtype=dtype, device=device)
    return tensor.zero_() if zero else tensor


@dataclass(eq=False)
class _Block:
    pages: np.ndarray
    borrower: ref[np.ndarray]
    """A view of the pages, which lives for as long as any tensor uses them."""
    step: int
    """When it was last lent."""


class Pool:
    """Memory for steps that allocate alike. It is held while the pool is, unless two steps go by without needing it."""

    _shared: ClassVar[WeakValueDictionary[type, "Pool"]] = WeakValueDictionary()

    def __init__(self) -> None:
        self._blocks: list[_Block] = []
        self._steps = 0
        self._lock = threading.Lock()

    @classmethod
    def shared(cls) -> "Pool":
        """One for all who hold it, for they mostly take turns."""
        return cls._shared.setdefault(cls, cls())

    @contextmanager
    def step(self) -> Iterator[None]:
        """Within this, `allocate` draws on the pool."""
        with self._lock:
            self._steps += 1
            self._blocks = [block for block in self._blocks if block.step >= self._steps - 2]
        token = _pool.set(self)
        try:
            yield
        finally:
            _pool.reset(token)

    def lend(self, size: int) -> np.ndarray:
        """So many bytes, which come back when the array is gone."""
        with self._lock:
            free = next((x for x in self._blocks if x.pages.size == size and x.borrower() is None), None)
            pages = _pages(size) if free is None else free.pages
            self._blocks = [x for x in self._blocks if x is not free]
            self._blocks.append(_Block(pages, ref(view := pages[:]), self._steps))
            return view

    def __reduce__(self) -> tuple[object, tuple[()]]:
        """A copy of a stream shares the pool."""
        return Pool.shared, ()


def _pages(size: int) -> np.ndarray:
    """Only whole, aligned huge pages are granted. The rest of the array is never touched, and takes no memory."""
    pages = np.empty(size + 2 * _HUGE_PAGE, np.uint8)
    start = -pages.ctypes.data % _HUGE_PAGE
    return pages[start : start + size]
