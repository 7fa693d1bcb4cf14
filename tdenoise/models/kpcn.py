"""The kernel-predicting denoiser: a network chooses alpha and the à-trous kernels for each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.frame import Frame, History
from tdenoise.models.base import Denoiser, Inputs, Step, zeros
from tdenoise.models.predictor import Predictor

ALBEDO_FLOOR = 0.1
LONGEST_HISTORY = 24


class KPCN(Denoiser):
    """`widths` are those of the U-Net's levels, `state` its recurrent channels, and `steps` those of the passes."""

    thresholds: Tensor

    def __init__(
        self, widths: Sequence[int] = (64, 128, 160, 160), state: int = 16, steps: Sequence[int] = (1, 2, 4, 8, 1)
    ) -> None:
        super().__init__()
        self.config = {"widths": list(widths), "state": state, "steps": list(steps)}
        self.state, self.steps, self.reach = state, tuple(steps), 7 * 2 ** len(widths) + sum(steps)
        self.network = Predictor(widths, state, len(steps)).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.register_buffer("thresholds", torch.tensor([0.1, 1.0, 0.15]))

    def blank(self, color: Tensor) -> dict[str, Tensor]:
        buffers = zeros(color, mean=3, image=3, albedo=3, normal=3, color=3, length=1, surface=6)
        return buffers | zeros(color[..., ::2, ::2], state=self.state)

    def denoise(self, inputs: Inputs, past: History) -> Step:
        color, motion, albedo = inputs.color, inputs.motion, inputs.albedo.clamp(0, 1)
        depth_threshold, normal_threshold, cut_threshold = self.thresholds
        taps = inputs.valid_taps(past, depth_threshold, normal_threshold)
        length = ops.warp(past["length"], motion) * inputs.continuity(taps, cut_threshold)
        sharpness = ops.safe_sharpness(past["image"].detach(), motion.detach())
        old = ops.Warped(*ops.cubic_warp_all([past[name] for name in ops.Warped._fields], motion, sharpness))
        old_state = ops.warp(past["state"], motion[..., ::2, ::2] / 2)

        now = color, albedo, inputs.surface, motion, inputs.brightness
        evidence = ops.Evidence(*now, taps.sum(1, keepdim=True), length, old, old_state, past["color"])
        alpha, logits, shares, state = self.network(evidence)

        albedo = ops.accumulate(old.albedo, albedo, alpha)
        weights = KPCNWeights(inputs.frame, motion, sharpness, alpha, albedo, self.steps, logits, shares)
        image, mean = weights.filter(color, old.mean, old.image)
        image, undershoot = ops.clip_ringing(image, color)
        weights = replace(weights, undershoot=undershoot)

        buffers = {"mean": mean, "image": image, "albedo": albedo, "color": color, "state": state}
        buffers["normal"] = ops.accumulate(old.normal, inputs.surface[:, :3], alpha)
        buffers["length"] = (1 / alpha).clamp_max(LONGEST_HISTORY)
        return Step(
            image.clone(), History.of(inputs.frame, buffers | inputs.geometry, mean=1, image=1, color=1), weights
        )


@dataclass(frozen=True, eq=False)
class KPCNWeights:
    frame: Frame
    motion: Tensor
    sharpness: Tensor
    alpha: Tensor
    albedo: Tensor
    steps: tuple[int, ...]
    logits: tuple[Tensor, ...]
    """Folded, as the network gave them."""
    shares: tuple[Tensor, Tensor, Tensor]
    undershoot: Tensor | None = None

    @property
    def kernels(self) -> list[Tensor]:
        """The 3×3 kernels of each pass, and last, those over the previous image: `[B, 9, H, W]` each."""
        logits = (ops.unfold_planes(folded, *self.alpha.shape[-2:]).float() for folded in self.logits)
        return [ops.softmax_kernel(x, step) for x, step in zip(logits, (*self.steps, 1), strict=True)]

    def apply(self, signal: Tensor, history: History | None) -> tuple[Tensor, History]:
        past = (history and history.aligned_to(self.frame)) or History(zeros(signal, mean=3, image=3))
        old_mean, old_image = ops.cubic_warp_all([past["mean"], past["image"]], self.motion, self.sharpness)
        image, mean = self.filter(signal, old_mean, old_image)
        image = image if self.undershoot is None else ops.clip(image, self.undershoot)
        return image.clone(), History.of(self.frame, {"mean": mean, "image": image}, mean=1, image=1)

    def filter(self, signal: Tensor, old_mean: Tensor, old_image: Tensor) -> tuple[Tensor, Tensor]:
        """The result and the moving average, given those of the last frame, already warped."""
        mean = ops.accumulate(old_mean, signal, self.alpha)
        light = ops.demodulate(mean, self.albedo, ALBEDO_FLOOR)
        for logits, step in zip(self.logits, self.steps, strict=False):
            light = ops.predicted_pass(light, logits, step)
        filtered = ops.remodulate(light, self.albedo, ALBEDO_FLOOR)
        previous = ops.predicted_pass(old_image, self.logits[-1], 1)
        return ops.mix(self.shares, (filtered, previous, signal)), mean
