"""Positions and the camera matrices in a header."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from tdenoise.io.container import Part


@dataclass(frozen=True, eq=False)
class Camera:
    """Matrices for column vectors."""

    world_to_camera: np.ndarray
    world_to_screen: np.ndarray
    """x and y in pixels of the screen, with centres at whole numbers."""
    position_to_world: np.ndarray
    """From the space that the position pass is in."""

    @classmethod
    def of(cls, part: Part, position: np.ndarray) -> Self | None:
        """The camera of a part, if it has one that explains `position`.

        Renderers differ in the range and direction of NDC, and in the space of their positions. Since each position
        must fall on its own pixel, both can be measured.
        """
        world_to_camera = _matrix(part, "worldToCamera")
        world_to_ndc = _matrix(part, "worldToNDC", "worldToScreen")
        step = max(position.shape[1:]) // 128 + 1
        rows, columns = (index * step for index in np.nonzero(position[:, ::step, ::step].any(0)))
        if world_to_camera is None or world_to_ndc is None or len(rows) < 16:
            return None
        pixels = np.stack([columns, rows], -1) + part.window()[:2]
        fits = []
        for to_world in (np.eye(4), np.linalg.pinv(world_to_camera)):
            ndc = _transform(world_to_ndc @ to_world, position[:, None, rows, columns])[:2, 0].T
            affine, _ = cv2.estimateAffine2D(np.ascontiguousarray(ndc), pixels.astype(np.float32))
            if affine is not None:
                miss = np.median(np.abs(ndc @ affine[:, :2].T + affine[:, 2] - pixels))
                to_screen = np.vstack([np.insert(affine, 2, 0, axis=1), np.eye(4)[2:]])
                fits.append((miss, cls(world_to_camera, to_screen @ world_to_ndc, to_world)))
        miss, camera = min(fits, key=lambda fit: fit[0], default=(np.inf, None))
        return camera if miss < 2 else None

    def depth(self, position: np.ndarray) -> np.ndarray:
        """`[1, H, W]`: the planar depth of each position."""
        return np.abs(_transform(self.world_to_camera @ self.position_to_world, position)[2:]) * position.any(0)

    def motion(self, position: np.ndarray, before: "Camera") -> np.ndarray:
        """`[2, H, W]`: the motion of positions that stood still since the camera was at `before`."""
        then, now = (_transform(c.world_to_screen @ self.position_to_world, position)[:2] for c in (before, self))
        return np.nan_to_num(then - now) * position.any(0)


def has_camera(part: Part) -> bool:
    """Whether positions can be of any use."""
    return "worldToCamera" in part.attributes


def _matrix(part: Part, *names: str) -> np.ndarray | None:
    for name in names:
        kind, value = part.attributes.get(name, ("", b""))
        if (kind, len(value)) in (("m44f", 64), ("m44d", 128)):
            matrix = np.frombuffer(value, f"<f{len(value) // 16}").reshape(4, 4).T.astype(np.float64)
            return matrix if np.isfinite(matrix).all() else None
    return None


def _transform(matrix: np.ndarray, position: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(cv2.merge(list(position)), matrix).transpose(2, 0, 1)
