"""Filtering the pictures of one view layer and eye."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.inference.advice import ANIMATE_SEED, SeedWatch
from tdenoise.inference.memory import Budget
from tdenoise.inference.signals import Layered, LayeredFrame
from tdenoise.inference.tiles import open_stream
from tdenoise.inference.two_way import TwoWayStream
from tdenoise.io.picture import Picture
from tdenoise.models import SVGF, Denoiser, Merge


class Filter:
    """A model and its history. With a `merge`, it must `look_ahead` before it filters."""

    def __init__(self, model: Denoiser, merge: Merge | None, strength: float, budget: Budget) -> None:
        self._two_way = merge and TwoWayStream(model, merge, budget.tile_pixels, budget.spills)
        self._stream = self._two_way or open_stream(Layered(model), budget.tile_pixels)
        self._strength = strength
        # A variance measured over time takes noise that never changes for detail. Single frames are then better.
        self._needs_fresh_noise = isinstance(model, SVGF)
        self._seed = SeedWatch()
        self._form: object = None

    def look_ahead(self, pictures: Sequence[Picture], wanted: Sequence[bool]) -> None:
        """As `TwoWayStream.look_ahead`."""
        assert self._two_way
        for _, alike in groupby(pictures, _form):
            frames = [_frame(picture, later) for picture, later in pairwise([*alike, None]) if picture]
            self._two_way.look_ahead(frames, wanted[: len(frames)])
            wanted = wanted[len(frames) :]

    def __call__(self, picture: Picture) -> Tensor:
        """The denoised colour, passes and alpha as one image, on the CPU."""
        frame = _frame(picture)
        alone = _form(picture) != self._form or self._history_misleads
        self._form = _form(picture)
        image = self._step(frame, alone)
        self._seed.update(frame.color, image[:, :3])
        if self._seed.repeats:
            picture.notes.append(ANIMATE_SEED)
        if self._history_misleads and not alone:
            image = self._step(frame, alone=True)
        if picture.binding.wants_sample_map:
            picture.sample_density = ops.sample_density(ops.error_estimate(frame.color, image[:, :3]))[0, 0]
        return image if self._strength == 1 else torch.cat(frame.layers, 1).lerp_(image, self._strength)

    @property
    def _history_misleads(self) -> bool:
        return self._needs_fresh_noise and self._seed.is_frozen

    def _step(self, frame: LayeredFrame, alone: bool) -> Tensor:
        if alone:
            self._stream.reset()
        return self._stream(frame).cpu()


def _frame(picture: Picture, later: Picture | None = None) -> LayeredFrame:
    return LayeredFrame.of(picture.frame_before(later), passes=picture.tensor("passes"), alpha=picture.tensor("alpha"))


def _form(picture: Picture) -> object:
    """What must stay the same for a history to be of use."""
    return picture.display, [str(layer) for layer in picture.binding.passes.layers], picture.binding.has_alpha
