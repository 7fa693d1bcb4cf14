"""The guides of a clip's passes, worked out from their causes."""

import numpy as np
import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.training.scenes.camera import Camera
from tdenoise.training.scenes.dice import Array
from tdenoise.training.scenes.tracer.causes import CAUSE_CHANNELS, Causes
from tdenoise.training.scenes.tracer.geometry import FAR

_FASTEST = 2000
"""Pixels a frame."""
_MARGIN = 4


def pass_guides(images: Array, camera: Camera) -> Tensor:
    """From `Film.causes`, the last five of `frame.PASSES`: `[T, 7, H, W]`."""
    causes = Causes(*torch.from_numpy(images).split(CAUSE_CHANNELS, 1))
    frames, _, height, width = images.shape
    poses = camera.poses(frames)
    past_camera = _matrices({name: values[:frames] for name, values in poses.items()}, width, height)
    positions = (
        causes.point,
        ops.reflection_position(causes.point, causes.normal, causes.reflected),
        ops.shadow_position(causes.point, causes.normal, causes.blocker, causes.blocker + causes.to_sun),
    )
    motion, reflection, shadow = (
        ops.motion_from_position(position, *past_camera)[0].clamp(-_FASTEST, _FASTEST) for position in positions
    )
    reflection = ops.spread_motion(reflection, causes.hit_distance < FAR, motion, _MARGIN)
    shadow = ops.spread_motion(shadow, causes.penumbra > 0, motion, _MARGIN)
    focal = torch.from_numpy(poses["focal"][1 : frames + 1]).float().view(-1, 1, 1, 1)
    return torch.cat([causes.roughness, causes.hit_distance, causes.penumbra * focal, reflection, shadow], 1)


def _matrices(poses: dict[str, Array], width: int, height: int) -> tuple[Tensor, Tensor]:
    """World to camera, and camera to clip."""
    axes = np.stack([poses["right"], np.cross(poses["right"], poses["ahead"]), poses["ahead"]], 1)
    view, lens = np.tile(np.eye(4), (2, len(axes), 1, 1))
    view[:, :3] = np.concatenate([axes, -axes @ poses["eye"][..., None]], 2)
    lens[:, 0, 0], lens[:, 1, 1] = 2 * poses["focal"] / width, 2 * poses["focal"] / height
    lens[:, 2:, 2:] = [[1, -1], [1, 0]]
    return torch.from_numpy(view).float(), torch.from_numpy(lens).float()
