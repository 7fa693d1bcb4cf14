"""What a network is told about each pixel: only ratios of radiance and depth, so that units do not matter."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from tdenoise.kernels import fused
from tdenoise.ops.features import compress, fold

FEATURES = 28


class Warped(NamedTuple):
    """The last result, and the moving averages of colour, albedo and normal."""

    image: Tensor
    mean: Tensor
    albedo: Tensor
    normal: Tensor


class Evidence(NamedTuple):
    """This frame, and its history as warped onto it."""

    color: Tensor
    albedo: Tensor
    surface: Tensor
    motion: Tensor
    brightness: Tensor
    confidence: Tensor
    """How well the history's geometry matches, from 0 to 1."""
    length: Tensor
    old: Warped
    old_state: Tensor
    unwarped_color: Tensor
    """The last frame's noisy colour, in place. Noise that repeats it comes from a fixed seed."""


@fused("evidence", backward=True)
def describe(evidence: Evidence) -> tuple[Tensor, Tensor]:
    """A network's input at half resolution, in its precision, and the radiance for `coarse_features`.

    The input holds the `FEATURES` of each pixel of a 2×2 block in turn, and then the state.
    """
    seen = evidence.length.clamp_max(1)
    old_state = evidence.old_state * seen[..., ::2, ::2]
    radiance = _radiance(evidence, seen)
    features = fold(_features(evidence, radiance, seen))
    channels_last = [x.permute(0, 2, 3, 1) for x in (features, old_state.to(features.dtype))]
    return torch.cat(channels_last, -1).permute(0, 3, 1, 2), radiance


def _radiance(e: Evidence, seen: Tensor) -> Tensor:
    """The noisy colour, the previous image and the moving average, in units of the brightness."""
    old = [torch.lerp(e.color, image, seen) for image in (e.old.image, e.old.mean)]
    return torch.cat([e.color, *old], 1) / e.brightness


def _features(e: Evidence, radiance: Tensor, seen: Tensor) -> Tensor:
    color, old_image, old_mean = compress(radiance).split(3, 1)
    albedo, old_albedo = ((a.clamp(0, 1) + 0.05).log() / 1.5 + 0.8 for a in (e.albedo, e.old.albedo))
    normal, disparity = e.surface[:, :3].clamp(-1, 1), e.surface[:, 3:4]
    beside = F.pad(disparity, (0, 1, 0, 1), "replicate")
    beside = torch.cat([beside[..., :-1, 1:], beside[..., 1:, :-1]], 1)
    fraction = e.motion - e.motion.floor()
    repeated = (compress(e.unwarped_color / e.brightness) - color).abs().mean(1, keepdim=True)
    about_history = [
        1.5 * (old_image - color),
        3 * (old_mean - old_image),
        3 * (old_albedo - albedo),
        2 * (e.old.normal - normal).clamp(-2, 2),
        2 * e.confidence - 1,
        (1 + e.length).log() / 2,
        3 * (fraction * (1 - fraction)).sum(1, keepdim=True),
        (1 + e.motion.abs().sum(1, keepdim=True).clamp_max(100)).log() / 2,
        1 - (4 * repeated).tanh(),
    ]
    depth_steps = (20 * (beside - disparity) / (beside + disparity + 1e-12)).tanh()
    return torch.cat([color - 2, albedo, normal, depth_steps, *(x * seen for x in about_history)], 1)
