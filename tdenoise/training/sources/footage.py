"""Cutting whole shots into clips."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.errors import InputError
from tdenoise.frame import Frame
from tdenoise.training.clip import Clip
from tdenoise.training.sources.stash import STASH

MIDDLE_GREY = 0.18
HALF_MAX = torch.finfo(torch.half).max

Moment = tuple[Frame, Tensor | None]
"""The independent renders of one frame as a batch, and its reference `[1, 3, H, W]` if it has one."""


@dataclass(frozen=True, eq=False)
class Footage:
    """A shot in any form, not yet read."""

    name: str
    numbers: Sequence[int]
    referenced: Collection[int]
    height: int
    width: int
    read: Callable[[Sequence[int]], Iterable[Moment]]
    """Some consecutive `numbers`."""


def cut(footage: Footage, frames: int, size: int) -> dict[str, Callable[[], Clip]]:
    """Clips that cover every pixel that has a reference."""
    if size > min(footage.height, footage.width):
        raise InputError(f"{footage.name} is {footage.width}×{footage.height}, smaller than the clip_size of {size}")
    corners = list(product(_starts(footage.height, size), _starts(footage.width, size)))
    clips: dict[str, Callable[[], Clip]] = {}
    for numbers in _spans(footage, frames):
        span = f"{footage.name}, frames {numbers[0]} to {numbers[-1]}, {size}² pixels"
        tiles = partial(_tiles, footage, numbers, corners, size)
        clips |= {f"{span} at {x}, {y}": partial(STASH.take, span, i, tiles) for i, (y, x) in enumerate(corners)}
    return clips


def _starts(length: int, size: int) -> list[int]:
    return np.linspace(0, length - size, math.ceil(length / size)).round().astype(int).tolist()


def _spans(footage: Footage, frames: int) -> list[Sequence[int]]:
    """Runs of frames. Each ends on a reference if it can, so that the frames before it build up history."""
    spans, start = [], len(footage.numbers)
    for i, number in reversed(list(enumerate(footage.numbers))):
        if i < start and number in footage.referenced:
            start = max(i + 1 - frames, 0)
            spans.append(footage.numbers[start : start + frames])
    return spans[::-1]


def _tiles(footage: Footage, numbers: Sequence[int], corners: list[tuple[int, int]], size: int) -> Iterator[Clip]:
    whole = _whole(footage, numbers)
    images = {name: image for name, image in vars(whole).items() if image is not None and image.dim() > 1}
    for y, x in corners:
        yield replace(whole, **{name: image[..., y : y + size, x : x + size] for name, image in images.items()})


def _whole(footage: Footage, numbers: Sequence[int]) -> Clip:
    """It has no forward motion, since walking to and fro through one render would repeat its noise."""
    frames, references = zip(*footage.read(numbers), strict=True)
    for number, frame, reference in zip(numbers, frames, references, strict=True):
        for image in (frame.color, reference):
            if image is not None and image.shape[2:] != (footage.height, footage.width):
                sizes = f"{image.shape[3]}×{image.shape[2]}, not {footage.width}×{footage.height}"
                raise InputError(f"{footage.name}: frame {number} or its reference is {sizes}")

    def stack(name: str, channels: int, absent: float = 0) -> Tensor:
        blank = torch.tensor(absent).expand(len(frames[0].color), channels, footage.height, footage.width)
        return torch.stack([blank if (image := getattr(frame, name)) is None else image for frame in frames], 1)

    known = torch.tensor([reference is not None for reference in references])
    target = torch.stack([torch.zeros_like(frames[0].color[:1]) if x is None else x for x in references], 1)
    levels = ops.brightness(target[0]) * target[0].flatten(1).any(1)  # a black frame has no say
    exposure = MIDDLE_GREY / (float(levels.max()) or 1)
    depth = stack("depth", 1)[0]
    return Clip(
        color=_half(stack("color", 3) * exposure),
        albedo=_half(stack("albedo", 3, absent=1)),  # as a model sees a frame without albedo
        normal=_half(stack("normal", 3)),
        depth=_half(depth / depth[depth > 0].median().nan_to_num(1)),  # half floats cannot hold every unit
        motion=_half(stack("motion", 2)[0]),
        reference=_half(target * exposure),
        has_reference=known,
        fixed_seed=torch.tensor(False),
    )


def _half(image: Tensor) -> Tensor:
    return ops.finite(image).clamp(-HALF_MAX, HALF_MAX).half()
