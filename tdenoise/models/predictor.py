"""The network of `kpcn`: from what is known about each pixel to the weights of its filter."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor, nn

from tdenoise import ops
from tdenoise.models.unet import UNet
from tdenoise.ops.evidence import FEATURES
from tdenoise.ops.features import COARSE_FEATURES
from tdenoise.ops.mixing import SCORES


class Prediction(NamedTuple):
    alpha: Tensor
    logits: tuple[Tensor, ...]
    """Of the 3×3 kernels, folded: one set for each pass, and last, one for the previous image."""
    shares: tuple[Tensor, Tensor, Tensor]
    """The factors of the filtered mean, the previous image and the noisy colour in the result."""
    state: Tensor


class Predictor(nn.Module):
    """A recurrent U-Net at half resolution. Each of its pixels reads, and decides for, a 2×2 block of the frame's."""

    def __init__(self, widths: Sequence[int], state: int, passes: int, decoders: int | None) -> None:
        super().__init__()
        self.levels, self.outputs = len(widths), (state, 4 * sum(SCORES), *[4 * 9] * (passes + 1))
        self.unet = UNet(4 * FEATURES + state, COARSE_FEATURES, sum(self.outputs), widths, decoders)

    def forward(self, evidence: ops.Evidence) -> Prediction:
        features, radiance = ops.describe(evidence)
        output = self.unet(features, ops.coarse_features(radiance, self.levels), shared=self.outputs[0])
        state, scores, *logits = output.split(self.outputs, 1)
        alpha, shares = ops.mixing_weights(evidence.length, scores)
        state, logits = ops.squash(state, alpha.dtype), [x.contiguous() for x in logits]
        return Prediction(alpha, tuple(logits), shares, state)
