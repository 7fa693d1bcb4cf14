"""Streaming frames of any size: the model sees one tile at a time, and the history waits on disk."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.frame import Frame, History
from tdenoise.inference.memory import release_freed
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
        self._past: _Mosaic | None = None

    @torch.no_grad()
    def __call__(self, frame: Frame) -> Tensor:
        """The denoised image, on the frame's device."""
        device = next(self.model.parameters()).device
        if frame.brightness is None:
            frame = replace(frame, brightness=ops.brightness(frame.color))
        image, present = torch.empty_like(frame.color), _Mosaic()
        for core, tile in self._tiles(frame):
            with torch.autocast("cuda", torch.float16, enabled=device.type == "cuda"):
                result, history = self.model(
                    _crop(frame, tile).to(device), self._past and self._past.gather(tile, device)
                )
            image[(..., *_window(frame).overlap(core))] = result[(..., *tile.overlap(core))].to(image)
            present.add(history.crop(core.top - tile.top, core.left - tile.left, core.height, core.width))
            del result, history
            release_freed()
        self._past = present
        return image

    def reset(self) -> None:
        """Start a new sequence."""
        self._past = None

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


class _Mosaic:
    """A history in pieces, whose buffers lie in a nameless temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._pieces: list[tuple[Window, History, dict[str, int]]] = []

    def __del__(self) -> None:
        self._file.close()

    def add(self, piece: History) -> None:
        offsets = {}
        for name, buffer in piece.buffers.items():
            offsets[name] = self._file.seek(0, 2)
            self._file.write(buffer.float().contiguous().cpu().numpy().reshape(-1).data)
        self._file.flush()
        shapes = {name: buffer.to("meta") for name, buffer in piece.buffers.items()}
        _, height, width = piece.shape
        self._pieces.append((Window(*piece.origin, width, height), replace(piece, buffers=shapes), offsets))

    def gather(self, window: Window, device: torch.device) -> History:
        """The history within `window`, empty where no piece covers it."""
        whole = self._pieces[0][1].crop(0, 0, window.height, window.width)
        buffers = {name: torch.zeros_like(shape, device=device) for name, shape in whole.buffers.items()}
        for own, piece, offsets in self._pieces:
            for name, shape in piece.buffers.items():
                scale = 1 if buffers[name].shape[-2:] == (window.height, window.width) else 2
                source, target = _reduced(own, window, scale), _reduced(window, window, scale)
                region = buffers[name][(..., *target.overlap(source))]
                if region.numel():
                    stored = np.memmap(self._file, np.float32, "r", offsets[name], tuple(shape.shape))
                    region.copy_(torch.tensor(stored[(..., *source.overlap(target))]))
        return replace(whole, buffers=buffers, origin=window[:2])


def _window(frame: Frame) -> Window:
    height, width = frame.color.shape[-2:]
    return Window(*frame.origin, width, height)


def _crop(frame: Frame, window: Window) -> Frame:
    index = (..., *_window(frame).overlap(window))
    return replace(frame.map_images(lambda image: image[index].contiguous()), origin=window[:2])


def _reduced(window: Window, anchor: Window, scale: int) -> Window:
    """A window in the pixels of a buffer that is `scale` times smaller and starts at `anchor`."""
    left, top = (window.left - anchor.left) // scale, (window.top - anchor.top) // scale
    return Window(left, top, -(-window.width // scale), -(-window.height // scale))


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
