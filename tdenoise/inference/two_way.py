"""Using the future: the same model runs backwards over a block of frames, then forwards, merging as it goes."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.frame import Frame, History
from tdenoise.inference import spill
from tdenoise.inference.signals import Layered, LayeredFrame
from tdenoise.inference.tiles import open_stream
from tdenoise.models import Denoiser, Merge
from tdenoise.models.base import Inputs
from tdenoise.models.merge import SIDE_CHANNELS, Estimate, Side

BLOCK = 9
"""How many frames one backward run serves."""
LOOK_AHEAD = 8
"""How far beyond its block that run starts."""


def horizon(place: int) -> int:
    """The place in a sequence of the first frame that is too late to matter to the one at `place`."""
    return (place // BLOCK + 1) * BLOCK + LOOK_AHEAD


def blocks[T](items: Iterable[T], start: int = 0) -> Iterator[tuple[list[T], int]]:
    """Each block with the items that it looks ahead to, and its own length.

    `start` is the first item's place in its sequence. Any part of a sequence then has the blocks of the whole.
    """
    source, window, length = iter(items), list[T](), horizon(start) - LOOK_AHEAD - start
    while True:
        window += islice(source, length + LOOK_AHEAD - len(window))
        if len(window) < length + LOOK_AHEAD:  # all that is left would start from the same last item
            yield window, len(window)
            return
        yield window, length
        del window[:length]
        length = BLOCK


class TwoWayStream:
    """As `Stream`, for frames that `look_ahead` has seen. With `spills`, what it made of them waits on disk."""

    def __init__(self, model: Denoiser, merge: Merge, tile_pixels: int | None = None, spills: bool = False) -> None:
        self._forward = open_stream(_Merged(model, merge), tile_pixels)
        self._backward = open_stream(_Packed(model), tile_pixels)
        self._device = next(model.parameters()).device if tile_pixels is None else torch.device("cpu")
        self._spills = spills
        self._futures: deque[Tensor | None] = deque()

    @torch.no_grad()
    def look_ahead(self, frames: Sequence[Frame], wanted: Sequence[bool]) -> None:
        """Run backwards over `frames`. The first few are to be passed in next: one for each of `wanted`.

        Those that are not wanted will only build the history, and their images mean nothing.
        """
        futures: list[Tensor | None] = [None] * len(wanted)
        later = None
        self._backward.reset()
        for i in reversed(range(wanted.index(True), len(frames)) if any(wanted) else ()):
            frame = frames[i].to(self._device)
            future = self._backward(played_backwards(frame, later or frame))
            if i < len(wanted) and wanted[i]:
                futures[i] = spill.on_disk(future) if self._spills else future
            later = frame
            del future
            self._release()
        self._futures += futures

    def __call__(self, frame: Frame) -> Tensor:
        """The denoised layers of the next frame."""
        frame, future = LayeredFrame.of(frame, forward_motion=None).to(self._device), self._futures.popleft()
        if future is None:
            batch, _, height, width = frame.color.shape
            future = torch.ones((), device=self._device).expand(batch, sum(_channels(frame)), height, width)
        image = self._forward(replace(frame, future=future.to(self._device)))
        self._release()
        return image

    def reset(self) -> None:
        """Forget the past."""
        self._forward.reset()

    def _release(self) -> None:
        if self._spills:
            spill.release()


class _Packed(Layered):
    """Its image is all that a merge needs of one side. Unlike a stream's history, that stays valid."""

    def finish(
        self, frame: LayeredFrame, inputs: Inputs, images: Sequence[Tensor], histories: Sequence[History]
    ) -> Tensor:
        return torch.cat([*Side.of(histories[0]), *(x for each in histories[1:] for x in Estimate.of(each))], 1)


class _Merged(Layered):
    """Its image is merged with the frame's `future`, which is an image of `_Packed`."""

    def __init__(self, model: Denoiser, merge: Merge) -> None:
        super().__init__(model)
        self.merge, self.reach = merge, model.reach + merge.reach

    def finish(
        self, frame: LayeredFrame, inputs: Inputs, images: Sequence[Tensor], histories: Sequence[History]
    ) -> Tensor:
        assert frame.future is not None
        future = (image.contiguous() for image in frame.future.split(_channels(frame), 1))
        image, weights = self.merge(inputs, Side.of(histories[0]), Side(*islice(future, len(SIDE_CHANNELS))))
        others = [
            its_weights.apply(signal, Estimate.of(history), Estimate(*islice(future, 2)))
            for (signal, its_weights), history in zip(frame.signals(weights), histories[1:], strict=True)
        ]
        return frame.assemble([image, *others])


def _channels(frame: LayeredFrame) -> list[int]:
    """Those of each piece of a frame's `future`."""
    return [*SIDE_CHANNELS, *[3, 3] * frame.signal_count]


def played_backwards(frame: Frame, later: Frame) -> Frame:
    """The frame as it is when the sequence is played backwards, so that it follows `later`."""
    motion, later = frame.forward_motion, later if len(later.color) == len(frame.color) else frame
    if motion is None and later.motion is not None:
        known = {name: image for name in ("motion", "depth") if (image := getattr(later, name)) is not None}
        there = History(known, origin=later.origin)
        if (later.origin, later.color.shape) != (frame.origin, frame.color.shape):
            (left, top), (height, width) = frame.origin, frame.color.shape[-2:]
            there = there.crop(top - later.origin[1], left - later.origin[0], height, width)
        motion = ops.invert_motion(**there.buffers)
    return replace(frame, motion=motion, forward_motion=None, depth_change=None, continuity=later.continuity)
