"""Motion vectors for renderers that give positions or depths, and camera matrices.

Matrices are `[B, 4, 4]` and act on column vectors. NDC x runs right and y up, both from -1 to 1. Positions are
`[B, 3, H, W]`. A `jitter` is the `[B, 2]` offset of the samples from the pixel centres, in pixels, y down, for
matrices that do not include it.
"""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise.ops.pixels import TINY, pixel_centers

OFF_SCREEN = 1e6
"""The motion of a point that was behind the camera."""


def position_from_depth(
    depth: Tensor, world_to_camera: Tensor, camera_to_clip: Tensor, jitter: Tensor | None = None
) -> Tensor:
    """World positions from planar depth, for any perspective or orthographic camera, looking along +z or -z."""
    # NDC depths 0.25 and 0.75 lie in front of the camera in either range, reversed or not.
    a, b = (position_from_z_buffer(torch.full_like(depth, z), camera_to_clip, jitter=jitter) for z in (0.25, 0.75))
    seen = torch.lerp(a, b, (depth - a[:, 2:].abs()) / (b[:, 2:].abs() - a[:, 2:].abs()))
    return _transform(_inverse(world_to_camera), seen)[:, :3]


def position_from_z_buffer(
    z: Tensor, world_to_clip: Tensor, ndc_range: Literal["0..1", "-1..1"] = "0..1", jitter: Tensor | None = None
) -> Tensor:
    """World positions from a depth buffer of 0 to 1. Reverse Z needs no option: it is in the matrix."""
    height, width = z.shape[-2:]
    x, y = _samples(z, jitter).split(1, 1)
    ndc = torch.broadcast_tensors(2 * x / width - 1, 1 - 2 * y / height, z if ndc_range == "0..1" else 2 * z - 1)
    position = _transform(_inverse(world_to_clip), torch.cat(ndc, 1))
    return position[:, :3] / position[:, 3:]


def move_rigidly(position: Tensor, object_id: Tensor, object_to_world: Tensor, past_object_to_world: Tensor) -> Tensor:
    """Where each point was a frame ago. The transforms are `[B, N, 4, 4]`; ids outside 0 to N-1 stand still."""
    count = object_to_world.shape[1]
    ids = object_id[:, 0].long()
    back = (past_object_to_world[..., None] * _inverse(object_to_world)[..., None, :, :]).sum(-2)
    each = back[torch.arange(len(ids), device=ids.device)[:, None, None], ids.clamp(0, count - 1)]
    moved = (each[..., :3, :].permute(0, 3, 4, 1, 2) * _homogeneous(position)[:, None]).sum(2)
    return torch.where(((ids >= 0) & (ids < count))[:, None], moved, position)


def motion_from_position(
    past_position: Tensor,
    past_world_to_camera: Tensor,
    past_camera_to_clip: Tensor,
    past_jitter: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The motion, and the planar depth a frame ago, of points that were at `past_position` then.

    A point that was behind the camera gets a motion that leads off screen.
    """
    height, width = past_position.shape[-2:]
    seen = _transform(past_world_to_camera, past_position)[:, :3]
    x, y, _, w = _transform(past_camera_to_clip, seen).split(1, 1)
    in_front = w > TINY
    w = torch.where(in_front, w, 1)
    pixel = torch.cat([(1 + x / w) * (width / 2), (1 - y / w) * (height / 2)], 1)
    return torch.where(in_front, pixel - _samples(x, past_jitter), OFF_SCREEN), seen[:, 2:].abs()


def _samples(image: Tensor, jitter: Tensor | None) -> Tensor:
    return pixel_centers(image) + (0 if jitter is None else jitter[..., None, None])


def _homogeneous(position: Tensor) -> Tensor:
    return F.pad(position, (0, 0, 0, 0, 0, 1), value=1)


def _transform(matrix: Tensor, position: Tensor) -> Tensor:
    # Not a matrix product, which autocast and TF32 would round to a pixel or worse.
    return (matrix[..., None, None] * _homogeneous(position)[:, None]).sum(2)


def _inverse(matrix: Tensor) -> Tensor:
    # By cofactors: a solver would wait for the GPU, which a CUDA graph forbids.
    rows = matrix.double().unbind(-2)
    cofactors = []
    for i in range(4):
        others = torch.stack(rows[:i] + rows[i + 1 :], -2)
        for j in range(4):
            a, b, c = torch.cat([others[..., :j], others[..., j + 1 :]], -1).unbind(-2)
            cofactors.append((-1) ** (i + j) * (a * torch.linalg.cross(b, c)).sum(-1))
    adjugate = torch.stack(cofactors, -1).unflatten(-1, (4, 4)).mT
    return (adjugate / (rows[0] * adjugate[..., 0]).sum(-1)[..., None, None]).to(matrix.dtype)
