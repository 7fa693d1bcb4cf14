"""Light passes and alpha, filtered with the weights that were chosen for the beauty."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils import _pytree as pytree

from tdenoise.frame import Frame, History
from tdenoise.models import Denoiser, Step
from tdenoise.models.base import Inputs

_ALPHA_RADIUS = 1
"""Filtered alpha stays between the least and the greatest of the noisy values this near."""


@dataclass(frozen=True, eq=False)
class LayeredFrame(Frame):
    """A frame with more to filter than its colour."""

    passes: Tensor | None = None
    """Shares of the radiance, three channels each."""
    alpha: Tensor | None = None
    future: Tensor | None = None
    """What a backward run made of this frame."""

    @classmethod
    def of(cls, frame: Frame, **images: Any) -> Self:
        """The frame, with these fields too."""
        return cls(**vars(frame) | images)

    @property
    def layers(self) -> list[Tensor]:
        """What is filtered, in the order of the result's channels."""
        return [image for image in (self.color, self.passes, self.alpha) if image is not None]

    @property
    def signal_count(self) -> int:
        """How many `signals` there are."""
        return (0 if self.passes is None else self.passes.shape[1] // 3) + 2 * (self.alpha is not None)

    def signals[W: Any](self, weights: W) -> list[tuple[Tensor, W]]:
        """Each RGB image that is filtered beside the colour, with the form of the colour's `weights` that suits it.

        Alpha is not light, so it is not demodulated. Its complement is filtered too: any gain cancels in their ratio.
        """
        signals = [] if self.passes is None else [(image.contiguous(), weights) for image in self.passes.split(3, 1)]
        if self.alpha is not None:
            plain = replace(weights, albedo=torch.ones_like(weights.albedo))
            signals += [(image.repeat(1, 3, 1, 1), plain) for image in (self.alpha, 1 - self.alpha)]
        return signals

    def assemble(self, images: Sequence[Tensor]) -> Tensor:
        """The filtered `layers` as one image, given the filtered colour and `signals`."""
        if self.alpha is None:
            return torch.cat(list(images), 1)
        covered, clear = (image.mean(1, keepdim=True).relu() for image in images[-2:])
        alpha = torch.where(covered + clear > 0, covered / (covered + clear), self.alpha)
        alpha = alpha.clamp(-_greatest_nearby(-self.alpha), _greatest_nearby(self.alpha))
        # What was transparent and black stays so: light that spread there would show in every composite.
        empty = _greatest_nearby(self.color.abs().sum(1, keepdim=True) + self.alpha.abs()) == 0
        return torch.where(empty, torch.cat(self.layers, 1), torch.cat([*images[:-2], alpha], 1))


pytree.register_dataclass(LayeredFrame)


class Layered(Denoiser):
    """A model whose image and history hold all layers of a `LayeredFrame`, so that graphs and tiles carry them."""

    def __init__(self, model: Denoiser) -> None:
        super().__init__()
        self.model, self.reach = model, model.reach

    def blank(self, color: Tensor) -> dict[str, Tensor]:
        return {f"0/{name}": buffer for name, buffer in self.model.blank(color).items()}

    def denoise(self, inputs: Inputs, past: History) -> Step:
        frame = LayeredFrame.of(inputs.frame)
        image, history, weights = self.model.denoise(inputs, past.part("0"))
        results = [(image, history)]
        for i, (signal, its_weights) in enumerate(frame.signals(weights), 1):
            own = past.part(str(i))
            results.append(its_weights.apply(signal, own if own.buffers else None))
        images, histories = zip(*results, strict=True)
        joined = History.joined({str(i): each for i, each in enumerate(histories)})
        return Step(self.finish(frame, inputs, images, histories), joined, weights)

    def finish(
        self, frame: LayeredFrame, inputs: Inputs, images: Sequence[Tensor], histories: Sequence[History]
    ) -> Tensor:
        """The image of a step, given those of the colour and of each signal."""
        return frame.assemble(images)


def _greatest_nearby(image: Tensor) -> Tensor:
    return F.max_pool2d(image, 2 * _ALPHA_RADIUS + 1, 1, _ALPHA_RADIUS)
