"""What a model reads, `Frame`, and what it remembers, `History`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from tdenoise.errors import InputError

CHANNELS = {
    "color": 3,
    "albedo": 3,
    "normal": 3,
    "depth": 1,
    "motion": 2,
    "forward_motion": 2,
    "depth_change": 1,
    "object_id": 1,
}
"""The fields of a frame that are images, and their numbers of channels."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One noisy render and its guides. Images are `[B, C, H, W]`, row 0 on top, pixel centres at +0.5."""

    color: Tensor
    """Linear radiance, at any exposure."""
    albedo: Tensor | None = None
    """Nominally 0 to 1."""
    normal: Tensor | None = None
    """In world or camera space, of any length, and 0 for the sky."""
    depth: Tensor | None = None
    """Planar distance in any unit, and 0 where nothing was hit."""
    motion: Tensor | None = None
    """Pixels, y down, to the frame before: previous = here + motion."""
    forward_motion: Tensor | None = None
    """Pixels, y down, to the frame after: next = here + forward_motion."""
    depth_change: Tensor | None = None
    """The depth that this surface had in the frame before, minus `depth`."""
    object_id: Tensor | None = None
    """Whole numbers that name the same object in every frame."""
    world_to_camera: Tensor | None = None
    """`[B, 4, 4]`, for column vectors."""
    camera_to_clip: Tensor | None = None
    """`[B, 4, 4]`, for column vectors. NDC x runs right and y up, both from -1 to 1."""
    exposure: Tensor | float | None = None
    """The factor that `color` has already been multiplied by: a number, or `[B]`. A change rescales the history."""
    brightness: Tensor | None = None
    """`[B]`, the typical radiance. It is measured when absent; a tile is given that of its whole frame."""
    origin: tuple[int, int] = (0, 0)
    """Where the top left pixel lies on the screen, as (x, y). History stays aligned when it changes."""

    def __post_init__(self) -> None:
        if not isinstance(self.color, Tensor) or self.color.dim() != 4 or not self.color.is_floating_point():
            raise InputError(f"color must be a floating-point tensor [B, 3, H, W], not {_describe(self.color)}")
        batch, _, height, width = self.color.shape
        shapes: dict[str, tuple[int, ...]] = {name: (batch, size, height, width) for name, size in CHANNELS.items()}
        shapes |= {"world_to_camera": (batch, 4, 4), "camera_to_clip": (batch, 4, 4), "brightness": (batch,)}
        for name, shape in shapes.items():
            value = getattr(self, name)
            if value is None:
                continue
            if not isinstance(value, Tensor) or value.shape != shape:
                raise InputError(f"{name} must be a tensor {list(shape)}, not {_describe(value)}")
            if value.device != self.color.device:
                raise InputError(f"{name} is on {value.device}, but color is on {self.color.device}")

    def to(self, device: torch.device | str) -> Self:
        """The same frame on another device."""
        return pytree.tree_map_only(Tensor, lambda tensor: tensor.to(device), self)

    def map_images(self, function: Callable[[Tensor], Tensor]) -> Self:
        """The frame with `function` applied to each of its images, for instance to crop them."""
        images: dict[str, Any] = {name: getattr(self, name) for name in CHANNELS}
        return replace(self, **{name: function(image) for name, image in images.items() if image is not None})


@dataclass(frozen=True, eq=False)
class History:
    """All that a model keeps of one frame: a value, never changed in place."""

    buffers: Mapping[str, Tensor] = field(default_factory=dict)


def _describe(value: object) -> str:
    return f"{value.dtype} {list(value.shape)}" if isinstance(value, Tensor) else type(value).__name__


pytree.register_dataclass(Frame)
pytree.register_dataclass(History)
