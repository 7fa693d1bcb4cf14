"""Back-propagation through time over one window. It never waits for the device, so a CUDA graph can hold it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tdenoise import metrics
from tdenoise.frame import Frame, History
from tdenoise.models import Denoiser, Merge
from tdenoise.training import losses
from tdenoise.training.batches import Batch
from tdenoise.training.merging import both_sides, merged

Carry = dict[str, Tensor]
"""What one window hands to the next: the history's buffers, the last error and whether it was scored."""


class Unroll(nn.Module):
    """A first frame counts `first_weight` times. With `compile`, the losses are compiled.

    With a `merge`, batches bring their `sides`, and only the merge gets gradients.
    """

    def __init__(self, denoiser: Denoiser, first_weight: float, compile: bool, merge: Merge | None = None) -> None:
        super().__init__()
        self.denoiser, self.merge, self.first_weight = denoiser, merge, first_weight
        if merge is not None:
            denoiser.requires_grad_(False)
        self.display_error, self.terms = losses.display_error, losses.terms
        if compile:
            self.display_error, self.terms = (torch.compile(f, dynamic=False) for f in (self.display_error, self.terms))

    def start(self, batch: Batch) -> Carry:
        color = batch.color[0]
        return self.denoiser.blank(color) | {"error": torch.zeros_like(color), "scored": 0 * batch.scored[0]}

    def forward(self, batch: Batch, carry: Carry) -> tuple[Tensor, Carry]:
        """The means of the loss's three terms, and the next carry."""
        buffers = dict(carry)
        last_error, last_scored = buffers.pop("error"), buffers.pop("scored")
        frames, history = [now.frame for now in batch.unbind()], batch.resume(History(buffers))
        images, history = (
            (merged(self.merge, frames, batch.sides), history) if self.merge else self.run(frames, history)
        )
        terms = []
        for now, image in zip(batch.unbind(), images, strict=True):
            error = self.display_error(image, now.targets, now.display)
            change, _ = metrics.error_change(error, last_error, now.true_motion)
            terms.append(self.terms(image, now.targets, now.display, error, change))
            last_error = error

        weight = batch.scored * (1 + (self.first_weight - 1) * batch.first)
        follows = batch.scored * (1 - batch.first) * torch.cat([last_scored[None], batch.scored[:-1]])
        weights = torch.stack([weight, follows, weight], 1)
        means = (torch.stack(terms) * weights).sum((0, 2)) / weights.sum((0, 2)).clamp_min(1)
        carry = {name: history[name] for name in buffers} | {"error": last_error, "scored": batch.scored[-1].clone()}
        return means, detached(carry)

    def run(self, frames: Sequence[Frame], history: History | None) -> tuple[Sequence[Tensor], History]:
        """The image of each frame, and the history after the last."""
        if self.merge is not None:
            sides, history = both_sides(self.denoiser, frames, history)
            return merged(self.merge, frames, sides), history
        images = []
        for frame in frames:
            image, history = self.denoiser(frame, history)
            images.append(image)
        assert history is not None
        return images, history


def detached(carry: Carry) -> Carry:
    return {name: value.detach() for name, value in carry.items()}
