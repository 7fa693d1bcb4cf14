"""The smallest kernel: if it builds and runs, so will the others."""

import torch
import triton
import triton.language as tl


@triton.jit
def _touch(flag: tl.tensor) -> None:
    tl.store(flag, 1.0)


def run(device: torch.device) -> None:
    _touch[(1,)](torch.empty(1, device=device))
