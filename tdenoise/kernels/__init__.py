"""Triton twins of the hot ops. The torch function that a twin stands in for is its definition."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from importlib import import_module
from typing import ParamSpec, TypeVar

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

P = ParamSpec("P")
R = TypeVar("R")

_enabled = ContextVar("fused", default=True)
_interpreting = ContextVar("interpreted", default=False)


def fused(module: str, *, backward: bool) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Run the op's namesake in `kernels.<module>` wherever it can run.

    A twin without a `backward` steps aside when gradients are needed. Any twin may do so by returning NotImplemented.
    """

    def decorate(definition: Callable[P, R]) -> Callable[P, R]:
        @wraps(definition)
        def op(*args: P.args, **kwargs: P.kwargs) -> R:
            if not torch.compiler.is_compiling() and _enabled.get():
                tensors = [leaf for leaf in pytree.tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
                if _suits(tensors) and (backward or not needs_grad(*tensors)):
                    with torch.cuda.device_of(tensors[0]):
                        result = getattr(import_module(f"{__name__}.{module}"), definition.__name__)(*args, **kwargs)
                    if result is not NotImplemented:
                        return result
            return definition(*args, **kwargs)

        return op

    return decorate


def disabled() -> AbstractContextManager[None]:
    """Use the torch definitions alone."""
    return _setting(_enabled, False)


def interpreted() -> AbstractContextManager[None]:
    """Run the twins on the CPU too, slowly, to check them. Triton must be imported with TRITON_INTERPRET=1."""
    return _setting(_interpreting, True)


def enabled() -> bool:
    """False within `disabled()`."""
    return _enabled.get()


def available(device: torch.device) -> bool:
    """Whether Triton runs on `device`: on CUDA with a C compiler at hand, or within `interpreted()`."""
    return (device.type == "cuda" or _interpreting.get()) and _probe(device)


def needs_grad(*tensors: Tensor) -> bool:
    """Whether autograd is recording any of `tensors`."""
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _suits(tensors: list[Tensor]) -> bool:
    first = tensors[0]
    addressable = all(0 < tensor.numel() < 2**31 for tensor in tensors)
    return first.dtype == torch.float32 and addressable and available(first.device)


@cache
def _probe(device: torch.device) -> bool:
    try:
        with torch.cuda.device(device if device.type == "cuda" else -1):
            import_module(f"{__name__}.probe").run(device)
    except Exception:  # Triton fails in many ways: not installed, no compiler, no headers, too old a card
        return False
    return True


@contextmanager
def _setting(switch: ContextVar[bool], value: bool) -> Iterator[None]:
    token = switch.set(value)
    try:
        yield
    finally:
        switch.reset(token)
