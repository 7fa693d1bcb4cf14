"""Measuring time, memory and bandwidth on a device."""

import gc
import math
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median

import torch

from tdenoise.inference import spill

_ROUND = 0.05
"""Seconds. Quicker steps are timed in a row, for waiting on a GPU takes time of its own."""


def seconds(step: Callable[[], object], device: torch.device) -> float:
    """The median time of `step`, once it has warmed up. A stream on a GPU records its graph in the first calls."""

    def timed(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            step()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return (time.perf_counter() - start) / calls

    timed(4 if device.type == "cuda" else 1)
    first = timed(1)
    rounds = [timed(math.ceil(_ROUND / first)) for _ in range(4 if first < 1 else 2)]
    return median([first, *rounds])


def bandwidth(device: torch.device) -> float:
    """The bytes that a large copy reads and writes in a second."""
    source = torch.ones(2**26, device=device)
    target = source.clone()
    return 2 * source.nbytes / seconds(lambda: target.copy_(source), device)


class PeakMemory:
    """The most bytes in use since this was made, beyond those in use then, by torch or by any other library."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        gc.collect()
        if device.type == "cuda":
            if drjit := sys.modules.get("drjit"):
                drjit.flush_malloc_cache()
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats(device)
        else:
            spill.release()
            with suppress(OSError):
                Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from here
        self._start = self._peak()

    def read(self) -> int | None:
        """None where the system does not tell."""
        peak = self._peak()
        return None if peak is None or self._start is None else max(peak - self._start, 0)

    def _peak(self) -> int | None:
        if self._device.type == "cuda":
            free, total = torch.cuda.mem_get_info(self._device)
            others = total - free - torch.cuda.memory_reserved(self._device)
            return torch.cuda.max_memory_allocated(self._device) + others
        with suppress(OSError):
            if found := re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text()):
                return 1024 * int(found[1])
        return None
