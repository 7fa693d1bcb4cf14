"""What the networks share: the history that they keep, and the evidence that they are shown."""

from collections.abc import Sequence

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.frame import History
from tdenoise.models.base import Denoiser, Inputs, zeros

LONGEST_HISTORY = 24


class Recurrent(Denoiser):
    """`widths` are those of a U-Net's levels, and `state` is the number of its recurrent channels."""

    thresholds: Tensor

    def __init__(self, widths: Sequence[int], state: int) -> None:
        super().__init__()
        self.config = {"widths": list(widths), "state": state}
        self.state, self.reach = state, 7 * 2 ** len(widths)
        self.register_buffer("thresholds", torch.tensor([0.1, 1.0, 0.15]))

    def blank(self, color: Tensor) -> dict[str, Tensor]:
        buffers = zeros(color, mean=3, image=3, albedo=3, normal=3, color=3, length=1, surface=6)
        return buffers | zeros(color[..., ::2, ::2], state=self.state)

    def recall(self, inputs: Inputs, past: History) -> tuple[ops.Evidence, Tensor]:
        """The frame beside its reprojected history, and the sharpness with which that was warped."""
        motion, (depth_threshold, normal_threshold, cut_threshold) = inputs.motion, self.thresholds
        taps = inputs.valid_taps(past, depth_threshold, normal_threshold)
        length = ops.warp(past["length"], motion) * inputs.continuity(taps, cut_threshold)
        sharpness = ops.safe_sharpness(past["image"].detach(), motion.detach())
        old = ops.Warped(*ops.cubic_warp_all([past[name] for name in ops.Warped._fields], motion, sharpness))
        old_state = ops.warp(past["state"], motion[..., ::2, ::2] / 2)
        now = inputs.color, inputs.albedo.clamp(0, 1), inputs.surface, motion, inputs.brightness
        return ops.Evidence(*now, taps.sum(1, keepdim=True), length, old, old_state, past["color"]), sharpness

    def remember(self, inputs: Inputs, old: ops.Warped, alpha: Tensor, **buffers: Tensor) -> History:
        """The next history, given its `mean`, `image`, `albedo` and `state`."""
        buffers["color"], buffers["normal"] = inputs.color, ops.accumulate(old.normal, inputs.surface[:, :3], alpha)
        buffers["length"] = alpha.reciprocal().clamp_max(LONGEST_HISTORY)
        return History.of(inputs.frame, buffers | inputs.geometry, mean=1, image=1, color=1)
