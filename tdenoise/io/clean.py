"""Stored values to our conventions. Images are float32 arrays `[C, H, W]`, and are changed in place."""

import cv2
import numpy as np

_FAR = 1e8
"""Depths from here on say that nothing was hit."""
_HALF_MAX = float(np.finfo(np.float16).max)
_HUGE = 1e15
"""Values from here on count as infinite, since sums of their squares are."""
_RINGS = 8
"""How far into a patch of bad pixels its surroundings are spread. Beyond that it is 0."""
_AROUND = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])


def fill_non_finite(image: np.ndarray) -> int:
    """Replace each NaN and infinity by the median of its finite neighbours. Returns how many there were."""
    count = 0
    for plane in image:
        bad = ~(np.abs(plane) < _HUGE)
        count += int(np.count_nonzero(bad))
        for _ in range(_RINGS if bad.any() else 0):
            y, x = np.nonzero(bad & (_neighbours(~bad) > 0))
            rows = (y[:, None] + _AROUND[:, 0]).clip(0, plane.shape[0] - 1)
            columns = (x[:, None] + _AROUND[:, 1]).clip(0, plane.shape[1] - 1)
            ranked = np.sort(np.where(bad[rows, columns], np.inf, plane[rows, columns]))
            plane[y, x] = ranked[np.arange(len(y)), np.isfinite(ranked).sum(1) // 2]
            bad[y, x] = False
            if not bad.any():
                break
        plane[bad] = 0
    return count


def clear_sky(depth: np.ndarray, normal: np.ndarray | None) -> None:
    """Make depth positive, and 0 where nothing was hit. A lone infinity is left: it is a bad pixel, not sky."""
    plane = np.abs(depth[0], out=depth[0])
    sky = (plane >= _FAR) | (plane == _HALF_MAX)
    if (infinite := plane >= _HUGE).any():
        sky &= ~infinite | (_neighbours(sky) >= 3)
    plane[sky] = 0
    if normal is not None:  # a far clipping plane
        farthest = plane == plane.max(where=np.isfinite(plane), initial=0)
        if not normal[:, farthest].any():
            plane[farthest] = 0


def unpack_normals(normal: np.ndarray) -> bool:
    """Remap normals that are stored as 0 to 1, and say whether they were."""
    sample = normal.reshape(3, -1)[:, :: normal[0].size // 10_000 | 1]
    sample = sample[:, sample.any(0)]
    if not sample.size or sample.min() < -0.01:
        return False
    as_stored, remapped = (np.abs(np.linalg.norm(n, axis=0) - 1) < 0.05 for n in (sample, 2 * sample - 1))
    if remapped.sum() <= as_stored.sum():
        return False
    hit = normal.any(0)
    normal *= 2
    normal -= hit
    return True


def _neighbours(mask: np.ndarray) -> np.ndarray:
    """How many of the 3x3 pixels around each are set."""
    return cv2.boxFilter(mask.view(np.uint8), -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
