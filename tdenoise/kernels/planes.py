"""The twins of ops that treat all channels alike, and so see an image as a batch of planes."""

import torch
import triton.language as tl
from torch import Tensor

from tdenoise.kernels import features, tiles
from tdenoise.kernels.memory import allocate
from tdenoise.kernels.tiles import empty, inside, kernel, load, locate, shift, store
from tdenoise.ops.convolution import network_dtype

LONGEST_RADIUS = 8
"""Each tap is an instruction of its own."""


def finite(image: Tensor) -> Tensor:
    return _mapped(image, "finite")


def compress(radiance: Tensor) -> Tensor:
    return _mapped(radiance, "compress")


def squash(x: Tensor, dtype: torch.dtype) -> Tensor:
    return _mapped(x, "tanh") if dtype == torch.float32 else NotImplemented


def box_mean(image: Tensor, radius: int) -> Tensor:
    if not _fits(image) or not 0 <= radius <= LONGEST_RADIUS:
        return NotImplemented
    for down, right in ((0, 1), (1, 0)):
        source, image = image, empty(image, image.shape[1])
        _line_mean(_planes(image), source, image, radius, down, right)
    return image


def fold(image: Tensor) -> Tensor:
    if not _fits(image) or network_dtype(image) not in tiles.DTYPES or 4 * image[..., ::2, ::2].numel() >= 2**31:
        return NotImplemented
    folded = empty(image[..., ::2, ::2], 4 * image.shape[1], network_dtype(image))
    _fold(_planes(image), image, folded, image.shape[1], rows=2 * folded.shape[-2])
    return folded


def unfold_planes(folded: Tensor, height: int, width: int) -> Tensor:
    if not _fits(folded) or folded.shape[1] % 4 or folded.shape[2:] != ((height + 1) // 2, (width + 1) // 2):
        return NotImplemented
    image = allocate((len(folded), folded.shape[1] // 4, height, width), folded.dtype, folded.device)
    _unfold(_planes(image), folded, image)
    return image


def _fits(image: Tensor) -> bool:
    return image.dim() == 4 and image.shape[0] * image.shape[1] < 2**16


def _planes(image: Tensor) -> Tensor:
    """Only its shape counts."""
    return image[:1, :1].expand(image.shape[0] * image.shape[1], -1, -1, -1)


def _mapped(image: Tensor, function: str) -> Tensor:
    if not _fits(image):
        return NotImplemented
    _map(_planes(image), image, result := empty(image, image.shape[1], torch.float32), function)
    return result


@kernel(rows=8)
def _map(
    image: tl.tensor,
    result: tl.tensor,
    FUNCTION: tl.constexpr,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    if FUNCTION == "finite":
        store(result, at, tiles.load_finite(image, at, 1))
    elif FUNCTION == "compress":
        store(result, at, (features.compress(load(image, at, 1)[0]),))
    else:
        store(result, at, (tiles.tanh(load(image, at, 1)[0].to(tl.float32)),))


@kernel(columns=128)
def _line_mean(
    image: tl.tensor,
    result: tl.tensor,
    RADIUS: tl.constexpr,
    DOWN: tl.constexpr,
    RIGHT: tl.constexpr,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    total, count = 0.0, 0.0
    for i in tl.static_range(-RADIUS, RADIUS + 1):
        there = shift(at, i * DOWN, i * RIGHT)
        total += tl.where(inside(there), load(image, there, 1)[0], 0.0)
        count += tl.where(inside(there), 1.0, 0.0)
    store(result, at, (total / tl.maximum(count, 1.0),))


@kernel(rows=8)
def _fold(
    image: tl.tensor,
    folded: tl.tensor,
    channels: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    first = at.batch // channels * 4 * channels + at.batch % channels
    tiles.store_folded(folded, at, first, channels, load(image, at, 1))


@kernel(rows=8)
def _unfold(
    folded: tl.tensor, image: tl.tensor, height: tl.tensor, width: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> None:
    at = locate(height, width, ROWS, COLUMNS)
    store(image, at, (tl.load(tiles.folded(folded, at, 1)[0]),))
