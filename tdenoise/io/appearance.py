"""What motion is judged by: a small, smooth copy of a picture's guides and colour."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from tdenoise.io.container import Window
from tdenoise.io.picture import Picture

_SIDE = 1024
"""Larger pictures are reduced to about this."""
_BLUR = 0.8


@dataclass(frozen=True, eq=False)
class Appearance:
    """Images here are `[h, w, C]`, and motion is in these reduced pixels. Points are flat indices."""

    features: np.ndarray
    disparity: np.ndarray
    """`[h, w]`: 1 / depth, in no particular unit. It is 0 for the sky, and where there is no depth."""
    window: Window
    """Of the picture."""

    @classmethod
    def of(cls, picture: Picture) -> Self:
        """The appearance of a picture. It has the same channels whichever guides are missing."""
        factor = -(-max(picture.display[2:] + picture.window[2:]) // _SIDE)
        size = max(picture.window.width // factor, 1), max(picture.window.height // factor, 1)
        small = {
            role: [cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in picture.images[role]]
            for role in picture.images.keys() & {"color", "albedo", "normal", "depth"}
        }
        blank = np.zeros(size[::-1], np.float32)
        depth = small.get("depth", [blank])[0]
        disparity = np.divide(_typical(depth), depth, out=blank.copy(), where=depth > 1e-12)
        features = [
            *(np.sqrt(plane.clip(0, 1)) for plane in small.get("albedo", [blank] * 3)),
            *(plane.clip(-1, 1) / 2 for plane in small.get("normal", [blank] * 3)),
            2 * disparity / (1 + disparity),
            0.08 * _shading(sum(map(np.abs, small["color"]), blank)),  # faint: it is noisy, and shadows move
        ]
        return cls(cv2.GaussianBlur(cv2.merge(features), (0, 0), _BLUR), disparity.clip(0, 10), picture.window)

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the images."""
        return self.features.shape[1], self.features.shape[0]

    @property
    def scale(self) -> np.ndarray:
        """The picture's pixels in one of these, as (x, y)."""
        return np.divide(self.window[2:], self.size, dtype=np.float32)

    @cached_property
    def contrast(self) -> np.ndarray:
        """`[h, w]`: how well motion shows at each pixel."""
        gray = self.gray
        return cv2.magnitude(cv2.Sobel(gray, -1, 1, 0), cv2.Sobel(gray, -1, 0, 1))

    @cached_property
    def gray(self) -> np.ndarray:
        """`[h, w]`: the features in one channel. The weights differ, so that few edges cancel."""
        return self.features @ np.array([0.3, 0.4, 0.3, 0.8, 0.6, 1, 0.5, 1], np.float32)

    def aligned_to(self, other: "Appearance") -> Self:
        """The features in the window of another appearance."""
        if self.window == other.window:
            return self
        ratio = other.scale / self.scale
        shift = np.subtract(other.window[:2], self.window[:2]) / self.scale + (ratio - 1) / 2
        matrix, flags = np.column_stack([np.diag(ratio), shift]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        features = cv2.warpAffine(self.features, matrix, other.size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return replace(other, features=features)  # type: ignore[return-value]

    def reduce(self, motion: np.ndarray) -> np.ndarray:
        """A picture's motion `[2, H, W]` at this size, `[2, h, w]`, and still in the picture's pixels."""
        return np.stack([cv2.resize(plane, self.size, interpolation=cv2.INTER_NEAREST_EXACT) for plane in motion])

    def enlarge(self, motion: np.ndarray) -> np.ndarray:
        """Motion of this size as the picture's, `[2, H, W]`."""
        return np.stack([cv2.resize(motion[..., axis] * self.scale[axis], self.window[2:]) for axis in (0, 1)])

    def telling_points(self, where: np.ndarray, count: int) -> np.ndarray:
        """Up to `count` points within a mask, spread over its more contrasty half."""
        points = np.flatnonzero(where)
        points = points[:: len(points) // (2 * count) + 1]
        contrast = self.contrast.ravel()[points]
        return points[contrast >= np.median(contrast)][:count] if len(points) else points

    def at(self, points: np.ndarray, motion: np.ndarray | tuple[float, float] = (0, 0)) -> np.ndarray:
        """The features `[N, C]` at points that have been moved by `[N, 2]`."""
        y, x = np.divmod(points, self.size[0])
        return self._sample((np.stack([x, y], -1) + motion)[None])[0]

    def warped(self, motion: np.ndarray) -> np.ndarray:
        """The features at every pixel plus its motion."""
        return self._sample(np.indices(motion.shape[:2], np.float32)[::-1].transpose(1, 2, 0) + motion)

    def _sample(self, positions: np.ndarray) -> np.ndarray:
        positions = positions.clip(-1, self.size).astype(np.float32, copy=False)
        return cv2.remap(self.features, positions, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]


@dataclass(frozen=True, eq=False)
class Pair:
    """Two frames in a row, in the same window."""

    now: Appearance
    before: Appearance

    def errors(self, points: np.ndarray, motion: np.ndarray | tuple[float, float] = (0, 0)) -> np.ndarray:
        """`[N]`: how badly a motion brings the frame before onto this one."""
        return np.linalg.norm(self.now.at(points) - self.before.at(points, motion), axis=-1)

    def error_image(self, motion: np.ndarray) -> np.ndarray:
        """`[h, w]`: the square of `errors` at every pixel."""
        difference = self.now.features - self.before.warped(motion)
        return np.einsum("yxc,yxc->yx", difference, difference)


def _shading(level: np.ndarray) -> np.ndarray:
    """Brightness from 0 to 1, at any exposure. Fireflies are compressed before the blur can spread them."""
    level = level / (2 * _typical(cv2.blur(level, (7, 7))))
    return cv2.GaussianBlur(level / (1 + level), (0, 0), 1.5)


def _typical(image: np.ndarray) -> float:
    """The geometric mean of the positive values."""
    sample = image[::4, ::4]
    sample = sample[sample > 0]
    return float(np.exp(np.log(sample).mean())) if sample.size else 1
