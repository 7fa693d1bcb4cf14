"""Render settings that would give a cleaner result."""

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.io.picture import Picture

ANIMATE_SEED = "the noise repeats from frame to frame; for a cleaner result, animate the seed"

_ROWS = 64
_FAINT = 0.02
"""Noise below this share of the signal is not worth a word."""


def missing_guides(picture: Picture) -> str:
    """One line on the guides that a picture lacks and its renderer could give, or nothing."""
    layout = picture.binding.layout
    missing = [role for role in ("albedo", "normal", "depth") if role not in picture.images]
    if layout.motion and (picture.motion_is_estimated or not ("motion" in picture.binding.sources or picture.camera)):
        missing.append("motion")
    return f"no {', '.join(missing)}; for a cleaner result, {layout.advice}" if missing else ""


class SeedWatch:
    """Notices noise that sticks to the screen, as it does when every frame has the same seed."""

    def __init__(self) -> None:
        self.likeness = 0.0
        """The correlation of what was removed from the last two frames."""
        self._noise: Tensor | None = None

    def update(self, noisy: Tensor, denoised: Tensor) -> None:
        """Look at some rows of the next frame."""
        before, after = (ops.luminance(image[..., :: noisy.shape[-2] // _ROWS + 1, :]) for image in (noisy, denoised))
        past, noise = self._noise, ((before - after) / (before.abs() + after.abs() + 1e-12)).diff().flatten()
        self._noise, self.likeness = noise, 0.0
        if past is not None and past.shape == noise.shape and noise.square().mean() > _FAINT**2:
            self.likeness = float(torch.cosine_similarity(past, noise, 0))

    @property
    def repeats(self) -> bool:
        """Whether an animated seed would help."""
        return self.likeness > 0.35

    @property
    def is_frozen(self) -> bool:
        """Whether the frames bring next to no new samples."""
        return self.likeness > 0.6
