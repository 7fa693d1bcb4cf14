"""Optional stages of `SVGF`. Each is chosen for the colour, and can then be applied to any signal."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from tdenoise import ops
from tdenoise.ops.accumulation import CLAMP_RADIUS


@dataclass(frozen=True, eq=False)
class Sharpening:
    """Bilinear taps blur a history a little more each frame. Where all four are valid, a cubic warp stands in."""

    motion: Tensor
    sharpness: Tensor
    weight: Tensor

    @classmethod
    def choose(cls, past: Tensor, motion: Tensor, taps: Tensor, strength: Tensor) -> Self:
        all_valid = (10 * taps.sum(1, keepdim=True) - 9).relu()
        return cls(motion, ops.safe_sharpness(past.detach(), motion.detach()), strength * all_valid)

    def apply(self, reprojected: list[Tensor], past: list[Tensor]) -> list[Tensor]:
        warped = ops.cubic_warp_all(past, self.motion, self.sharpness)
        return [ops.accumulate(soft, sharp, self.weight) for soft, sharp in zip(reprojected, warped, strict=True)]


@dataclass(frozen=True, eq=False)
class FastClamp:
    """A second, short average follows changes quickly. The long one is clamped to its neighbourhood."""

    alpha: Tensor
    pull: Tensor

    @classmethod
    def choose(cls, slow: Tensor, fast: Tensor, noisy: Tensor, alpha: Tensor, k: Tensor) -> Self:
        fast = ops.accumulate(fast, noisy, alpha)
        return cls(alpha, ops.clamp_pull(slow, *ops.neighbourhood(fast, CLAMP_RADIUS), k))

    def apply(self, slow: Tensor, fast: Tensor, noisy: Tensor) -> tuple[Tensor, Tensor]:
        """The slow history clamped, and the fast one after this frame."""
        fast = ops.accumulate(fast, noisy, self.alpha)
        return ops.accumulate(slow, ops.box_mean(fast, CLAMP_RADIUS), self.pull), fast
