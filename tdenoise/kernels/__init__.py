"""Fused twins of the hot ops, for GPU and CPU. The torch function that a twin stands in for is its definition."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch.utils import _pytree as pytree

_enabled = ContextVar("fused", default=True)
_interpreting = ContextVar("interpreted", default=False)


def fused[**P, R](module: str, *, backward: bool, half: bool = False) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Run the op's namesake in `kernels.<module>` wherever it can run: on float32, or with `half` on less too.

    A twin without a `backward`, and any on the CPU, steps aside when gradients are needed. Any twin may do so by
    returning NotImplemented.
    """
    dtypes = (torch.float32, torch.float16, torch.bfloat16) if half else (torch.float32,)

    def decorate(definition: Callable[P, R]) -> Callable[P, R]:
        @wraps(definition)
        def op(*args: P.args, **kwargs: P.kwargs) -> R:
            if not torch.compiler.is_compiling() and _enabled.get():
                tensors = [leaf for leaf in pytree.tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
                if tensors[0].dtype in dtypes and (twins := _twins(module, tensors, backward)):
                    with torch.cuda.device_of(tensors[0]):
                        result = getattr(twins, definition.__name__)(*args, **kwargs)
                    if result is not NotImplemented:
                        return result
            return definition(*args, **kwargs)

        return op

    return decorate


def disabled() -> AbstractContextManager[None]:
    """Use the torch definitions alone."""
    return _setting(_enabled, False)


def interpreted() -> AbstractContextManager[None]:
    """Run the GPU's twins on the CPU, slowly, to check them. Triton must be imported with TRITON_INTERPRET=1."""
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


def _twins(module: str, tensors: list[Tensor], backward: bool) -> ModuleType | None:
    """The twins that can take these tensors, if any."""
    if _watched() or not all(type(x) in (Tensor, nn.Parameter) and 0 < x.numel() < 2**31 for x in tensors):
        return None
    if available(tensors[0].device):
        return import_module(f"{__name__}.{module}") if backward or not needs_grad(*tensors) else None
    readable = all(tensor.is_cpu and tensor.dtype in (torch.float32, torch.bfloat16) for tensor in tensors)
    return _cpu().twins(module) if readable and not needs_grad(*tensors) and _cpu() else None


def _watched() -> bool:
    """Whether torch is tracing or transforming ops, and would miss what a twin does."""
    transformed = torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0
    return transformed or torch.jit.is_tracing() or torch._C._len_torch_dispatch_stack() > 0


@cache
def _cpu() -> Any:
    """`kernels.cpu`, if the code that it writes can run here."""
    try:
        cpu = import_module(f"{__name__}.cpu")
        cpu.machine.check()
    except (ImportError, OSError):  # llvmlite is not built for every platform
        return None
    return cpu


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
