"""Running a kernel over its grid, on torch's threads."""

import ctypes
import inspect
import threading
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import count
from typing import Any

import torch
from torch import Tensor

from tdenoise.kernels.cpu.machine import Routine, build
from tdenoise.kernels.cpu.values import Listing, Pointer, emit, listing

STORED_AS = {torch.float32: "float", torch.bfloat16: "i16", torch.bool: "i8"}
_PROGRAMS_PER_THREAD = 2048
"""Fewer are not worth waking a thread for."""


class Function:
    """What `triton.jit` gives: call it from a kernel, or index it with a grid to launch it.

    It is compiled for the types of its arguments, and for the values of those with names in capitals.
    """

    def __init__(self, function: Callable[..., Any], **_: Any) -> None:
        self._function = function
        self._fixed = [name.isupper() for name in inspect.signature(function).parameters]
        self._routines: dict[Any, Routine] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._function(*args, **kwargs)

    def __getitem__(self, grid: tuple[int, int, int]) -> Callable[..., None]:
        return partial(self._launch, grid)

    def _launch(self, grid: tuple[int, int, int], *args: Any, **_: Any) -> None:
        numbers = [0, *grid]
        types = tuple(arg if fixed else _pack(arg, numbers) for arg, fixed in zip(args, self._fixed, strict=True))
        if types not in self._routines:
            self._routines.setdefault(types, build(self._trace(types)))
        threads = min(torch.get_num_threads(), 1 + grid[0] * grid[1] * grid[2] // _PROGRAMS_PER_THREAD)
        _together(self._routines[types], (ctypes.c_int64 * len(numbers))(*numbers), threads)

    def _trace(self, types: tuple[Any, ...]) -> Listing:
        token, places = listing.set(code := Listing()), count(4)
        try:
            self._function(*(x if fixed else _unpack(x, places) for x, fixed in zip(types, self._fixed, strict=True)))
        finally:
            listing.reset(token)
        return code


def _pack(argument: Any, numbers: list[int]) -> Any:
    """Add the argument's addresses and whole numbers to `numbers`, and return its type."""
    if argument is None:
        return None
    if isinstance(argument, tuple):
        return tuple(_pack(part, numbers) for part in argument)
    numbers.append(argument.data_ptr() if isinstance(argument, Tensor) else argument)
    return argument.dtype if isinstance(argument, Tensor) else int


def _unpack(type: Any, places: Iterator[int]) -> Any:
    """The argument as the kernel sees it."""
    if type is None:
        return None
    if isinstance(type, tuple):
        return tuple(_unpack(part, places) for part in type)
    place = emit(f"getelementptr i64, ptr %numbers, i32 {next(places)}", "ptr")
    if type is int:
        return emit(f"load i64, {place}, !invariant.load !1", "i64").to("i32")
    return Pointer(emit(f"load ptr, {place}, !invariant.load !1", "ptr"), STORED_AS[type])


def _together(routine: Routine, numbers: Any, threads: int) -> None:
    """Call `routine` on so many threads, which share out the rows among themselves."""
    if threads > 1 and (parallel := _openmp()):
        parallel(routine.call, numbers, threads, 0)
        return
    others = [threading.Thread(target=routine.call, args=[numbers]) for _ in range(threads - 1)]
    try:
        for thread in others:
            thread.start()
        routine.call(numbers)
    finally:
        for thread in filter(threading.Thread.is_alive, others):
            thread.join()


@cache
def _openmp() -> Any:
    """The way to torch's own threads. They spin for a while after their work, and would hold up any others."""
    return getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None)
