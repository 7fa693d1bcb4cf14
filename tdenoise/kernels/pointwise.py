"""The twins of `ops.finite` and `ops.accumulate`."""

import triton.language as tl
from torch import Tensor

from tdenoise.kernels.tiles import empty, fit, kernel, lerp, load, load_finite, locate, store


def finite(image: Tensor) -> Tensor:
    if image.dim() != 4 or not fit([image], [min(image.shape[1], 3)]):
        return NotImplemented
    _finite(image, image, result := empty(image, image.shape[1]), image.shape[1])
    return result


def accumulate(past: Tensor, current: Tensor, alpha: Tensor) -> Tensor:
    if not isinstance(alpha, Tensor) or not fit((past, current, alpha), (3, 3, 1)):
        return NotImplemented
    _accumulate(past, past, current, alpha, result := empty(past, 3))
    return result


@kernel()
def _finite(
    image: tl.tensor,
    result: tl.tensor,
    CHANNELS: tl.constexpr,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    store(result, at, load_finite(image, at, CHANNELS))


@kernel()
def _accumulate(
    past: tl.tensor,
    current: tl.tensor,
    alpha: tl.tensor,
    result: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    old, new, weight = load(past, at, 3), load(current, at, 3), load(alpha, at, 1)[0]
    store(result, at, (lerp(old[0], new[0], weight), lerp(old[1], new[1], weight), lerp(old[2], new[2], weight)))
