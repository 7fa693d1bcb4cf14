"""The kernel-predicting denoiser: a network chooses alpha and the à-trous kernels for each pixel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.frame import Frame, History
from tdenoise.models.base import Inputs, Step, zeros
from tdenoise.models.predictor import Predictor
from tdenoise.models.recurrent import Recurrent

ALBEDO_FLOOR = 0.1


class KPCN(Recurrent):
    """`steps` are those of the passes, and `decoders` is as in `UNet`."""

    def __init__(
        self,
        widths: Sequence[int] = (64, 128, 160, 160),
        state: int = 16,
        steps: Sequence[int] = (1, 2, 4, 8, 1),
        decoders: int | None = None,
    ) -> None:
        super().__init__(widths, state)
        self.config["steps"], self.steps, self.reach = list(steps), tuple(steps), self.reach + sum(steps)
        self.config["decoders"] = decoders
        self.network = Predictor(widths, state, len(steps), decoders).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def denoise(self, inputs: Inputs, past: History) -> Step:
        evidence, sharpness = self.recall(inputs, past)
        alpha, logits, shares, state = self.network(evidence)

        old = evidence.old
        albedo = ops.accumulate(old.albedo, evidence.albedo, alpha)
        weights = KPCNWeights(inputs.frame, inputs.motion, sharpness, alpha, albedo, self.steps, logits, shares)
        image, mean = weights.filter(inputs.color, old.mean, old.image)
        image, undershoot = ops.clip_ringing(image, inputs.color)

        history = self.remember(inputs, old, alpha, mean=mean, image=image, albedo=albedo, state=state)
        return Step(image.clone(), history, replace(weights, undershoot=undershoot))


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
