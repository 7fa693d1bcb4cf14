"""Streaming frames of any size: the model sees one tile at a time, and the history waits on disk."""

import math
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

from tdenoise import ops
from tdenoise.frame import Frame, History
from tdenoise.inference import spill
from tdenoise.inference.glance import CutWatch
from tdenoise.inference.precision import half_precision
from tdenoise.inference.stream import Stream
from tdenoise.io.container import Window
from tdenoise.models import Denoiser

GRID = 32
"""Tiles start at multiples of this, so that every level of a network sees the pixels it would see untiled."""
_SMALLEST = 4 * GRID
_TAPS = 3
"""How far a warp reads around the position that it is given."""


class TiledStream:
    """As `Stream`, but the model gets about `pixels` at a time. Frames stay where they are, and may change size."""

    def __init__(self, model: Denoiser, pixels: int) -> None:
        self.model, self.pixels = model, pixels
        self._past: History | None = None
        self._cuts = CutWatch()

    @torch.no_grad()
    def __call__(self, frame: Frame) -> Tensor:
        """The denoised image, on the frame's device."""
        whole, image, present = _window(frame), None, None
        frame = self._with_global_facts(frame)
        for core, tile in self._tiles(frame):
            result, history = self._step(frame, tile)
            if image is None or present is None:
                image = frame.color.new_empty(*result.shape[:2], whole.height, whole.width)
                present = _blank_on_disk(history, whole)
            image[(..., *whole.overlap(core))] = result[(..., *tile.overlap(core))].to(image)
            _paste(_within(history, core), present)
            del result, history
            spill.release()
        self._past = present
        assert image is not None
        return image

    def reset(self) -> None:
        """Start a new sequence."""
        self._past = None

    def _with_global_facts(self, frame: Frame) -> Frame:
        """The frame with what no tile can judge alone."""
        brightness = ops.brightness(frame.color) if frame.brightness is None else frame.brightness
        continuity = self._cuts.continuity(frame) if frame.continuity is None else frame.continuity
        return replace(frame, brightness=brightness, continuity=continuity)

    def _step(self, frame: Frame, tile: Window) -> tuple[Tensor, History]:
        device = next(self.model.parameters()).device
        inputs = _crop(frame, tile), self._past and _within(self._past, tile)
        inputs = pytree.tree_map_only(Tensor, lambda tensor: tensor.to(device), inputs)
        spill.release()
        with half_precision(device):
            return self.model(*inputs)

    def _tiles(self, frame: Frame) -> Iterator[tuple[Window, Window]]:
        """Cores that cover the frame, each with the tile that its result depends on. Both in screen pixels."""
        pending = [_window(frame)]
        while pending:
            core = pending.pop()
            tile = self._surroundings(core, frame)
            if tile.area <= self.pixels or max(core.width, core.height) <= _SMALLEST:
                yield core, tile
            else:
                pending += _halves(core)

    def _surroundings(self, core: Window, frame: Frame) -> Window:
        """The core with all that the model's reach and the motion can bring into it."""
        whole, reach = _window(frame), self.model.reach
        x = y = 0.0
        if frame.motion is not None and self._past:
            motion = frame.motion[(..., *whole.overlap(_grown(core, reach, reach, whole)))]
            x, y = (_longest(motion[:, axis], side) for axis, side in enumerate((whole.width, whole.height)))
        farthest = max(math.isqrt(self.pixels) // 4, 256)  # memory comes first: what is faster loses its history
        return _grown(core, reach + min(x, farthest) + _TAPS, reach + min(y, farthest) + _TAPS, whole)


def open_stream(model: Denoiser, tile_pixels: int | None) -> Stream | TiledStream:
    """A stream that works in tiles of about this size, or on whole frames."""
    return Stream(model) if tile_pixels is None else TiledStream(model, tile_pixels)


def _within(history: History, window: Window) -> History:
    left, top = history.origin
    return history.crop(window.top - top, window.left - left, window.height, window.width)


def _blank_on_disk(like: History, window: Window) -> History:
    shapes = replace(like, buffers={name: buffer.to("meta") for name, buffer in like.buffers.items()})
    return spill.on_disk(_within(shapes, window))


def _paste(piece: History, whole: History) -> None:
    """Copy a piece that starts on the grid into its place."""
    for name, buffer in piece.buffers.items():
        scale = 1 if whole[name].shape[-2:] == whole.shape[1:] else 2
        left, top = ((own - corner) // scale for own, corner in zip(piece.origin, whole.origin, strict=True))
        whole[name][..., top : top + buffer.shape[-2], left : left + buffer.shape[-1]].copy_(buffer)


def _window(frame: Frame) -> Window:
    height, width = frame.color.shape[-2:]
    return Window(*frame.origin, width, height)


def _crop(frame: Frame, window: Window) -> Frame:
    index = (..., *_window(frame).overlap(window))
    return replace(frame.map_images(lambda image: image[index].contiguous()), origin=window[:2])


def _longest(motion: Tensor, side: int) -> float:
    """The longest of the moves along one axis. Those that cross the whole frame fetch nothing."""
    lengths = motion.abs()
    return float(lengths.where(lengths < side, 0).max())


def _grown(core: Window, x: float, y: float, whole: Window) -> Window:
    x, y = (GRID * math.ceil(margin / GRID) for margin in (x, y))
    left, top = max(core.left - x, whole.left), max(core.top - y, whole.top)
    right = min(core.left + core.width + x, whole.left + whole.width)
    bottom = min(core.top + core.height + y, whole.top + whole.height)
    return Window(left, top, right - left, bottom - top)


def _halves(window: Window) -> list[Window]:
    """The window cut across its longer side, on the grid."""
    cut = GRID * round(max(window.width, window.height) / 2 / GRID)
    if window.width >= window.height:
        return [window._replace(left=window.left + cut, width=window.width - cut), window._replace(width=cut)]
    return [window._replace(top=window.top + cut, height=window.height - cut), window._replace(height=cut)]
