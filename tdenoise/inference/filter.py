"""Filtering the pictures of one view layer and eye."""

from torch import Tensor

from tdenoise.frame import Frame
from tdenoise.inference.advice import ANIMATE_SEED, SeedWatch
from tdenoise.inference.stream import Stream
from tdenoise.inference.tiles import TiledStream
from tdenoise.io.container import Window
from tdenoise.io.picture import Picture
from tdenoise.models import SVGF, Denoiser


class Filter:
    """A model and its history. With `tile_pixels`, it works in tiles of about that size."""

    def __init__(self, model: Denoiser, tile_pixels: int | None) -> None:
        self._stream = Stream(model) if tile_pixels is None else TiledStream(model, tile_pixels)
        # A variance measured over time takes noise that never changes for detail. Single frames are then better.
        self._needs_fresh_noise = isinstance(model, SVGF)
        self._seed = SeedWatch()
        self._display: Window | None = None

    def __call__(self, picture: Picture) -> Tensor:
        """The denoised colour, on the CPU."""
        frame = picture.frame()
        alone = picture.display != self._display or self._history_misleads
        self._display = picture.display
        image = self._step(frame, alone)
        self._seed.update(frame.color, image)
        if self._seed.repeats:
            picture.notes.append(ANIMATE_SEED)
        return self._step(frame, alone=True) if self._history_misleads and not alone else image

    @property
    def _history_misleads(self) -> bool:
        return self._needs_fresh_noise and self._seed.is_frozen

    def _step(self, frame: Frame, alone: bool) -> Tensor:
        if alone:
            self._stream.reset()
        return self._stream(frame).cpu()
