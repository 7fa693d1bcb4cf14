"""The same twins on the CPU, where neither Triton nor a C compiler need be installed.

A module of kernels is imported a second time, with `language` standing in for Triton's. Calling a kernel then writes
LLVM IR, in which a tile is the lanes of a SIMD register, and llvmlite compiles that.
"""

import builtins
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType, SimpleNamespace
from typing import Any

from tdenoise import kernels
from tdenoise.kernels.cpu import language, launch
from tdenoise.kernels.cpu import machine as machine

_TRITON = SimpleNamespace(language=language, jit=launch.Function, cdiv=language.cdiv)


@cache
def twins(name: str) -> ModuleType:
    """The module `kernels.<name>` for the CPU. One of that name in this folder takes its place."""
    if find_spec(f"{__name__}.{name}"):
        return import_module(f"{__name__}.{name}")
    spec = find_spec(f"{kernels.__name__}.{name}")
    assert spec and spec.loader
    module = module_from_spec(spec)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
    spec.loader.exec_module(module)
    return module


def _import(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    package, _, module = name.rpartition(".")
    if "triton" in (name, package):
        return _TRITON
    if package == kernels.__name__:
        return twins(module)
    if name == kernels.__name__:
        found = {x: twins(x) if find_spec(f"{name}.{x}") else getattr(kernels, x) for x in fromlist}
        return SimpleNamespace(**found)
    return builtins.__import__(name, globals, locals, fromlist, level)
