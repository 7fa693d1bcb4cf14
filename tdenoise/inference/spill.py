"""Tensors that lie in nameless temporary files, and take RAM only while they are being read or written."""

import ctypes
import mmap
import os
import platform
import tempfile
import threading
from itertools import accumulate
from weakref import WeakSet

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

_ALIGNMENT = 64
_maps: WeakSet[mmap.mmap] = WeakSet()
_lock = threading.Lock()


def on_disk[T](tree: T) -> T:
    """A copy of any nest of tensors, in one file that goes with the last of them. Meta tensors come back as zeros."""
    tensors = [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, Tensor)]
    *starts, size = accumulate((-(-tensor.nbytes // _ALIGNMENT) * _ALIGNMENT for tensor in tensors), initial=0)
    space, places = torch.frombuffer(_map(size + 1), dtype=torch.uint8), iter(starts)

    def move(tensor: Tensor) -> Tensor:
        stored = space.narrow(0, next(places), tensor.nbytes).view(tensor.dtype).view(tensor.shape)
        if not tensor.is_meta:
            stored.copy_(tensor)
            _unmap_pages()
        return stored

    return pytree.tree_map_only(Tensor, move, tree)


def release() -> None:
    """Hand back to the system the pages of these files, and freed memory, of which glibc would keep gigabytes."""
    _unmap_pages()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _map(size: int) -> mmap.mmap:
    with tempfile.TemporaryFile() as file:
        try:
            file.truncate(size)
            if hasattr(os, "posix_fallocate"):  # a full disk would otherwise show as a bus error, later
                os.posix_fallocate(file.fileno(), 0, size)
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror} in the temporary folder", tempfile.gettempdir()) from None
        mapped = mmap.mmap(file.fileno(), size)
    with _lock:
        _maps.add(mapped)
    return mapped


def _unmap_pages() -> None:
    with _lock:
        for mapped in _maps if hasattr(mmap, "MADV_DONTNEED") else ():
            mapped.madvise(mmap.MADV_DONTNEED)
