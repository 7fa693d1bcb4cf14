"""Compile every kernel, forward and backward, for an H100. It needs no GPU, and runs none of them."""

from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from tdenoise import Frame, kernels, ops
from tdenoise.models import KPCN, SVGF


def compile_all(sizes=((1, 32, 48), (2, 1, 1), (3, 17, 5))):
    """The distinct binaries."""
    binaries = {}
    run = triton.JITFunction.run

    def compile_only(self, *args, **kwargs):
        binary = run(self, *args, **kwargs | {"warmup": True})
        binaries[binary.hash] = binary

    triton.JITFunction.run = compile_only
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda _: 0,
            get_current_target=lambda: GPUTarget("cuda", 90, 32),
        )
    )
    kernels.available = lambda _: True
    model = SVGF()
    for batch, height, width in sizes:
        color, plane = torch.rand(batch, 3, height, width), torch.rand(batch, 1, height, width)
        with torch.no_grad():
            _, history = model(Frame(color, object_id=plane))
        model(Frame(color, object_id=plane, depth_change=plane), history)[0].sum().backward()
    SVGF(passes=1, refined=True)(Frame(color))[0].sum().backward()
    # The CPU's autocast stands in for CUDA's. Sizes that divide by 16 get wider loads, and so kernels of their own.
    network = KPCN(widths=(16, 24), state=8, steps=(1,))
    with torch.autocast("cpu", torch.float16), torch.no_grad():
        network(Frame(torch.rand(1, 3, 32, 48)))
        ops.unfold_planes(ops.fold(ops.compress(ops.box_mean(color, 1))), height, width)
    for half, frame in ((torch.float16, Frame(color)), (torch.bfloat16, Frame(torch.rand(2, 3, 8, 8)))):
        with torch.autocast("cpu", half):
            loss = network(frame, network(frame)[1])[0].sum()
        loss.backward()
    return list(binaries.values())


if __name__ == "__main__":
    print(*(binary.name for binary in compile_all()))
