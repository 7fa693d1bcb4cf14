"""Positions and the camera matrices in a header."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Self

import cv2
import numpy as np

from tdenoise.io.container import Part, Window

_TOLERANCE = 4
"""In pixels. Positions are averaged over a pixel's filter, and may be halves."""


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
        pixels = np.stack([columns, rows]) + np.reshape(part.window()[:2], (2, 1))
        sample = position[:, None, rows, columns]
        cameras = [
            cls(world_to_camera, ndc_to_screen @ world_to_ndc, position_to_world)
            for position_to_world in (np.eye(4), np.linalg.pinv(world_to_camera))
            for ndc_to_screen in _screens(part.window("displayWindow"))
        ]
        misses = [np.median(np.abs(camera.project(sample, camera)[:, 0] - pixels).sum(0)) for camera in cameras]
        return cameras[np.argmin(misses)] if min(misses) < _TOLERANCE else None

    def project(self, position: np.ndarray, seen_by: "Camera") -> np.ndarray:
        """`[2, H, W]`: where this camera's positions fall on the screen of another."""
        return _transform(seen_by.world_to_screen @ self.position_to_world, position)[:2]

    def depth(self, position: np.ndarray) -> np.ndarray:
        """`[1, H, W]`: the planar depth of each position."""
        return np.abs(_transform(self.world_to_camera @ self.position_to_world, position)[2:]) * position.any(0)

    def motion(self, position: np.ndarray, before: "Camera") -> np.ndarray:
        """`[2, H, W]`: the motion of positions that stood still since the camera was at `before`."""
        return np.nan_to_num(self.project(position, before) - self.project(position, self)) * position.any(0)


def has_camera(part: Part) -> bool:
    """Whether positions can be of any use."""
    return "worldToCamera" in part.attributes


def _screens(display: Window) -> Iterator[np.ndarray]:
    """From NDC to pixels: for NDC that start at 0 or at -1, with y down or up."""
    for start, y_up in product((0, -1), (False, True)):
        x, y = display.width / (1 - start), display.height / (1 - start) * (-1 if y_up else 1)
        left, top = display.left - 0.5 - start * x, display.top - 0.5 - (1 if y_up else start) * y
        yield np.array([[x, 0, 0, left], [0, y, 0, top], [0, 0, 1, 0], [0, 0, 0, 1]])


def _matrix(part: Part, *names: str) -> np.ndarray | None:
    for name in names:
        kind, value = part.attributes.get(name, ("", b""))
        if (kind, len(value)) in (("m44f", 64), ("m44d", 128)):
            matrix = np.frombuffer(value, f"<f{len(value) // 16}").reshape(4, 4).T.astype(np.float64)
            return matrix if np.isfinite(matrix).all() else None
    return None


def _transform(matrix: np.ndarray, position: np.ndarray) -> np.ndarray:
    return cv2.perspectiveTransform(cv2.merge(list(position)), matrix).transpose(2, 0, 1)
