"""From a kernel's instructions to machine code, which is kept on disk for the next run."""

import ctypes
import hashlib
import os
import platform
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from tdenoise.kernels.cpu.values import Listing

_LOOPS = """
define void @run(ptr %numbers) nounwind {{
  %mode = alloca i32
  %sizes = getelementptr i64, ptr %numbers, i32 1
  %wide = load <3 x i64>, ptr %sizes, align 8
  %grid = trunc <3 x i64> %wide to <3 x i32>
  %columns = extractelement <3 x i32> %grid, i32 0
  %rows = extractelement <3 x i32> %grid, i32 1
  %batch = extractelement <3 x i32> %grid, i32 2
  %all = mul i32 %rows, %batch
  {enter}
  br label %claim
claim:
  %first = atomicrmw add ptr %numbers, i32 {rows} monotonic
  %limit = add i32 %first, {rows}
  br label %row
row:
  %index = phi i32 [%first, %claim], [%next.index, %row.done]
  %program1 = urem i32 %index, %rows
  %program2 = udiv i32 %index, %rows
  %left = icmp ult i32 %index, %all
  br i1 %left, label %tile, label %finish
tile:
  %program0 = phi i32 [0, %row], [%next, %tile.done]
  {body}
  br label %tile.done
tile.done:
  %next = add nuw nsw i32 %program0, 1
  %more = icmp ult i32 %next, %columns
  br i1 %more, label %tile, label %row.done
row.done:
  %next.index = add i32 %index, 1
  %claimed = icmp ult i32 %next.index, %limit
  br i1 %claimed, label %row, label %claim
finish:
  {leave}
  ret void
}}
declare void @llvm.x86.sse.stmxcsr(ptr)
declare void @llvm.x86.sse.ldmxcsr(ptr)
{declarations}
!0 = !{{!"branch_weights", i32 30, i32 1}}
!1 = !{{}}
"""
"""Calls the body for each program. `numbers` holds the next free row, the grid, and then the kernel's arguments."""

# Denormal results, which faint weights often are, take some x86 processors a hundred times as long. They become 0.
_FLUSH = {
    "enter": """call void @llvm.x86.sse.stmxcsr(ptr %mode)
  %before = load i32, ptr %mode
  %flushing = or i32 %before, 32768
  store i32 %flushing, ptr %mode
  call void @llvm.x86.sse.ldmxcsr(ptr %mode)""",
    "leave": """store i32 %before, ptr %mode
  call void @llvm.x86.sse.ldmxcsr(ptr %mode)""",
}
_ROWS_AT_ONCE = 8
_lock = threading.Lock()


class Routine(NamedTuple):
    call: Any
    engine: Any
    """Owns the code."""


def check() -> None:
    """Raise OSError where a process may not run code that it wrote."""
    if os.name != "posix":
        raise OSError("large kernels would need the system's stack probes")
    llvm.check_jit_execution()


def build(code: Listing) -> Routine:
    """The kernel as a function of one array of numbers, which any number of threads may call together."""
    flush = _FLUSH if platform.machine().lower() in ("x86_64", "amd64") else dict.fromkeys(_FLUSH, "")
    body, declarations = "\n  ".join(code.lines), "\n".join(sorted(code.declarations))
    source = _LOOPS.format(body=body, declarations=declarations, rows=_ROWS_AT_ONCE, **flush)
    name = hashlib.sha256(f"{_processor()}{llvm.llvm_version_info}{source}".encode()).hexdigest()
    with _lock:
        binary = _recall(name) or _keep(name, _compile(source))
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
        engine.add_object_file(llvm.ObjectFileRef.from_data(binary))
        engine.finalize_object()
        return Routine(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("run")), engine)


@cache
def _processor() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def _target() -> Any:
    triple, name, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(name, features, opt=2, jit=True)


def _compile(source: str) -> bytes:
    module, target = llvm.parse_assembly(source), _target()
    module.triple, module.data_layout = target.triple, str(target.target_data)
    builder = llvm.create_pass_builder(target, llvm.create_pipeline_tuning_options(speed_level=2))
    builder.getModulePassManager().run(module, builder)
    return target.emit_object(module)


def _folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tdenoise")


def _recall(name: str) -> bytes | None:
    """What was kept under `name`, if it is there and whole."""
    with suppress(OSError, RuntimeError):
        kept = (_folder() / name).read_bytes()
        if kept[:32] == hashlib.sha256(kept[32:]).digest():
            return kept[32:]
    return None


def _keep(name: str, binary: bytes) -> bytes:
    """Without a folder to write to, each run compiles for itself."""
    with suppress(OSError, RuntimeError):
        _folder().mkdir(0o700, parents=True, exist_ok=True)
        (_folder() / name).write_bytes(hashlib.sha256(binary).digest() + binary)
    return binary
