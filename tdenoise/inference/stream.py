"""Frame after frame, as fast as the device allows."""

import torch
from torch import Tensor

from tdenoise.frame import Frame, History
from tdenoise.models import Denoiser


class Stream:
    """Runs a model over a sequence: it keeps the history and records no gradients."""

    def __init__(self, model: Denoiser) -> None:
        self.model = model
        self._history: History | None = None

    @torch.no_grad()
    def __call__(self, frame: Frame) -> Tensor:
        """The denoised image. It stays valid after later calls."""
        image, self._history = self.model(frame, self._history)
        return image

    def reset(self) -> None:
        """Start a new sequence."""
        self._history = None
