"""What every model shares: its interface, and making a frame and its history ready for the ops."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from tdenoise import ops
from tdenoise.frame import Frame, History


class Weights(Protocol):
    """The filter that a model chose for one frame."""

    def apply(self, signal: Tensor, history: History | None) -> tuple[Tensor, History]:
        """Filter any `[B, 3, H, W]` signal, which has a history of its own. Linear in both."""


class Step(NamedTuple):
    image: Tensor
    history: History
    weights: Weights


@dataclass(frozen=True, eq=False)
class Inputs:
    """A frame with no gaps: absent guides are neutral, and every value is finite.

    Only the raw images may not be. They save an op that cleans them itself a pass over memory.
    """

    frame: Frame
    raw_color: Tensor
    raw_albedo: Tensor
    surface: Tensor
    motion: Tensor

    @cached_property
    def color(self) -> Tensor:
        return ops.finite(self.raw_color)

    @cached_property
    def albedo(self) -> Tensor:
        return ops.finite(self.raw_albedo)

    @property
    def brightness(self) -> Tensor:
        """The typical radiance, `[B, 1, 1, 1]`."""
        given = self.frame.brightness
        return (ops.brightness(self.color) if given is None else given).view(-1, 1, 1, 1)

    def given(self, image: Tensor | None) -> Tensor | None:
        """One of the frame's further images made ready too, if it is there."""
        return None if image is None else ops.finite(image.to(self.motion))

    def valid_taps(self, past: History, depth_threshold: Tensor, normal_threshold: Tensor) -> Tensor:
        """`ops.valid_taps`, with all that this frame and its history know."""
        now, before = self.frame.object_id, past.buffers.get("object_id")
        ids = None if now is None or before is None else (now.to(before), before)
        change = self.given(self.frame.depth_change)
        return ops.valid_taps(
            self.surface, past["surface"], self.motion, depth_threshold, normal_threshold, change, ids
        )

    def continuity(self, taps: Tensor, threshold: Tensor) -> Tensor:
        """`ops.continuity`, unless the frame states it."""
        given = self.frame.continuity
        return ops.continuity(taps, self.motion, threshold) if given is None else given.to(taps).view(-1, 1, 1, 1)

    @property
    def geometry(self) -> dict[str, Tensor]:
        """The buffers that the next frame's `valid_taps` needs."""
        ids = self.frame.object_id
        return {"surface": self.surface} | ({} if ids is None else {"object_id": ids.to(self.surface, copy=True)})


class Denoiser(nn.Module, ABC):
    """A model. `config` holds the arguments that build it again."""

    config: dict[str, Any]
    reach: int
    """How many pixels one step looks sideways, motion aside."""
    reads_passes = False
    """Whether it has a use for `frame.PASSES`."""

    def forward(self, frame: Frame, history: History | None = None) -> tuple[Tensor, History]:
        """The denoised image, and the history for the next frame. None starts a sequence."""
        image, history, _ = self.step(frame, history)
        return image, history

    def step(self, frame: Frame, history: History | None = None) -> Step:
        """As `forward`, with the weights that were chosen: to look at, or to filter other signals with."""
        past = history and history.aligned_to(frame)
        inputs = complete(frame, past, next(self.parameters()).dtype)
        return self.denoise(inputs, past or History.of(frame, self.blank(inputs.raw_color)))

    @abstractmethod
    def blank(self, color: Tensor) -> dict[str, Tensor]:
        """The buffers of an empty history, all zero."""

    @abstractmethod
    def denoise(self, inputs: Inputs, past: History) -> Step:
        """Compose the ops."""


def zeros(like: Tensor, **channels: int) -> dict[str, Tensor]:
    """Black images of the size of `like`, with the given names and numbers of channels."""
    return {name: like.new_zeros(len(like), count, *like.shape[-2:]) for name, count in channels.items()}


def complete(frame: Frame, past: History | None, dtype: torch.dtype) -> Inputs:
    """The frame made ready for the ops."""
    color = frame.color.to(dtype)

    def given(image: Tensor | None, channels: int, otherwise: float = 0) -> Tensor:
        return (
            color.new_full((len(color), channels, *color.shape[-2:]), otherwise) if image is None else image.to(dtype)
        )

    if frame.motion is None and past is not None:
        frame = _with_camera_motion(frame, past)
    surface = ops.surface(given(frame.normal, 3), given(frame.depth, 1))
    return Inputs(frame, color, given(frame.albedo, 3, 1), surface, ops.finite(given(frame.motion, 2)))


def _with_camera_motion(frame: Frame, past: History) -> Frame:
    """The frame with the motion of a still scene, if its depth and both cameras are known."""
    if frame.depth is None or frame.world_to_camera is None or frame.camera_to_clip is None:
        return frame
    if past.world_to_camera is None or past.camera_to_clip is None:
        return frame
    depth = frame.depth.to(frame.world_to_camera)
    depth = torch.where(depth > 0, depth, 1e4 * ops.finite(depth).amax((1, 2, 3), keepdim=True) + 1e4)
    position = ops.position_from_depth(depth, frame.world_to_camera, frame.camera_to_clip)
    motion, past_depth = ops.motion_from_position(position, past.world_to_camera, past.camera_to_clip)
    return replace(frame, motion=motion, depth_change=past_depth - depth)
