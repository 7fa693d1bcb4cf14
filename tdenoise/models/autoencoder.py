"""A recurrent network that predicts the colour itself (Chaitanya et al. 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from tdenoise import ops
from tdenoise.errors import InputError
from tdenoise.frame import History
from tdenoise.models.base import Inputs, Step
from tdenoise.models.recurrent import Recurrent
from tdenoise.models.unet import UNet
from tdenoise.ops.evidence import FEATURES
from tdenoise.ops.features import COARSE_FEATURES

ALPHA = 0.1


class Autoencoder(Recurrent):
    """It sees what `KPCN` sees, and corrects the logarithm of a plain moving average."""

    def __init__(self, widths: Sequence[int] = (64, 96, 128, 160), state: int = 16) -> None:
        super().__init__(widths, state)
        self.network = _Network(widths, state).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def denoise(self, inputs: Inputs, past: History) -> Step:
        evidence, _ = self.recall(inputs, past)
        correction, state = self.network(evidence)

        old, alpha = evidence.old, ops.blend_factor(evidence.length * evidence.confidence, ALPHA)
        mean, albedo = ops.accumulate(old.mean, inputs.color, alpha), ops.accumulate(old.albedo, evidence.albedo, alpha)
        start = ops.accumulate(old.image, ops.box_mean(inputs.color, 1), alpha)
        image = ops.expand(ops.compress(start / inputs.brightness) + correction) * inputs.brightness
        history = self.remember(inputs, old, alpha, mean=mean, image=image, albedo=albedo, state=state)
        return Step(image.clone(), history, NoWeights(albedo))


class _Network(nn.Module):
    def __init__(self, widths: Sequence[int], state: int) -> None:
        super().__init__()
        self.levels, self.state = len(widths), state
        self.unet = UNet(4 * FEATURES + state, COARSE_FEATURES, state + 4 * 3, widths)

    def forward(self, evidence: ops.Evidence) -> tuple[Tensor, Tensor]:
        features, radiance = ops.describe(evidence)
        output = self.unet(features, ops.coarse_features(radiance, self.levels), shared=self.state)
        correction = ops.unfold_planes(output[:, self.state :], *radiance.shape[-2:]).to(radiance.dtype)
        return correction, ops.squash(output[:, : self.state], radiance.dtype)


@dataclass(frozen=True, eq=False)
class NoWeights:
    albedo: Tensor

    def apply(self, signal: Tensor, history: History | None) -> tuple[Tensor, History]:
        raise InputError("an autoencoder predicts the colour itself, so it has no filter for passes or alpha to share")
