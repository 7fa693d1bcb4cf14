"""The network of `kpcn`: from what is known about each pixel to the weights of its filter."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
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

    def __init__(self, widths: Sequence[int], state: int, passes: int) -> None:
        super().__init__()
        self.levels, self.outputs = len(widths), (state, 4 * sum(SCORES), *[4 * 9] * (passes + 1))
        self.unet = UNet(4 * FEATURES + state, COARSE_FEATURES, sum(self.outputs), widths)

    def forward(self, evidence: ops.Evidence) -> Prediction:
        features, radiance = ops.describe(evidence)
        hidden = self.unet.body(features, ops.coarse_features(radiance, self.levels))
        del features, radiance
        weight, bias = self._by_plane(self.unet.head.weight), self._by_plane(cast(Tensor, self.unet.head.bias))
        state, scores, *logits = ops.convolve(hidden, weight, bias, planar=True).split(self.outputs, 1)
        alpha, shares = ops.mixing_weights(evidence.length, scores)
        return Prediction(alpha, tuple(logits), shares, state.to(alpha.dtype).tanh())

    def _by_plane(self, rows: Tensor) -> Tensor:
        """The head's rows, which follow the state pixel by pixel, in the order that `ops.unfold_planes` takes."""
        state, pixels = rows[: self.outputs[0]], rows[self.outputs[0] :]
        return torch.cat([state, pixels.unflatten(0, (4, -1)).transpose(0, 1).flatten(0, 1)])
