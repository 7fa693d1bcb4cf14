"""Sample points: white noise, or shuffled and Owen-scrambled Sobol (Burley 2020).

Blue noise comes from giving each pixel its own stretch of one sequence, in Morton order (Ahmed and Wonka 2020).
"""

from functools import cache
from types import SimpleNamespace

import drjit as dr
import mitsuba as mi
import numpy as np

from tdenoise.training.scenes.dice import Array
from tdenoise.training.scenes.tracer.arrays import Traced, upload

# For Sobol's dimensions 2 to 4: the lags of each primitive polynomial's terms, and the first direction numbers.
_POLYNOMIALS = (((1,), [1]), ((1, 2), [1, 3]), ((2, 3), [1, 3, 1]))


class Sampler:
    """The points of one pixel in one image."""

    def __init__(self, habits: SimpleNamespace, seed: Traced, x: Traced, y: Traced) -> None:
        pixel = _spread(x) | _spread(y) << 1
        shared = habits.sobol & habits.blue_noise
        self._table = upload(_sobol_bytes())
        self._sobol = habits.sobol
        self._seed = mix(seed, dr.select(shared, 0, pixel))
        self._first = dr.select(shared, pixel * habits.spp, 0)

    def draw(self, sample: Traced, dimension: Traced) -> list[Traced]:
        """Four numbers in [0, 1). Each `dimension` is an independent sequence."""
        seed = mix(self._seed, dimension + dr.select(self._sobol, 0, sample << 8))
        index = _permute(dr.brev(self._first + sample), seed)
        point = mi.Vector4u(0)
        for byte in range(4):
            point ^= dr.gather(mi.Vector4u, self._table, (index >> 8 * byte & 255) + 256 * byte)
        return [mi.Float(dr.brev(_permute(point[k], mix(seed, k))) >> 8) * 2.0**-24 for k in range(4)]


def mix(seed: Traced, value: Traced) -> Traced:
    """A hash of two integers."""
    x = seed ^ (mi.UInt32(value) + 1) * 0x9E3779B9
    x = (x ^ x >> 16) * 0x85EBCA6B
    x = (x ^ x >> 13) * 0xC2B2AE35
    return x ^ x >> 16


def _permute(x: Traced, seed: Traced) -> Traced:
    """A random permutation in which a bit depends only on lower ones: an Owen scramble, with the bits reversed."""
    x = (x ^ x * 0x3D20ADEA) + seed
    x = x * (seed >> 16 | 1)
    x = x ^ x * 0x05526C56
    return x ^ x * 0x53A22864


def _spread(x: Traced) -> Traced:
    """The low 16 bits, with a zero between each."""
    for shift, mask in ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
        x = (x | x << shift) & mask
    return x


@cache
def _sobol_bytes() -> Array:
    """What each byte of an index adds to each of four dimensions, `[4, 256, 4]`, all bits reversed."""
    numbers = [[1] * 32]
    for lags, first in _POLYNOMIALS:
        m = list(first)
        while len(m) < 32:
            m.append(int(np.bitwise_xor.reduce([m[-len(first)], *(m[-lag] << lag for lag in lags)])))
        numbers.append(m)
    directions = np.array([[int(f"{m[k]:0{k + 1}b}"[::-1], 2) for m in numbers] for k in reversed(range(32))])
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    return np.bitwise_xor.reduce(bits[..., None] * directions.reshape(4, 1, 8, 4), axis=2)
