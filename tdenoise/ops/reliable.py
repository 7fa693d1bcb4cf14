"""Where shadows, reflections and uncovered background were a frame ago (Zeng et al. 2021).

Positions are `[B, 3, H, W]` in world space. `motion_from_position` turns the results into motion vectors.
"""

import torch
from torch import Tensor

from tdenoise.ops.pixels import TINY, box_mean, pixel_centers
from tdenoise.ops.warping import sample

_GRAZING = 0.02
"""The least cosine at which a shadow is followed along a plane."""


def shadow_position(receiver: Tensor, normal: Tensor, blocker: Tensor, light: Tensor) -> Tensor:
    """Where the shadow that each pixel shows now lay a frame ago.

    All are as they were then: the surface's point and unit normal, the point that blocks its light now, and the
    light. The shadow is followed along the surface's plane. Where it grazed that plane, it stays with the surface.
    """
    ray = blocker - light
    slant = _dot(ray, normal)
    steep = slant.abs() > _GRAZING * ray.norm(dim=1, keepdim=True)
    return torch.where(steep, blocker + ray * _dot(receiver - blocker, normal) / slant.where(steep, 1), receiver)


def reflection_position(mirror: Tensor, normal: Tensor, reflected: Tensor) -> Tensor:
    """Where the thing that each pixel reflects now appeared to be a frame ago: behind a flat mirror.

    All are as they were then: the mirror's point and unit normal, and the point that is reflected in it now.
    """
    return reflected - 2 * normal * _dot(reflected - mirror, normal)


def spread_motion(special: Tensor, known: Tensor, motion: Tensor, radius: int) -> Tensor:
    """`special`, whose departure from `motion` is carried up to `radius` pixels beyond where its cause is `known`.

    A pixel that a shadow or a reflection has just left has nothing to follow, yet it must not fetch what was there.
    """
    share = box_mean(known.to(motion), radius)
    nearby = box_mean((special - motion) * known, radius) / (share + TINY)
    return torch.where(known | (share == 0), special, motion + nearby)


def disocclusion_motion(motion: Tensor, past_forward_motion: Tensor, confidence: Tensor) -> Tensor:
    """`motion`, but where background has just been uncovered, that of the thing which hid it.

    It leads to background that lay as far from that thing's edge a frame ago. `confidence` is the sum of `valid_taps`.
    """
    occluder = -sample(past_forward_motion, pixel_centers(motion) + motion, padding="border")
    return torch.where(confidence < 0.5, occluder, motion)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(1, keepdim=True)
