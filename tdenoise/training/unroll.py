"""Back-propagation through time over one window. It never waits for the device, so a CUDA graph can hold it."""

import torch
from torch import Tensor, nn

from tdenoise import metrics, ops
from tdenoise.frame import History
from tdenoise.models import Denoiser
from tdenoise.training import losses
from tdenoise.training.batches import Batch

Carry = dict[str, Tensor]
"""What one window hands to the next: the history's buffers, the last error and whether it was scored."""


class Unroll(nn.Module):
    """A first frame counts `first_weight` times. With `compile`, the losses and any network are compiled."""

    def __init__(self, denoiser: Denoiser, first_weight: float, compile: bool) -> None:
        super().__init__()
        self.denoiser, self.first_weight = denoiser, first_weight
        self.display_error, self.terms = losses.display_error, losses.terms
        if compile:
            self.display_error, self.terms = (torch.compile(f, dynamic=False) for f in (self.display_error, self.terms))
            if isinstance(network := getattr(denoiser, "network", None), nn.Module):
                # The network chooses its own layouts. Inductor's choice would make the images channels-last too.
                network.compile(dynamic=False, options={"layout_optimization": False})

    def start(self, batch: Batch) -> Carry:
        color = batch.color[0]
        return self.denoiser.blank(color) | {"error": torch.zeros_like(color), "scored": 0 * batch.scored[0]}

    def forward(self, batch: Batch, carry: Carry) -> tuple[Tensor, Carry]:
        """The means of the loss's three terms, and the next carry."""
        buffers = dict(carry)
        last_error, last_scored = buffers.pop("error"), buffers.pop("scored")
        # Episodes start only where windows do.
        history = History({name: ops.finite(image) * batch.keep_history[0] for name, image in buffers.items()})
        terms = []
        for now in batch.unbind():
            image, history = self.denoiser(now.frame, history)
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


def detached(carry: Carry) -> Carry:
    return {name: value.detach() for name, value in carry.items()}
