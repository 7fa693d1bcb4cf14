"""Depth and motion for data sets that store world positions `[3, H, W]`, and 4×4 matrices for row vectors."""

import numpy as np

from tdenoise.errors import InputError
from tdenoise.ops.motion import OFF_SCREEN


def depth_and_motion(
    position: np.ndarray, matrix: np.ndarray, past_position: np.ndarray, past_matrix: np.ndarray, hit: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`[1, H, W]` and `[2, H, W]`, both 0 where nothing was `hit`. The camera's jitter is no part of the motion."""
    (now, depth), (then, past_depth) = _project(position, matrix), _project(past_position, past_matrix)
    hit = hit & (depth > 0)
    motion = np.where(past_depth > 0, (then - now) * _pixels_per_unit(now, hit), OFF_SCREEN)
    return np.where(hit, depth, 0)[None].astype(np.float32), np.where(hit, motion, 0).astype(np.float32)


def _project(position: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    clip = np.einsum("ihw,ij->jhw", position, matrix[:3].astype(np.float64)) + matrix[3, :, None, None]
    return clip[:2] / np.where(clip[3] > 0, clip[3], 1), clip[3]


def _pixels_per_unit(ndc: np.ndarray, hit: np.ndarray) -> np.ndarray:
    """A crop does not say how large its frame is, nor a file which way is up. But each position lies on its pixel."""
    slopes = np.zeros((2, 1, 1))
    for axis, pixels in enumerate(np.nonzero(hit)[::-1]):
        if len(np.unique(pixels)) > 4:
            line = np.polyfit(pixels, ndc[axis][hit], 1)
            if np.median(np.abs(np.polyval(line, pixels) - ndc[axis][hit])) >= 2 * abs(line[0]):
                raise InputError("its positions do not fit its camera")
            slopes[axis] = 1 / line[0]
    return slopes
