"""Joining what `kpcn` made of a frame from its past with what it made of it from its future."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, cast

import torch
from torch import Tensor, nn

from tdenoise import ops
from tdenoise.frame import History
from tdenoise.models.base import Inputs
from tdenoise.models.kpcn import ALBEDO_FLOOR
from tdenoise.models.unet import UNet
from tdenoise.ops.features import COARSE_FEATURES, bounded_exp, coarse_features, compress, fold
from tdenoise.ops.pixels import TINY

FEATURES = 24
SCORES = (1, 1, 1, 3)
_RADIUS = 6
"""Of the window in which each side is compared with the noisy frame."""


class Estimate(NamedTuple):
    """What one direction made of a signal: the result, and the moving average. Both include the frame itself."""

    image: Tensor
    mean: Tensor

    @classmethod
    def of(cls, history: History) -> Self:
        return cls(history["image"], history["mean"])


class Side(NamedTuple):
    """One direction's `Estimate` of the colour, the average of the albedo, and the number of frames in both."""

    image: Tensor
    mean: Tensor
    albedo: Tensor
    length: Tensor

    @classmethod
    def of(cls, history: History) -> Self:
        return cls(*(history[name] for name in cls._fields))


SIDE_CHANNELS = (3, 3, 3, 1)


class Merge(nn.Module):
    """Blends the two sides by `prior_odds`. With `widths`, a U-Net corrects those, and filters the blend once more.

    It has no history, and reads nothing of the model but its results, so one merge serves every `KPCN`.
    """

    def __init__(self, widths: Sequence[int] = (), steps: Sequence[int] = (1, 2, 4)) -> None:
        super().__init__()
        self.config = {"widths": list(widths), "steps": list(steps)}
        self.steps, self.levels, self.outputs = tuple(steps), len(widths), (*SCORES, *[9] * len(steps))
        self.reach = _RADIUS + (7 * 2 ** len(widths) + sum(steps) if widths else 0)
        self.network = UNet(4 * FEATURES, COARSE_FEATURES, 4 * sum(self.outputs), widths) if widths else None
        if self.network is not None:
            # Kernels start as good as absent. Were they a blur, training would shut them off before they could learn.
            cast(Tensor, self.network.head.bias).detach().view(4, -1)[:, sum(SCORES) + 4 :: 9] = 5
        self.to(memory_format=torch.channels_last)

    def forward(self, inputs: Inputs, past: Side, future: Side) -> tuple[Tensor, "MergeWeights"]:
        """The image, and the weights that made it."""
        color, odds = inputs.color, prior_odds(inputs.color, past, future)
        lengths = past.length, future.length
        albedo = _pooled(inputs.albedo.clamp(0, 1), past.albedo, future.albedo, lengths)
        weights = MergeWeights(odds.sigmoid(), lengths, albedo)
        if self.network is None:
            return weights.apply(color, past, future), weights

        radiance = torch.cat([color, past.image, future.image], 1) / inputs.brightness
        output = self.network(fold(_features(inputs, past, future, weights)), coarse_features(radiance, self.levels))
        scores, *logits = output.split([4 * sum(SCORES), *[4 * 9] * len(self.steps)], 1)
        shift, raw, share, gain = ops.unfold_planes(scores, *color.shape[-2:]).to(color.dtype).split(SCORES, 1)

        passes = tuple(zip(logits, self.steps, strict=True))
        touch = Retouch((raw - 2).sigmoid(), passes, share.sigmoid(), bounded_exp(gain / 4, 1))
        weights = replace(weights, past_share=(odds + shift).sigmoid(), retouch=touch)
        image = weights.apply(color, past, future)
        # Ringing in the means must not make light negative where neither side is.
        weights = replace(weights, undershoot=(image < 0) & (torch.minimum(past.image, future.image) >= 0))
        return weights.clip(image), weights


def prior_odds(color: Tensor, past: Side, future: Side) -> Tensor:
    """The log odds for the past: it has more frames, or the future is further from the light that this frame shows."""
    now, before, after = (ops.box_mean(x.mean(1, keepdim=True), _RADIUS) for x in (color, past.image, future.image))
    level = now.abs() + (before.abs() + after.abs()) / 2 + TINY
    misfit = ((after - now) / level).square() - ((before - now) / level).square()
    return 1.5 * (past.length / future.length).log() + 8 * misfit


class Retouch(NamedTuple):
    """A last filter: passes over a mix of the blend and the two-sided mean."""

    mean_share: Tensor
    passes: tuple[tuple[Tensor, int], ...]
    """The folded logits and the step of each."""
    share: Tensor
    """Of the passes' result, against the blend."""
    gain: Tensor


@dataclass(frozen=True, eq=False)
class MergeWeights:
    past_share: Tensor
    lengths: tuple[Tensor, Tensor]
    albedo: Tensor
    retouch: Retouch | None = None
    undershoot: Tensor | None = None

    def apply(self, signal: Tensor, past: Estimate | Side, future: Estimate | Side) -> Tensor:
        """Merge any `[B, 3, H, W]` signal, given both estimates of it. Linear in all three."""
        blend = torch.lerp(future.image, past.image, self.past_share)
        if self.retouch is None:
            return blend
        mix = torch.lerp(blend, _pooled(signal, past.mean, future.mean, self.lengths), self.retouch.mean_share)
        light = ops.demodulate(mix, self.albedo, ALBEDO_FLOOR)
        for logits, step in self.retouch.passes:
            light = ops.predicted_pass(light, logits, step)
        filtered = ops.remodulate(light, self.albedo, ALBEDO_FLOOR)
        return self.clip(torch.lerp(blend, filtered, self.retouch.share) * self.retouch.gain)

    def clip(self, image: Tensor) -> Tensor:
        return image if self.undershoot is None else image.masked_fill(self.undershoot, 0)


def _pooled(now: Tensor, past_mean: Tensor, future_mean: Tensor, lengths: tuple[Tensor, Tensor]) -> Tensor:
    """The mean over the frames of both sides. Each holds this frame, which must count only once."""
    before, after = lengths
    return (before * past_mean + after * future_mean - now) / (before + after - 1)


def _features(inputs: Inputs, past: Side, future: Side, prior: MergeWeights) -> Tensor:
    color = inputs.color
    joined = prior.apply(color, past, future), _pooled(color, past.mean, future.mean, prior.lengths)
    images = *joined, color, past.image, future.image, past.mean, future.mean
    blend, mean, noisy, before, after, mean_before, mean_after = (compress(x / inputs.brightness) for x in images)
    return torch.cat(
        [
            blend - 2,
            6 * (before - after),
            3 * (mean - blend),
            1.5 * (noisy - blend),
            2 * (mean_before - mean_after),
            (prior.albedo.clamp(0, 1) + 0.05).log() / 1.5 + 0.8,
            inputs.surface[:, :3].clamp(-1, 1),
            past.length.log() / 2,
            future.length.log() / 2,
            2 * prior.past_share - 1,
        ],
        1,
    )
