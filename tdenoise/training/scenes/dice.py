"""Random draws."""

import colorsys
from collections.abc import Mapping
from typing import Any

import numpy as np

Array = np.typing.NDArray[Any]
Vector = Array | tuple[float, ...]
TAU = 2 * np.pi


class Dice(np.random.Generator):
    """A NumPy generator with the draws that scenes are made of."""

    def __init__(self, *seeds: int) -> None:
        super().__init__(np.random.PCG64(seeds))

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def log(self, low: float, high: float, size: Any = None) -> Any:
        """Numbers whose logarithms are uniform."""
        return np.exp(self.uniform(np.log(low), np.log(high), size))

    def count(self, low: int, high: int) -> int:
        """A whole number, both ends included."""
        return int(self.integers(low, high + 1))

    def pick[T](self, *options: T) -> T:
        return options[self.integers(len(options))]

    def weighted[T](self, weights: Mapping[T, float]) -> T:
        odds = np.array(list(weights.values()), float)
        return list(weights)[self.choice(len(odds), p=odds / odds.sum())]

    def direction(self, flatten: float = 1.0) -> Array:
        """A unit vector. A small `flatten` keeps it near the horizontal."""
        return unit(self.normal(size=3) * (1, 1, flatten))

    def color(self, hue: Vector = (0, 1), saturation: Vector = (0, 0.95), value: Vector = (0.03, 0.9)) -> Array:
        """Linear RGB within these ranges."""
        return np.array(colorsys.hsv_to_rgb(self.uniform(*hue) % 1, self.uniform(*saturation), self.uniform(*value)))


def unit(vectors: Array) -> Array:
    """The vectors along the last axis, with length 1."""
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-20)
