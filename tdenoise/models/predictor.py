"""The network of `kpcn`: from what is known about each pixel to the weights of its filter."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tdenoise.models.features import COARSE_FEATURES, bounded_exp, coarse_features, compress, fold, unfold
from tdenoise.models.unet import UNet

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


class Prediction(NamedTuple):
    alpha: Tensor
    logits: tuple[Tensor, ...]
    """Of the 3×3 kernels: one set for each pass, and last, one for the previous image."""
    shares: tuple[Tensor, Tensor, Tensor]
    """The factors of the filtered mean, the previous image and the noisy colour in the result."""
    state: Tensor


class Predictor(nn.Module):
    """A recurrent U-Net at half resolution. It sees only ratios of radiance and depth, so units do not matter."""

    def __init__(self, widths: Sequence[int], state: int, passes: int) -> None:
        super().__init__()
        self.levels, self.outputs = len(widths), (1, 3, 3, 1, *[9] * (passes + 1))
        self.unet = UNet(4 * FEATURES + state, COARSE_FEATURES, 4 * sum(self.outputs) + state, widths)

    def forward(self, evidence: Evidence) -> Prediction:
        height, width = evidence.color.shape[-2:]
        seen = evidence.length.clamp_max(1)
        old_state = evidence.old_state * seen[..., ::2, ::2]
        radiance = _radiance(evidence, seen)
        features = torch.cat([fold(_features(evidence, radiance, seen)), old_state.permute(0, 2, 3, 1)], -1)
        output = self.unet(features.permute(0, 3, 1, 2), coarse_features(radiance, self.levels))
        output = output.permute(0, 2, 3, 1)

        state, output = output[..., : old_state.shape[1]], output[..., old_state.shape[1] :]
        keep, mix, gain, old_gain, *logits = (
            x.contiguous() for x in unfold(output, height, width).split(self.outputs, 1)
        )
        keep, mix, gain, old_gain, state = (x.to(seen.dtype) for x in (keep, mix, gain, old_gain, state))
        filtered, previous, noisy = bounded_exp(mix, 12).split(1, 1)
        previous, noisy = previous * seen, noisy / 50
        total = filtered + previous + noisy
        shares = filtered / total * bounded_exp(gain, 3), previous / total * bounded_exp(old_gain, 2), noisy / total
        alpha = 1 / (1 + evidence.length * (keep + 2).sigmoid())
        return Prediction(alpha, tuple(logits), shares, state.tanh().permute(0, 3, 1, 2).contiguous())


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
