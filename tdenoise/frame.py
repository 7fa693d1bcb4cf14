"""What a model reads, `Frame`, and what it remembers, `History`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils import _pytree as pytree

from tdenoise.errors import InputError

PASSES = {
    "specular": 3,
    "key_light": 3,
    "roughness": 1,
    "hit_distance": 1,
    "penumbra": 1,
    "specular_motion": 2,
    "shadow_motion": 2,
}
"""The images that only a model which filters shares of the light apart reads."""
CHANNELS = {
    "color": 3,
    "albedo": 3,
    "normal": 3,
    "depth": 1,
    "motion": 2,
    "forward_motion": 2,
    "depth_change": 1,
    "object_id": 1,
    **PASSES,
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
    continuity: Tensor | None = None
    """`[B]`, 0 after a cut and otherwise 1. It is judged when absent; a tile is given that of its whole frame."""
    jitter: Tensor | None = None
    """`[B, 2]`, the samples' offset from the pixel centres, y down, if `motion` or the matrices include it."""
    specular: Tensor | None = None
    """The share of `color` that gloss or glass sent."""
    key_light: Tensor | None = None
    """The share of `color` that came straight from one light, and is not in `specular`."""
    roughness: Tensor | None = None
    """From 0, a mirror, to 1."""
    hit_distance: Tensor | None = None
    """From the surface to what it reflects, in the unit of `depth`."""
    penumbra: Tensor | None = None
    """The width in pixels of the edge of the key light's shadow, and 0 where that light is not blocked."""
    specular_motion: Tensor | None = None
    """As `motion`, for what is reflected."""
    shadow_motion: Tensor | None = None
    """As `motion`, for the key light's shadows."""

    def __post_init__(self) -> None:
        if not isinstance(self.color, Tensor) or self.color.dim() != 4 or not self.color.is_floating_point():
            raise InputError(f"color must be a floating-point tensor [B, 3, H, W], not {_describe(self.color)}")
        batch, _, height, width = self.color.shape
        shapes: dict[str, tuple[int, ...]] = {name: (batch, size, height, width) for name, size in CHANNELS.items()}
        shapes |= {"world_to_camera": (batch, 4, 4), "camera_to_clip": (batch, 4, 4)}
        shapes |= {"brightness": (batch,), "continuity": (batch,), "jitter": (batch, 2)}
        for name, shape in shapes.items():
            value = getattr(self, name)
            if value is None:
                continue
            if not isinstance(value, Tensor) or value.shape != shape:
                raise InputError(f"{name} must be a tensor {list(shape)}, not {_describe(value)}")
            if value.device != self.color.device:
                raise InputError(f"{name} is on {value.device}, but color is on {self.color.device}")
        if self.color.numel() == 0:
            raise InputError(f"color has no pixels: it is {_describe(self.color)}")
        if isinstance(self.exposure, Tensor) and self.exposure.shape not in ((), (1,), (batch,)):
            raise InputError(f"exposure must be a number or a tensor [{batch}], not {_describe(self.exposure)}")

    def to(self, device: torch.device | str) -> Self:
        """The same frame on another device."""
        return pytree.tree_map_only(Tensor, lambda tensor: tensor.to(device), self)

    def with_passes(self, passes: Tensor | None) -> Self:
        """The frame with all `PASSES`, from one image that holds them in turn, unless that is absent or empty."""
        if passes is None or not passes.shape[1]:
            return self
        return replace(self, **dict(zip(PASSES, passes.split(list(PASSES.values()), 1), strict=True)))

    def map_images(self, function: Callable[[Tensor], Tensor]) -> Self:
        """The frame with `function` applied to each of its images, for instance to crop them."""
        return pytree.tree_map_only(Tensor, lambda tensor: function(tensor) if tensor.dim() == 4 else tensor, self)


@dataclass(frozen=True, eq=False)
class History:
    """All that a model keeps of one frame: a value, never changed in place. All zeros is no history."""

    buffers: Mapping[str, Tensor]
    """Images, colour and guides alike. The first has the frame's size; others may have half of it, rounded up."""
    exposure_powers: Mapping[str, int] = field(default_factory=dict)
    """The buffers that depend on exposure: 1 for radiance, 2 for its square."""
    exposure: Tensor | float | None = None
    world_to_camera: Tensor | None = None
    camera_to_clip: Tensor | None = None
    origin: tuple[int, int] = (0, 0)

    @classmethod
    def of(cls, frame: Frame, buffers: Mapping[str, Tensor], **exposure_powers: int) -> Self:
        """The history that holds `buffers`, made from `frame`."""
        # Copies, for a renderer may write the next frame's into the same tensors.
        kept = pytree.tree_map_only(Tensor, Tensor.clone, (frame.exposure, frame.world_to_camera, frame.camera_to_clip))
        return cls(buffers, exposure_powers, kept[0], kept[1], kept[2], frame.origin)

    @classmethod
    def joined(cls, parts: Mapping[str, Self]) -> Self:
        """Several histories of one frame as one."""
        buffers = {f"{key}/{name}": image for key, part in parts.items() for name, image in part.buffers.items()}
        powers = {f"{key}/{name}": n for key, part in parts.items() for name, n in part.exposure_powers.items()}
        return replace(next(iter(parts.values())), buffers=buffers, exposure_powers=powers)

    def part(self, key: str) -> Self:
        """One of the histories that were `joined`. It has no buffers if there was none by that key."""
        start = f"{key}/"
        buffers = {name.removeprefix(start): image for name, image in self.buffers.items() if name.startswith(start)}
        powers = {name.removeprefix(start): n for name, n in self.exposure_powers.items() if name.startswith(start)}
        return replace(self, buffers=buffers, exposure_powers=powers)

    def __getitem__(self, name: str) -> Tensor:
        return self.buffers[name]

    @property
    def shape(self) -> tuple[int, int, int]:
        """The batch, height and width of the frame that this was made from."""
        batch, _, height, width = next(iter(self.buffers.values())).shape
        return batch, height, width

    def crop(self, top: int, left: int, height: int, width: int) -> Self:
        """A window of the history, empty wherever it reaches outside."""

        def window(image: Tensor) -> Tensor:
            scale = 1 if image.shape[-2:] == self.shape[1:] else 2
            y, x, rows, columns = top // scale, left // scale, -(-height // scale), -(-width // scale)
            inside = image[..., max(y, 0) : max(y + rows, 0), max(x, 0) : max(x + columns, 0)]
            above, before = min(max(-y, 0), rows), min(max(-x, 0), columns)
            return F.pad(inside, (before, columns - before - inside.shape[-1], above, rows - above - inside.shape[-2]))

        buffers = {name: window(image) for name, image in self.buffers.items()}
        return replace(self, buffers=buffers, origin=(self.origin[0] + left, self.origin[1] + top))

    def aligned_to(self, frame: Frame) -> Self | None:
        """The history in the window and at the exposure of `frame`, or None if the resolution has changed."""
        batch, _, height, width = frame.color.shape
        history = self
        if frame.origin != self.origin:
            history = self.crop(frame.origin[1] - self.origin[1], frame.origin[0] - self.origin[0], height, width)
        if history.shape != (batch, height, width):
            return None
        return history if frame.exposure is None else history._exposed_at(frame.exposure)

    def _exposed_at(self, exposure: Tensor | float) -> Self:
        numbers = not isinstance(exposure, Tensor) and not isinstance(self.exposure, Tensor)
        if self.exposure is None or (numbers and exposure == self.exposure):
            return self
        like = next(iter(self.buffers.values()))
        now, before = (
            e.to(like.device, torch.float32).reshape(-1, 1, 1, 1)
            if isinstance(e, Tensor)
            else like.new_full((1, 1, 1, 1), e, dtype=torch.float32)
            for e in (exposure, self.exposure)
        )
        ratio = now / torch.where(before > 0, before, 1)
        # Nothing can be recovered from a frame whose exposure was 0.
        gains = {power: torch.where(before > 0, ratio**power, 0) for power in {0, *self.exposure_powers.values()}}
        buffers = {
            name: (image * gains[self.exposure_powers.get(name, 0)]).to(image.dtype)
            for name, image in self.buffers.items()
        }
        return replace(self, buffers=buffers, exposure=exposure)


def _describe(value: object) -> str:
    return f"{value.dtype} {list(value.shape)}" if isinstance(value, Tensor) else type(value).__name__


pytree.register_dataclass(Frame)
pytree.register_dataclass(History)
