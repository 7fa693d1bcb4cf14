"""A quick look at whole frames, in every few rows and columns: where they have a history, and whether it is a cut."""

from dataclasses import replace

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.frame import Frame, History
from tdenoise.models.svgf import hand_tuned

_SIDE = 1024
"""A cut is looked for in about this many rows or columns."""


def thinned(frame: Frame, step: int) -> Frame:
    """A copy of every `step`th row and column."""
    small = frame.map_images(lambda image: image[..., ::step, ::step].clone())
    motion = None if small.motion is None else small.motion / step
    return replace(small, motion=motion, origin=(frame.origin[0] // step, frame.origin[1] // step))


def motion_of(frame: Frame) -> Tensor:
    """The frame's motion, or none."""
    return torch.zeros_like(frame.color[:, :2]) if frame.motion is None else ops.finite(frame.motion)


def valid_taps(frame: Frame, past: Frame) -> Tensor | None:
    """`ops.valid_taps` at the usual thresholds, or None if the resolution has changed."""
    if not (before := History.of(past, {"surface": _surface(past)}).aligned_to(frame)):
        return None
    thresholds = _usual("depth_threshold"), _usual("normal_threshold")
    return ops.valid_taps(_surface(frame), before["surface"], motion_of(frame), *thresholds)


class CutWatch:
    """Follows a sequence of frames that a model sees only in pieces."""

    def __init__(self) -> None:
        self._step = 0
        self._past: Frame | None = None

    def continuity(self, frame: Frame) -> Tensor | None:
        """That of the next frame, `[B]`, or None if it cannot be compared with the last."""
        step = -(-max(frame.color.shape[-2:]) // _SIDE)
        guides = Frame(frame.color, normal=frame.normal, depth=frame.depth, motion=frame.motion, origin=frame.origin)
        now = thinned(guides, step).to("cpu")
        taps = valid_taps(now, self._past) if self._past and step == self._step else None
        self._step, self._past = step, now
        if taps is None:
            return None
        return ops.continuity(taps, motion_of(now), _usual("cut_threshold")).flatten().to(frame.color.device)


def _usual(name: str) -> Tensor:
    return torch.tensor(hand_tuned(0)[name][0])


def _surface(frame: Frame) -> Tensor:
    blank = torch.zeros_like(frame.color)
    return ops.surface(
        blank if frame.normal is None else frame.normal, blank[:, :1] if frame.depth is None else frame.depth
    )
