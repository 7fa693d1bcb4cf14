"""Temporal anti-aliasing: accumulation and clamping alone."""

from dataclasses import dataclass

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.frame import Frame, History
from tdenoise.models.base import Denoiser, Inputs, Step, zeros
from tdenoise.models.constants import Constant, Constants, Values

HAND_TUNED = {"alpha": Constant(0.08, 0.005, 1), "clamp_k": Constant(2.0, 0.1, 20)}
_RADIUS = 1


class TAA(Denoiser):
    """No guide judges the history, for a jittered edge changes its surface all the time. The clamp alone does."""

    def __init__(self, initial: Values | None = None, pinned: Values | None = None) -> None:
        super().__init__()
        self.config = {"initial": initial, "pinned": pinned}
        self.constants = Constants(HAND_TUNED, initial or {}, pinned or {})
        self.reach = _RADIUS

    def blank(self, color: Tensor) -> dict[str, Tensor]:
        return zeros(color, image=3, length=1, jitter=2)

    def denoise(self, inputs: Inputs, past: History) -> Step:
        c, frame, color = self.constants(), inputs.frame, inputs.color
        jitter = torch.zeros_like(inputs.motion)
        jitter = jitter if frame.jitter is None else jitter + frame.jitter.to(jitter)[..., None, None]
        motion = inputs.motion - jitter + past["jitter"] if inputs.frame.motion is not None else inputs.motion

        sharpness = ops.safe_sharpness(past["image"].detach(), motion.detach())
        old = ops.cubic_warp(past["image"], motion, sharpness)
        alpha = ops.blend_factor(ops.warp(past["length"], motion), c["alpha"])
        pull = ops.clamp_pull(old, *ops.neighbourhood(color, _RADIUS), c["clamp_k"])

        weights = TAAWeights(frame, motion, sharpness, pull, alpha)
        image = weights.blend(old, color)
        return Step(
            image.clone(), History.of(frame, {"image": image, "length": 1 / alpha, "jitter": jitter}, image=1), weights
        )


@dataclass(frozen=True, eq=False)
class TAAWeights:
    frame: Frame
    motion: Tensor
    sharpness: Tensor
    clamp_pull: Tensor
    alpha: Tensor

    def apply(self, signal: Tensor, history: History | None) -> tuple[Tensor, History]:
        past = (history and history.aligned_to(self.frame)) or History(zeros(signal, image=3))
        image = self.blend(ops.cubic_warp(past["image"], self.motion, self.sharpness), signal)
        return image.clone(), History.of(self.frame, {"image": image}, image=1)

    def blend(self, old: Tensor, signal: Tensor) -> Tensor:
        return ops.accumulate(ops.accumulate(old, ops.box_mean(signal, _RADIUS), self.clamp_pull), signal, self.alpha)
