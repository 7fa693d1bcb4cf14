"""Render settings that would give a cleaner result."""

import torch
from torch import Tensor

from tdenoise import ops
from tdenoise.io.picture import Picture

_PATCH = 256


def missing_guides(picture: Picture) -> list[str]:
    """One line on the guides that a picture lacks, if any."""
    present = {*picture.images, *picture.binding.sources.keys() & {"motion"}, *(["motion"] if picture.camera else [])}
    if picture.motion_is_estimated:
        present.discard("motion")
    missing = [role for role in ("albedo", "normal", "depth", "motion") if role not in present]
    return [f"no {', '.join(missing)}; for a cleaner result, {picture.binding.layout.advice}"] if missing else []


class SeedWatch:
    """Notices noise that sticks to the screen."""

    def __init__(self) -> None:
        self._past: Tensor | None = None

    def __call__(self, noisy: Tensor, denoised: Tensor) -> list[str]:
        """One line, if what was removed from the middle of this frame is much like what was from the last."""
        top, left = (max(side - _PATCH, 0) // 2 for side in noisy.shape[-2:])
        before, after = (ops.luminance(x[..., top : top + _PATCH, left : left + _PATCH]) for x in (noisy, denoised))
        noise = (before - after) / (before.abs() + after.abs() + 1e-12)
        past, self._past = self._past, noise - ops.box_mean(noise, 1)
        if past is None or past.shape != noise.shape or self._past.std(correction=0) < 0.03:
            return []
        likeness = torch.cosine_similarity(past.flatten(), self._past.flatten(), 0)
        return ["the noise repeats from frame to frame; for a cleaner result, animate the seed"] * bool(likeness > 0.5)
