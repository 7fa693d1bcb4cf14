"""The ways in which motion vectors are stored."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tdenoise.io.container import Window

Unit = Literal["pixels", "uv"]


@dataclass(frozen=True)
class Convention:
    """How stored vectors become pixels, y down, to the frame before."""

    x: float = 1
    y: float = 1
    unit: Unit = "pixels"
    """With `uv`, 1 is the width or height of the display window."""
    zero: float = 0
    """The stored value that means no motion."""
    swapped: bool = False
    """Whether y is stored first."""

    def __str__(self) -> str:
        first, second = "YX" if self.swapped else "XY"
        around = f", around {self.zero:g}" if self.zero else ""
        return f"({self.x:.3g} {first}, {self.y:.3g} {second}) in {self.unit}{around}"

    def to_pixels(self, stored: np.ndarray, display: Window) -> np.ndarray:
        """Vectors `[2, ...]` of this convention, in ours."""
        centred = (stored[::-1] if self.swapped else stored) - np.float32(self.zero)
        return centred * self._factors(display, stored.ndim)

    def from_pixels(self, motion: np.ndarray, display: Window) -> np.ndarray:
        """The inverse of `to_pixels`."""
        stored = motion / self._factors(display, motion.ndim) + np.float32(self.zero)
        return stored[::-1] if self.swapped else stored

    def scaled(self, x: float, y: float) -> "Convention":
        """The convention whose motion is longer by these factors."""
        return replace(self, x=self.x * x, y=self.y * y)

    def _factors(self, display: Window, ndim: int) -> np.ndarray:
        size = display[2:] if self.unit == "uv" else (1, 1)
        return np.multiply((self.x, self.y), size, dtype=np.float32).reshape(2, *[1] * (ndim - 1))
