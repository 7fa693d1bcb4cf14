"""Crops of the results, kept for the report."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Mapping, Sequence
from io import BytesIO

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from tdenoise import metrics
from tdenoise.evaluation.cases import Case
from tdenoise.evaluation.scores import displayed

CROP = 96
FLIP_BOOK = 6
"""Frames, up to the last that has a reference."""


class Gallery:
    """The most detailed square of a shot: its reference, and the last few frames of each result."""

    def __init__(self, case: Case, numbers: Sequence[int]) -> None:
        self.numbers = numbers[-FLIP_BOOK:]
        self._reference = case.reference.read(numbers[-1]).color
        self.size = min(CROP, *self._reference.shape[2:])
        self.top, self.left = _most_detailed(self._reference, self.size)
        self._crops: dict[str, list[np.ndarray]] = defaultdict(list)

    def add(self, images: Mapping[str, Tensor]) -> None:
        """Keep the next of `numbers`."""
        for name, image in images.items():
            self._crops[name].append(self._crop(image))

    def reference(self) -> str:
        """As a data URL."""
        return _data_url(self._crop(self._reference))

    def flip_book(self, name: str) -> str:
        """A result's frames side by side, as a data URL."""
        return _data_url(np.hstack(self._crops[name]))

    def _crop(self, image: Tensor) -> np.ndarray:
        # Padded, for the data window of an earlier frame may be smaller.
        inside = image[..., self.top : self.top + self.size, self.left : self.left + self.size]
        square = F.pad(inside, (0, self.size - inside.shape[3], 0, self.size - inside.shape[2]))
        return (255 * displayed(square)).round().astype(np.uint8)


def _most_detailed(image: Tensor, size: int) -> tuple[int, int]:
    shown, stride = metrics.tone(image), max(size // 8, 1)
    detail = (shown - F.avg_pool2d(shown, 3, 1, 1, count_include_pad=False)).abs().mean(1)
    windows = F.avg_pool2d(detail, size, stride)[0]
    row, column = torch.unravel_index(windows.argmax(), windows.shape)
    return stride * int(row), stride * int(column)


def _data_url(pixels: np.ndarray) -> str:
    """Lossless, since compression would hide noise."""
    file = BytesIO()
    Image.fromarray(pixels).save(file, "webp", lossless=True, quality=20)
    return f"data:image/webp;base64,{b64encode(file.getvalue()).decode()}"
