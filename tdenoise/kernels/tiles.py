"""How the kernels see images: each program works on a tile of pixels, and a pixel's channels are a tuple."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from tdenoise.kernels.memory import allocate
from tdenoise.ops import pixels

TINY = tl.constexpr(pixels.TINY)
LUMA = tl.constexpr(pixels.LUMA)
ON_CPU = hasattr(tl, "LANES")
"""Whether this is the copy of the module that `kernels.cpu` loaded."""
DTYPES = (torch.float32, torch.bfloat16) if ON_CPU else (torch.float32, torch.bfloat16, torch.float16)
"""The precisions that a kernel can write."""


@dataclass
class Kernel:
    """A Triton function whose last arguments are `height, width, ROWS, COLUMNS`, and its best tile on a GPU."""

    function: Any
    rows: int
    columns: int
    warps: int

    def __call__(self, like: Tensor, *args: Any, rows: int | None = None) -> None:
        """Run over the pixels of `like`, or over so many `rows` of its width. Outputs must be contiguous."""
        batch, _, height, width = like.shape
        tile = (1, tl.LANES) if ON_CPU else (self.rows, self.columns)
        grid = (triton.cdiv(width, tile[1]), triton.cdiv(rows or height, tile[0]), batch)
        self.function[grid](*_contiguous(args), height, width, *tile, num_warps=self.warps, num_stages=1)


def _contiguous(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return tuple(map(_contiguous, argument))
    return argument.contiguous() if isinstance(argument, Tensor) else argument


def kernel(rows: int = 4, columns: int = 64, warps: int = 4) -> Callable[[Callable[..., None]], Kernel]:
    """Make a `Kernel` that is compiled once for all sizes and addresses.

    With 32 columns for each warp, a thread gets a whole column of the tile, and loads what its pixels share only once.
    """

    def decorate(function: Callable[..., None]) -> Kernel:
        names = [name for name in inspect.signature(function).parameters if not name.isupper()]
        return Kernel(triton.jit(function, do_not_specialize=names), rows, columns, warps)

    return decorate


def fit(images: Sequence[Tensor | None], channels: Sequence[int], *constants: Tensor | float) -> bool:
    """Whether a kernel can read these: alike images with so many channels, and single numbers. Torch broadcasts."""
    given = [(image, count) for image, count in zip(images, channels, strict=True) if image is not None]
    first = given[0][0]
    alike = first.dim() == 4 and all(
        (image.shape, image.dtype, image.device) == ((len(first), count, *first.shape[-2:]), first.dtype, first.device)
        for image, count in given
    )
    return alike and len(first) < 2**16 and all(not isinstance(c, Tensor) or c.numel() == 1 for c in constants)


def fits_folded(folded: Tensor, like: Tensor, channels: int) -> bool:
    """Whether `folded` holds so many channels for each pixel of `like`."""
    return (folded.shape, folded.device) == ((len(like), 4 * channels, *like[..., ::2, ::2].shape[-2:]), like.device)


def scalars(like: Tensor, *constants: Tensor | float) -> list[Tensor]:
    """The constants as tensors of no dimensions beside `like`."""
    return [c.to(like).reshape(()) if isinstance(c, Tensor) else like.new_full((), c) for c in constants]


def empty(like: Tensor, channels: int, dtype: torch.dtype | None = None) -> Tensor:
    """A contiguous image of the size of `like`, for a kernel to fill."""
    return allocate((len(like), channels, *like.shape[-2:]), dtype or like.dtype, like.device)


class Pixels(NamedTuple):
    """Positions in an image. They may lie outside it."""

    batch: tl.tensor
    y: tl.tensor
    x: tl.tensor
    height: tl.tensor
    width: tl.tensor


@triton.jit
def locate(height: tl.tensor, width: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> Pixels:
    """This program's tile. It is flat, so that gathers keep the layout of all else."""
    lane = tl.arange(0, ROWS * COLUMNS)
    y, x = tl.program_id(1) * ROWS + lane // COLUMNS, tl.program_id(0) * COLUMNS + lane % COLUMNS
    return Pixels(tl.program_id(2), y, x, height, width)


@triton.jit
def shift(at: Pixels, down: tl.tensor, right: tl.tensor) -> Pixels:
    return Pixels(at.batch, at.y + down, at.x + right, at.height, at.width)


@triton.jit
def inside(at: Pixels) -> tl.tensor:
    return (at.y >= 0) & (at.y < at.height) & (at.x >= 0) & (at.x < at.width)


@triton.jit
def _addresses(image: tl.tensor, at: Pixels, CHANNELS: tl.constexpr) -> tl.tuple:
    y, x = tl.minimum(tl.maximum(at.y, 0), at.height - 1), tl.minimum(tl.maximum(at.x, 0), at.width - 1)
    plane = (at.height * at.width).to(tl.int64)
    addresses: tl.tuple = ()
    for channel in tl.static_range(CHANNELS):
        addresses += (image + (at.batch * CHANNELS + channel) * plane + (y * at.width + x),)
    return addresses


@triton.jit
def load(image: tl.tensor, at: Pixels, CHANNELS: tl.constexpr) -> tl.tuple:
    """The channels of the nearest pixel inside the image. Those that go unused are not read."""
    return [tl.load(address) for address in _addresses(image, at, CHANNELS)]


@triton.jit
def store(image: tl.tensor, at: Pixels, values: tl.tuple) -> None:
    addresses, mask = _addresses(image, at, len(values)), inside(at)
    for channel in tl.static_range(len(values)):
        tl.store(addresses[channel], values[channel], mask)


@triton.jit
def folded(image: tl.tensor, at: Pixels, CHANNELS: tl.constexpr) -> tl.tuple:
    """Where the channels of the nearest pixel lie in an image that `ops.unfold_planes` would unfold."""
    y, x = tl.minimum(at.y, at.height - 1), tl.minimum(at.x, at.width - 1)
    rows, columns = tl.cdiv(at.height, 2), tl.cdiv(at.width, 2)
    offset = ((y % 2 * 2 + x % 2) * rows + y // 2) * columns + x // 2
    addresses: tl.tuple = ()
    for channel in tl.static_range(CHANNELS):
        addresses += (image + (at.batch * CHANNELS + channel) * (4 * rows * columns).to(tl.int64) + offset,)
    return addresses


@triton.jit
def in_blocks(image: tl.tensor, at: Pixels, first: tl.tensor, channels: tl.tensor, COUNT: tl.constexpr) -> tl.tuple:
    """Addresses as `ops.features.fold` lays out so many `channels`, from the plane `first` on; and which exist."""
    rows, columns = tl.cdiv(at.height, 2), tl.cdiv(at.width, 2)
    offset = ((at.y % 2 * 2 + at.x % 2) * channels * rows + at.y // 2) * columns + at.x // 2
    addresses: tl.tuple = ()
    for i in tl.static_range(COUNT):
        addresses += (image + (first + i) * (rows * columns).to(tl.int64) + offset,)
    return addresses, (at.y < 2 * rows) & (at.x < 2 * columns)


@triton.jit
def store_folded(image: tl.tensor, at: Pixels, first: tl.tensor, channels: tl.tensor, values: tl.tuple) -> None:
    """Blocks are filled past an edge."""
    addresses, mask = in_blocks(image, at, first, channels, len(values))
    for i in tl.static_range(len(values)):
        tl.store(addresses[i], values[i], mask)


@triton.jit
def places(image: tl.tensor, at: Pixels, CHANNELS: tl.constexpr, FOLDED: tl.constexpr) -> tl.tuple:
    """The addresses of a pixel's channels, in either layout."""
    return folded(image, at, CHANNELS) if FOLDED else _addresses(image, at, CHANNELS)


@triton.jit
def scatter(image: tl.tensor, at: Pixels, values: tl.tuple, source: Pixels) -> None:
    """Add what the `source` pixels send to pixels that others send to as well."""
    addresses, mask = _addresses(image, at, len(values)), inside(at) & inside(source)
    for channel in tl.static_range(len(values)):
        tl.atomic_add(addresses[channel], values[channel], mask, sem="relaxed")


@triton.jit
def tally(totals: tl.tensor, at: Pixels, values: tl.tuple) -> None:
    """Add the sum of each value over the tile to its place in `totals`."""
    for i in tl.static_range(len(values)):
        tl.atomic_add(totals + i, tl.sum(tl.where(inside(at), values[i], 0.0)), sem="relaxed")


@triton.jit
def load_finite(image: tl.tensor, at: Pixels, CHANNELS: tl.constexpr) -> tl.tuple:
    """`load`, with NaNs and infinities set to 0."""
    return [tl.where(tl.abs(value) < float("inf"), value, 0.0) for value in load(image, at, CHANNELS)]


@triton.jit
def luminance(color: tl.tuple) -> tl.tensor:
    return color[0] * LUMA[0] + color[1] * LUMA[1] + color[2] * LUMA[2]


@triton.jit
def clamp(value: tl.tensor, low: tl.constexpr, high: tl.constexpr) -> tl.tensor:
    return tl.minimum(tl.maximum(value, low), high)


@triton.jit
def ramp(error: tl.tensor) -> tl.tensor:
    return clamp(2 - 2 * error, 0.0, 1.0)


@triton.jit
def lerp(start: tl.tensor, end: tl.tensor, weight: tl.tensor) -> tl.tensor:
    """Exact at both ends, as torch's is."""
    return tl.where(weight < 0.5, start + weight * (end - start), end - (1 - weight) * (end - start))


@triton.jit
def sign(value: tl.tensor) -> tl.tensor:
    return tl.where(value > 0, 1.0, tl.where(value < 0, -1.0, 0.0))


@triton.jit
def tanh(value: tl.tensor) -> tl.tensor:
    return 1 - 2 / (tl.exp(2 * clamp(value, -20.0, 20.0)) + 1)


@triton.jit
def add_scaled(totals: tl.tuple, values: tl.tuple, weight: tl.tensor) -> tl.tuple:
    sums: tl.tuple = ()
    for channel in tl.static_range(len(values)):
        sums += (totals[channel] + weight * values[channel],)
    return sums


@triton.jit
def scaled(values: tl.tuple, factor: tl.tensor) -> tl.tuple:
    """Unlike a comprehension, which Python would make a list, this can be joined to other tuples."""
    products: tl.tuple = ()
    for channel in tl.static_range(len(values)):
        products += (values[channel] * factor,)
    return products


@triton.jit
def times(a: tl.tuple, b: tl.tuple) -> tl.tuple:
    products: tl.tuple = ()
    for channel in tl.static_range(len(a)):
        products += (a[channel] * b[channel],)
    return products


@triton.jit
def dot(a: tl.tuple, b: tl.tuple) -> tl.tensor:
    total = a[0] * b[0]
    for channel in tl.static_range(1, len(a)):
        total += a[channel] * b[channel]
    return total


@triton.jit
def within(value: tl.tensor, low: tl.constexpr, high: tl.constexpr) -> tl.tensor:
    """The slope of `clamp`."""
    return tl.where((value >= low) & (value <= high), 1.0, 0.0)


@triton.jit
def squared_distance(a: tl.tuple, b: tl.tuple) -> tl.tensor:
    """Between the first three channels of two pixels."""
    x, y, z = a[0] - b[0], a[1] - b[1], a[2] - b[2]
    return x * x + y * y + z * z
