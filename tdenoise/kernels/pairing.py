"""Autograd for kernels that are their own backward pass."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tdenoise.kernels.tiles import Kernel, empty


def paired(
    kernel: Kernel, like: Tensor, inputs: Sequence[Tensor], channels: Sequence[int], *constants: Any
) -> tuple[Tensor, ...]:
    """Images of the size of `like` with so many `channels`, from `kernel(inputs, outputs, d_inputs, *constants)`.

    Without `d_inputs`, the kernel writes `outputs`. With them, it reads gradients there and writes `d_inputs`.
    """
    return _Paired.apply(kernel, like.detach(), channels, constants, *inputs)


class _Paired(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, kernel: Kernel, like: Tensor, channels: Sequence[int], constants: tuple[Any, ...], *inputs: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.save_for_backward(*inputs)
        ctx.kernel, ctx.constants = kernel, constants
        outputs = tuple(empty(like, count) for count in channels)
        kernel(like, inputs, outputs, None, *constants)
        return outputs

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *d_outputs: Tensor) -> Any:
        like, inputs = d_outputs[0], ctx.saved_tensors
        # The blocks of a folded input reach past an odd edge, where no pixel writes.
        new = torch.zeros_like if like.shape[-2] % 2 or like.shape[-1] % 2 else torch.empty_like
        d_inputs = tuple(new(x, memory_format=torch.contiguous_format) for x in inputs)
        ctx.kernel(like, inputs, d_outputs, d_inputs, *ctx.constants)
        return None, None, None, None, *d_inputs
